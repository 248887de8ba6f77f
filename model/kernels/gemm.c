/* Matrix products of m x k activations with k x n weights:
 *
 *     compute = between the time of the best listed tile and of one cut to measure (product.c)
 *     memory  = (m k + k n + m n) elements / bandwidth
 *     fixed   = a launch and the pipeline's filling, and another if the input must be quantised
 *
 * The tile and the split are chosen as a library does. Fused epilogues are taken to be free. */
#include <string.h>

#include "model/kernels/product.h"

enum { TILES = WTL_MAX_TILES, GRIDS = 4 };

enum size_feature {
    ROWS,
    COLUMNS,
    DEPTH,
    MORE_BATCHES,
    OUTPUTS_PER_SM,
    FLOPS_PER_SM,
    INTENSITY,
    BYTES_PER_SM,
    LONG_DEPTH,
    MANY_ROWS,
    TILE_AREA,
    MORE_SPLITS,
    WAVES,
    ROW_PADDING,
    ONE_ROW,
    MISALIGNMENT
};
enum plain_feature {
    GRID_FILLED = WTL_SHARED_FEATURES, /* one for each grid */
    GRID_WASTED = GRID_FILLED + GRIDS, /* for all but the last */
    LAST_WAVE_FILLED = GRID_WASTED + GRIDS - 1,
    USEFUL_AREA
};

/* The usual tiles of CUTLASS and cuBLAS, as rows of the input by columns of the weights. */
static const float TILE_M[TILES] = {256, 128, 192, 128, 128, 128, 64, 64,
                                    128, 64,  32,  32,  64,  16,  16, 16};
static const float TILE_N[TILES] = {128, 256, 128, 192, 128, 96,  256, 128,
                                    64,  64,  128, 64,  32,  128, 64,  32};

/* Libraries choose by tables made for a generation, not by a card's ratings. These are that
 * generation's 16-bit FLOPs an SM and clock, and the clocks that other things take. */
static const float USUAL_FLOPS_PER_CLOCK[] = {
    [WTL_MMA_NONE] = 256,
    [WTL_MMA_WARP] = 2048,
    [WTL_MMA_WARPGROUP] = 4096,
    [WTL_MMA_TENSOR_MEMORY] = 8192,
};
static const float USUAL_FEED_BYTES_PER_CLOCK = 64;
static const float USUAL_STORE_CLOCKS = 1.0F / 16; /* an element */
static const float USUAL_WIDEN_CLOCKS = 1.0F / 32; /* a weight */
static const float USUAL_SPLIT_CLOCKS = 4000;
static const float LEAST_SPLIT_DEPTH = 512;
static const float MOST_SPLITS = 16;

/* Without tensor units a tile's sums live in the registers of 256 threads. */
static const float MOST_VECTOR_AREA = 128 * 128;
/* Loads are 16 bytes wide, if the rows' lengths allow. */
static const double LOAD_BYTES = 16;

/* The product that runs: batch x (rows x depth) x (depth x columns). */
struct shape {
    double batch, rows, columns, depth;
};

static struct shape shape_of(const struct wtl_op *op)
{
    const struct wtl_gemm *gemm = &op->gemm;
    const double batch = wtl_or(gemm->batch, 1);

    if (gemm->pass == WTL_BACKWARD_INPUT)
        return (struct shape){batch, gemm->m, gemm->k, gemm->n};
    if (gemm->pass == WTL_BACKWARD_WEIGHT)
        return (struct shape){batch, gemm->k, gemm->n, gemm->m};
    return (struct shape){batch, wtl_max(gemm->m, wtl_kernels[op->build.kernel].least_rows),
                          gemm->n, gemm->k};
}

static inline float smaller(float a, float b)
{
    return a < b ? a : b;
}

static inline float larger(float a, float b)
{
    return a > b ? a : b;
}

/* The nearest whole number to x >= 0, by way of the last place of a float. It vectorises. */
static inline float nearest(float x)
{
    return (x + 0x1p23F) - 0x1p23F;
}

static inline float whole_above(float x)
{
    return larger(nearest(x + 0.4999F), 1);
}

/* Splitting pays only while SMs would otherwise have nothing to do. */
static inline float splits_for(float waves, float depth)
{
    const float most = smaller(depth * (1 / LEAST_SPLIT_DEPTH), MOST_SPLITS);

    return larger(nearest(smaller(1 / waves, most) - 0.4999F), 1);
}

