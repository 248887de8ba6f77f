/* The closed form: what one operator demands of each part of a GPU.
 *
 * A model for each family fills this in; model/cost.c turns it into time and energy.
 *
 * Every time here falls, or stays, when the GPU's peak FLOP/s, bandwidth or rated power rises, and
 * neither the tile nor any feature depends on those ratings. The correction only multiplies the
 * terms, so however it was trained, a better GPU is never slower. Keep it so. */
#ifndef WTL_MODEL_OP_DEMAND_H
#define WTL_MODEL_OP_DEMAND_H

#include <stddef.h>

#include "model/op/cost.h"
#include "model/op/op.h"
#include "model/op/routing.h"

struct wtl_device;
struct wtl_prepared;

enum wtl_pipe {
    WTL_PIPE_TENSOR,
    WTL_PIPE_FMA,
    WTL_PIPE_EXP,
    WTL_PIPE_SHARED,
    WTL_PIPE_L2,
    WTL_PIPE_DRAM,
    WTL_PIPE_COUNT
};

enum wtl_regime {
#define REGIME(id, ...) WTL_REGIME_##id,
#include "model/op/operators.def"
    WTL_REGIME_COUNT
};

extern const char *const wtl_pipe_names[WTL_PIPE_COUNT];
extern const char *const wtl_regime_names[WTL_REGIME_COUNT];

/* The share of the output that one thread block computes, and the depth of one step of its loop.
 * For attention: query rows, keys a step, head width. */
struct wtl_tile {
    double m, n, k;
};

/* time = fixed + pass + overlap(compute, memory), at the boost clock and unthrottled. */
struct wtl_terms {
    double fixed_s;   /* latencies that nothing hides */
    double compute_s; /* the busiest SM's pipelines */
    double memory_s;  /* DRAM and L2, or the link */
    double pass_s;    /* helper kernels that only move data, before or after */
    double cache_s;   /* the part of memory_s and pass_s that hits in L2 */
    double host_s;    /* the host's launches, which run alongside all of the above */
    double serial;    /* 0 to 1: how far compute and memory fail to overlap */
    bool waiting;     /* the SMs' time goes on waiting for loads, so it counts as latency */
    double compute_floor_s, memory_floor_s; /* at the datasheet's rates */
};

/* Most of a kernel's fixed latency is spent in the core's clock; the rest in the memory's. */
#define WTL_CLOCKED_LATENCY_SHARE 0.7

/* What one operator makes the hardware do, recomputation included. */
struct wtl_activity {
    double tensor_flops;
    double padding_flops; /* on empty rows, against operands that are fetched all the same */
    double tensor_bits;   /* width of the operands of both */
    double vector_flops;
    double widened_weights; /* each time that one is loaded */
    double dram_bytes;
    double l2_bytes; /* between L2 and the SMs */
    double link_bytes;
    bool quantised;       /* most of those bytes hold operands of 8 bits or fewer */
    double waiting_share; /* of the time, for which the mean GPU of a group polls for the busiest */
};

#define WTL_SIZE_FEATURES 16
#define WTL_PLAIN_FEATURES 16

struct wtl_demand {
    enum wtl_kernel kernel;
    enum wtl_regime regime;
    const struct wtl_prepared *prepared; /* the constants and the correction: see device.h */
    struct wtl_terms terms;
    struct wtl_activity activity;
    double flops; /* useful ones */
    double launches;
    double operand_bytes; /* each counted once */

    /* For explanations. */
    struct wtl_tile tile;
    double splits;  /* thread blocks that share one tile's loop */
    double waves;   /* thread blocks for each SM */
    double tiled_s; /* a product's time on the busiest SM, if it kept to this tile */
    struct wtl_expert_load experts; /* of the busiest rank */
    double pipe_s[WTL_PIPE_COUNT];  /* on the busiest SM, padding included, at full rate */

    /* For the correction, which sees ln(1 + size), and flags and shares as they are. Each
     * model names its own in an enum. */
    float sizes[WTL_SIZE_FEATURES];
    float plain[WTL_PLAIN_FEATURES];
};

/* Fills in the demand, for the given tile or (NULL) the one that a library would choose. Returns
 * false if the operator has no work. */
bool wtl_op_demand(const struct wtl_device *device, const struct wtl_op *op,
                   const struct wtl_tile *tile, struct wtl_demand *demand);

/* Corrects a demand and turns it into a cost. */
void wtl_demand_cost(const struct wtl_device *device, const struct wtl_op *op,
                     const struct wtl_demand *demand, struct wtl_cost *cost);

/* What a row of operators.def names. */
struct wtl_operator_model {
    bool (*has_work)(const struct wtl_op *op);
    double (*flops)(const struct wtl_op *op); /* for wtl_op_flops(); NULL if it has no products */
    /* Gets a zeroed demand and an operator with work and a chosen kernel, and first calls
     * wtl_demand_begin(). */
    void (*demand)(const struct wtl_device *device, const struct wtl_op *op,
                   const struct wtl_tile *tile, struct wtl_demand *demand);
};

extern const struct wtl_operator_model *const wtl_operator_models[WTL_OP_KIND_COUNT];

/* Lists the tiles that are worth trying for a product or for attention, and returns how many. */
enum { WTL_MAX_TILES = 16 };
size_t wtl_gemm_tiles(const struct wtl_device *device, const struct wtl_op *op,
                      struct wtl_tile tiles[WTL_MAX_TILES]);
size_t wtl_attention_tiles(const struct wtl_op *op, struct wtl_tile tiles[WTL_MAX_TILES]);

#endif
