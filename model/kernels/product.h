/* A tiled matrix product on the SMs: the core of the GEMM and expert models. */
#ifndef WTL_MODEL_KERNELS_PRODUCT_H
#define WTL_MODEL_KERNELS_PRODUCT_H

#include "model/kernels/pipes.h"

struct wtl_product {
    double tile_m, tile_n; /* rows of the input, and columns of the weights */
    double tiles;
    double depth;
    double step;   /* of the main loop; 0 is the usual one */
    double splits; /* thread blocks that share one tile's depth */
    double useful; /* share of the tiles' area that holds results */
};

/* Adds the time of the busiest SM, and the activity. Returns the waves. `feed` scales the rate at
 * which an SM loads its operands. */
double wtl_demand_product(const struct wtl_device *device,
                          const struct wtl_gemm_constants *constants, const struct wtl_math *math,
                          const struct wtl_product *product, double feed,
                          struct wtl_demand *demand);

/* A product if the library had a tile for every shape. All of it is smooth in each size. */
struct wtl_even {
    double time_s; /* of an SM */
    double l2_bytes, widened_weights;
};
struct wtl_even wtl_product_even(const struct wtl_device *device,
                                 const struct wtl_gemm_constants *constants,
                                 const struct wtl_math *math, double batch, double rows,
                                 double columns, double depth);

/* Sets the shared features: what tells apart the number formats of one regime, and how the GPU
 * feeds its matrix units. */
void wtl_product_features(const struct wtl_device *device, const struct wtl_math *math,
                          const struct wtl_op *op, struct wtl_demand *demand);

#endif