static struct wtl_product product_of(const struct shape *shape, double tile_m, double tile_n,
                                     double splits)
{
    const double tiles = wtl_ceil(shape->rows / tile_m) * wtl_ceil(shape->columns / tile_n);

    return (struct wtl_product){
        .tile_m = tile_m,
        .tile_n = tile_n,
        .tiles = shape->batch * tiles,
        .depth = shape->depth,
        .splits = splits,
        .useful = shape->rows * shape->columns / (tiles * tile_m * tile_n),
    };
}

/* The index of the least of some positive scores. Those order as their bits do, so the index can
 * ride in the lowest four, and the search needs no branch. */
static size_t least(const float scores[TILES])
{
    int32_t bits[TILES], best = INT32_MAX;

    memcpy(bits, scores, sizeof bits);
    for (int32_t i = 0; i < TILES; i++) {
        const int32_t tagged = (bits[i] & -TILES) | i;

        best = tagged < best ? tagged : best;
    }
    return (size_t)(best & (TILES - 1));
}

/* Scores every tile in clocks, whole and split, by a plainer form of wtl_demand_product(). */
static struct wtl_product choose(const struct wtl_device *device, const struct wtl_math *math,
                                 const struct shape *shape)
{
    const float rows = (float)shape->rows, columns = (float)shape->columns;
    const float depth = (float)shape->depth, share = (float)(shape->batch * device->per_sm);
    const float multiply = math->vector
                               ? 2 / USUAL_FLOPS_PER_CLOCK[WTL_MMA_NONE]
                               : (float)math->bits / (8 * USUAL_FLOPS_PER_CLOCK[device->gpu.mma]);
    const float input = (float)math->input_bytes / USUAL_FEED_BYTES_PER_CLOCK;
    const float weight = (float)math->weight_bytes / USUAL_FEED_BYTES_PER_CLOCK;
    const float widen = math->widened ? USUAL_WIDEN_CLOCKS : 0;
    const float split_depth = math->scaled ? 0 : depth; /* block-scaled kernels do not split */
    const float most_area = math->vector ? MOST_VECTOR_AREA : INFINITY;
    float clocks[TILES], splits[TILES];

    for (size_t i = 0; i < TILES; i++) {
        const float area = TILE_M[i] * TILE_N[i];
        const float waves =
            share * whole_above(rows / TILE_M[i]) * whole_above(columns / TILE_N[i]);
        const float compute = area * multiply + TILE_N[i] * widen;
        const float feed = TILE_M[i] * input + TILE_N[i] * weight;
        const float loop = depth * (larger(compute, feed) + 0.25F * smaller(compute, feed));
        const float ways = splits_for(waves, split_depth);
        const float split = loop / ways + USUAL_SPLIT_CLOCKS;

        splits[i] = split < loop ? ways : 1;
        clocks[i] = whole_above(waves) * (smaller(split, loop) + area * USUAL_STORE_CLOCKS) *
                    (area > most_area ? 4.0F : 1.0F);
    }
    const size_t best = least(clocks);

    return product_of(shape, TILE_M[best], TILE_N[best], splits[best]);
}

/* Libraries have more tiles than are listed, some of them hundreds. So the time lies between that
 * of the best listed tile and that of one cut to measure. */
static void add_compute(const struct wtl_device *device, const struct wtl_gemm_constants *constants,
                        const struct wtl_math *math, const struct shape *shape,
                        const struct wtl_product *product, struct wtl_demand *demand)
{
    const struct wtl_even even = wtl_product_even(device, constants, math, shape->batch,
                                                  shape->rows, shape->columns, shape->depth);
    struct wtl_terms *terms = &demand->terms;

    demand->splits = product->splits;
    demand->waves = wtl_demand_product(device, constants, math, product, 1, demand);
    demand->tiled_s = terms->compute_s + (product->splits > 1 ? constants->split_s : 0);
    terms->compute_s = wtl_mix(even.time_s, demand->tiled_s, constants->tile_hardness);
    /* Energy follows the even tile, so that throttling adds no steps of its own. */
    demand->activity.l2_bytes = even.l2_bytes;
    demand->activity.vector_flops = math->dtype == WTL_FP32 ? demand->flops : 0;
    demand->activity.widened_weights = even.widened_weights;
    demand->activity.padding_flops =
        demand->activity.tensor_flops * wtl_product_padding(device, math, shape->rows);
    terms->fixed_s = device->chip.launch_s + constants->fill_s;
}

/* Scales the SMs' time by the ratio of the given tile's to the chosen one's. */
static void impose(const struct wtl_device *device, const struct wtl_gemm_constants *constants,
                   const struct wtl_math *math, const struct shape *shape,
                   const struct wtl_tile *tile, struct wtl_demand *demand)
{
    struct wtl_product product = product_of(shape, tile->m, tile->n, 1);
    struct wtl_demand given = {0}, whole = {0};

    product.step = tile->k;
    add_compute(device, constants, math, shape, &product, &whole);
    product.splits = splits_for((float)whole.waves, math->scaled ? 0 : (float)shape->depth);
    add_compute(device, constants, math, shape, &product, &given);
    if (tile->m == demand->tile.m && tile->n == demand->tile.n ? demand->splits == 1
                                                               : whole.tiled_s < given.tiled_s)
        given = whole;

    demand->terms.compute_s *= given.tiled_s / demand->tiled_s;
    demand->activity.l2_bytes *= given.pipe_s[WTL_PIPE_L2] / demand->pipe_s[WTL_PIPE_L2];
    demand->tile = given.tile;
    demand->splits = given.splits;
    demand->waves = given.waves;
    for (size_t pipe = 0; pipe < WTL_PIPE_DRAM; pipe++)
        demand->pipe_s[pipe] = given.pipe_s[pipe];
}

size_t wtl_gemm_tiles(const struct wtl_device *device, const struct wtl_op *op,
                      struct wtl_tile tiles[WTL_MAX_TILES])
{
    const double step = wtl_math_step(wtl_math_of(device, &op->precision).bits);

    for (size_t i = 0; i < TILES; i++)
        tiles[i] = (struct wtl_tile){TILE_M[i], TILE_N[i], step};
    return TILES;
}

/* 0 for rows that are whole 16-byte loads, and up to 1 as the loads must narrow. A size that is not
 * whole is a mean, and stands for aligned ones. */
static float misalignment(double elements, double element_bytes)
{
    const int64_t whole = elements < 0x1p52 ? (int64_t)elements : 0;
    const double load_bytes = (double)(whole & -whole) * element_bytes;

    return (double)whole != elements || load_bytes >= LOAD_BYTES
               ? 0
               : (float)(1 - load_bytes / LOAD_BYTES);
}

/* The share of the last wave that a grid of some common tile fills, and the share of the SMs' time
 * that then goes to waste. Libraries that keep to few tiles show these steps. */
static void describe_grids(const struct wtl_device *device, const struct shape *shape,
                           float *filled, float *wasted)
{
    static const float grid_m[GRIDS] = {128, 256, 128, 64}, grid_n[GRIDS] = {128, 128, 256, 64};
    const float rows = (float)shape->rows, columns = (float)shape->columns;
    const float share = (float)(shape->batch * device->per_sm);

    for (size_t i = 0; i < GRIDS; i++) {
        const float across = rows / grid_m[i], along = columns / grid_n[i];
        const float waves = share * whole_above(across) * whole_above(along),
                    whole = whole_above(waves);

        filled[i] = waves / whole;
        wasted[i] = 1 - share * across * along / whole;
    }
}

/* Features that jump where a size crosses the edge of a tile. */
static void describe_steps(const struct wtl_device *device, const struct shape *shape,
                           const struct wtl_product *product, struct wtl_demand *demand)
{
    float *sizes = demand->sizes, *plain = demand->plain;
    float wasted[GRIDS];

    sizes[TILE_AREA] = (float)(product->tile_m * product->tile_n * 0x1p-10);
    sizes[MORE_SPLITS] = (float)(product->splits - 1);
    sizes[WAVES] = (float)wtl_min(demand->waves, 256);
    sizes[ROW_PADDING] = (float)(wtl_round_up(shape->rows, 128) / shape->rows - 1);
    describe_grids(device, shape, &plain[GRID_FILLED], wasted);
    memcpy(&plain[GRID_WASTED], wasted, (GRIDS - 1) * sizeof *wasted);
    plain[LAST_WAVE_FILLED] = (float)(demand->waves / wtl_ceil(demand->waves));
    plain[USEFUL_AREA] = (float)product->useful;
}

/* Sizes past which nothing changes are capped, so that the correction does not fade there. */
static void describe(const struct wtl_device *device, const struct wtl_op *op,
                     const struct wtl_math *math, const struct shape *shape,
                     const struct wtl_product *product, struct wtl_demand *demand)
{
    const double per_sm = device->per_sm, bytes = demand->operand_bytes;
    float *sizes = demand->sizes;

    sizes[ROWS] = (float)shape->rows;
    sizes[COLUMNS] = (float)shape->columns;
    sizes[DEPTH] = (float)shape->depth;
    sizes[MORE_BATCHES] = (float)(shape->batch - 1);
    sizes[OUTPUTS_PER_SM] = (float)(shape->batch * shape->rows * shape->columns * per_sm * 0x1p-10);
    sizes[FLOPS_PER_SM] = (float)(demand->flops * per_sm * 0x1p-20);
    sizes[INTENSITY] = (float)(demand->flops / bytes * 0x1p-4);
    sizes[BYTES_PER_SM] = (float)(bytes * per_sm * 0x1p-14);
    sizes[LONG_DEPTH] = (float)wtl_min(shape->depth * 0x1p-12, 16);
    sizes[MANY_ROWS] = (float)wtl_min(shape->rows * 0x1p-6, 512);
    sizes[ONE_ROW] =
        op->alone && shape->rows <= 1; /* some releases have a slow kernel for one row */
    wtl_cache_features(&device->gpu, op, bytes, &demand->plain[WTL_FEATURE_NEAR_L2]);

    /* Weight-only kernels were measured in one format, and on whole tiles. A correction that saw
     * the format or the steps would invent their effects. */
    if (math->widened)
        return;
    /* Libraries refuse narrower operands that are not aligned, so callers pad those. */
    if (math->bits >= 16)
        sizes[MISALIGNMENT] = larger(misalignment(op->gemm.k, math->input_bytes),
                                     misalignment(op->gemm.n, math->output_bytes));
    /* Block scales are laid out along the rows. Within a model, engines pad those. */
    if (math->dtype == WTL_FP8_BLOCK && op->alone)
        sizes[MISALIGNMENT] = larger(sizes[MISALIGNMENT], misalignment(op->gemm.m, sizeof(float)));
    wtl_product_features(device, math, op, demand);
    describe_steps(device, shape, product, demand);
}

static enum wtl_regime regime_of(const struct wtl_math *math)
{
    if (math->widened)
        return WTL_REGIME_GEMM_WIDENED;
    if (math->vector)
        return WTL_REGIME_GEMM_VECTOR;
    if (math->scaled)
        return WTL_REGIME_GEMM_SCALED;
    return math->bits < 16 ? WTL_REGIME_GEMM_8BIT : WTL_REGIME_GEMM;
}

static void set_demand(const struct wtl_device *device, const struct wtl_op *op,
                       const struct wtl_tile *tile, struct wtl_demand *demand)
{
    const struct shape shape = shape_of(op);
    struct wtl_math math = wtl_math_of(device, &op->precision);

    if (op->gemm.pass == WTL_BACKWARD_WEIGHT) { /* both operands are activations */
        math.weight_bytes = math.input_bytes;
        math.widened = false;
    }

    const struct wtl_gemm_constants *constants =
        wtl_demand_begin(device, op, regime_of(&math), &wtl_gemm_table, demand);
    const struct wtl_product product = choose(device, &math, &shape);
    const double inputs = shape.batch * shape.rows * shape.depth;
    const double bytes = inputs * math.input_bytes +
                         shape.batch * shape.columns *
                             (shape.depth * math.weight_bytes + shape.rows * math.output_bytes);

    demand->flops = 2 * inputs * shape.columns;
    demand->launches = 1;
    add_compute(device, constants, &math, &shape, &product, demand);
    demand->terms.serial = constants->serial;
    demand->terms.compute_floor_s = demand->flops / math.peak_flops_per_s;
    wtl_demand_move(device, bytes, op->warm_l2 ? constants->l2_reach : 0, 1, demand);

    if (math.bits < 16 && !op->gemm.input_quantized) {
        demand->launches++;
        demand->terms.fixed_s += constants->quantize_s;
        wtl_demand_pass(device, inputs * (2 + math.input_bytes) * constants->quantize_passes,
                        demand);
    }
    describe(device, op, &math, &shape, &product, demand);
    if (tile)
        impose(device, constants, &math, &shape, tile, demand);
    demand->flops = wtl_op_flops(op); /* without the rows that only pad */
}

static bool has_work(const struct wtl_op *op)
{
    return op->gemm.m > 0 && op->gemm.n > 0 && op->gemm.k > 0;
}

static double useful_flops(const struct wtl_op *op)
{
    return 2 * wtl_or(op->gemm.batch, 1) * op->gemm.m * op->gemm.n * op->gemm.k;
}

const struct wtl_operator_model wtl_gemm_model = {has_work, useful_flops, set_demand};
