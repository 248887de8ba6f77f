/* An expert layer on its busiest rank: two grouped products, and the passes around them.
 *
 * Routing (model/op/routing.h) gives that rank `slots` pairs of a token and an expert, over
 * `touched` experts. With an expert's width I on this rank, and the hidden size H:
 *
 *     compute = product(slots x H x 2I) + product(slots x I x H)     rows padded for each expert
 *     memory  = (touched 3 H I weights + the slots' rows) / bandwidth
 *     passes  = the activation and the weighted sum, over the slots' rows
 *             + the same over other ranks' slots, for a kernel that sizes its buffers for them all
 *     fixed   = six launches, the pipelines' filling, and the sort of every slot that it is shown
 *
 * An ungated expert has I for 2I. The router's product and all communication are left out. */
#include "model/kernels/product.h"
#include "model/op/routing.h"

/* Sorting, gathering, two products, the activation and the weighted sum. */
static const double LAUNCHES = 6;
/* A layer's weights are seldom few enough to stay in L2. */
static const double L2_REACH = 1;
static const double TILE_COLUMNS = 128;

enum size_feature {
    TOKENS,
    HIDDEN,
    INNER,
    LOCAL_EXPERTS,
    SLOTS,
    TOUCHED,
    ROWS_PER_EXPERT,
    MEAN_LOAD,
    WEIGHTS_PER_SM,
    FLOPS_PER_SM,
    WAVES,
    DOWN_WAVES,
    FOREIGN_SLOTS,
    FOREIGN_ELEMENTS,
    OWN_ELEMENTS,
    INNER_PADDING
};
enum plain_feature {
    UNGATED = WTL_SHARED_FEATURES,
    BLOCK_SCALED,
    FOREIGN_SHARE,
    TOUCHED_SHARE,
    SPREAD,
    UNEVEN,
    LAST_WAVE_FILLED,
    HIDDEN_PADDING,
    SHALLOW
};

/* What one rank's kernels are given. */
struct work {
    struct wtl_expert_load load;
    double inner, wide; /* an expert's width on this rank, and the columns of its first product */
    double tokens;      /* whose hidden states it reads */
    double foreign;     /* slots of those tokens that belong to other ranks' experts */
};

static struct work work_of(const struct wtl_moe *moe)
{
    struct work work = {wtl_moe_busiest_load(moe), .inner = moe->intermediate / wtl_or(moe->tp, 1)};

    work.wide = moe->ungated ? work.inner : 2 * work.inner;
    work.tokens = moe->dispatched ? work.load.slots / moe->top_k : moe->tokens;
    work.foreign = wtl_max(work.tokens * moe->top_k - work.load.slots, 0);
    return work;
}

/* Each expert's rows are padded to whole tiles: by half a tile on average, once they fill one. */
static struct wtl_product grouped(const struct wtl_expert_load *load, double least_rows,
                                  double columns, double depth)
{
    const double rows = load->slots / load->touched;
    const double tile_m = wtl_min(wtl_norm4(rows * (1 + load->spread), least_rows), 128);
    const double row_tiles = load->touched * wtl_max(rows / tile_m + wtl_min(load->spread, 0.5), 1);
    const double tiles = row_tiles * wtl_ceil(columns / TILE_COLUMNS);

    return (struct wtl_product){
        .tile_m = tile_m,
        .tile_n = TILE_COLUMNS,
        .tiles = tiles,
        .depth = depth,
        .splits = 1,
        .useful = load->slots * columns / (tiles * tile_m * TILE_COLUMNS),
    };
}

/* The gradient of the weights: a tile of an expert's matrix, over that expert's tokens. */
static struct wtl_product grouped_gradient(const struct wtl_expert_load *load, double columns,
                                           double depth)
{
    const double tiles = wtl_ceil(depth / TILE_COLUMNS) * wtl_ceil(columns / TILE_COLUMNS);

    return (struct wtl_product){
        .tile_m = TILE_COLUMNS,
        .tile_n = TILE_COLUMNS,
        .tiles = load->touched * tiles,
        .depth = load->slots / load->touched,
        .splits = 1,
        .useful = columns * depth / (tiles * TILE_COLUMNS * TILE_COLUMNS),
    };
}

static struct wtl_product product_of(const struct wtl_expert_load *load, double least_rows,
                                     enum wtl_pass pass, double columns, double depth)
{
    if (pass == WTL_BACKWARD_WEIGHT)
        return grouped_gradient(load, columns, depth);
    return pass == WTL_FORWARD ? grouped(load, least_rows, columns, depth)
                               : grouped(load, least_rows, depth, columns);
}

/* Returns the waves of the second product. */
static double add_products(const struct wtl_device *device,
                           const struct wtl_moe_constants *constants, const struct wtl_math *math,
                           const struct wtl_moe *moe, const struct work *work,
                           struct wtl_demand *demand)
{
    const struct wtl_gemm_constants loop = {
        .efficiency = math->bits < 16 ? constants->narrow_efficiency : constants->efficiency,
        .vector_efficiency = constants->efficiency,
        .scaled_efficiency = constants->scaled_efficiency,
        .dequantize_flops = math->bits < 16 ? 0 : constants->dequantize_flops,
        .store_bytes_per_clock = constants->store_bytes_per_clock,
        .wave_hardness = constants->wave_hardness,
        .multicast = 1,
    };
    const struct wtl_product up =
        product_of(&work->load, constants->least_rows, moe->pass, work->wide, moe->hidden);
    const struct wtl_product down =
        product_of(&work->load, constants->least_rows, moe->pass, moe->hidden, work->inner);
    const double down_waves =
        wtl_demand_product(device, &loop, math, &down, constants->feed, demand);

    demand->waves = wtl_demand_product(device, &loop, math, &up, constants->feed, demand);
    return down_waves;
}

/* The activation reads and writes each slot, and the sum reads each slot and writes each token. */
static void add_helpers(const struct wtl_device *device, const struct wtl_moe_constants *constants,
                        const struct wtl_math *math, const struct wtl_moe *moe,
                        const struct work *work, struct wtl_demand *demand)
{
    const double slots = work->load.slots, foreign = work->foreign;
    const double activated =
        (slots + foreign * constants->foreign_inner_passes) * constants->inner_passes;
    const double summed = slots * constants->row_passes + foreign * constants->foreign_passes +
                          work->tokens * constants->token_passes;

    wtl_demand_pass(device,
                    (activated * (work->wide + work->inner) + summed * moe->hidden) *
                        math->output_bytes,
                    demand);
    demand->terms.fixed_s += (math->bits < 16 ? constants->quantize_s : 0) +
                             (slots + foreign) * constants->sort_clocks * device->clock_s;
}

/* Only what this rank sees, so that a wide layout looks like the narrow one that works as hard. */
static void describe(const struct wtl_device *device, const struct wtl_op *op,
                     const struct wtl_math *math, const struct work *work, double weight_bytes,
                     struct wtl_demand *demand)
{
    const struct wtl_moe *moe = &op->moe;
    const struct wtl_expert_load *load = &work->load;
    const double local = wtl_max(moe->experts / wtl_or(moe->ep, 1), 1);
    float *sizes = demand->sizes, *plain = demand->plain;

    sizes[TOKENS] = (float)wtl_max(work->tokens, 1);
    sizes[HIDDEN] = (float)moe->hidden;
    sizes[INNER] = (float)work->inner;
    sizes[LOCAL_EXPERTS] = (float)local;
    sizes[SLOTS] = (float)load->slots;
    sizes[TOUCHED] = (float)load->touched;
    sizes[ROWS_PER_EXPERT] = (float)(load->slots / load->touched);
    sizes[MEAN_LOAD] = (float)(load->slots / local * 0x1p-4);
    sizes[WEIGHTS_PER_SM] = (float)(weight_bytes * device->per_sm * 0x1p-14);
    sizes[FLOPS_PER_SM] =
        (float)(load->slots * moe->hidden * (work->wide + work->inner) * device->per_sm * 0x1p-22);
    sizes[WAVES] = (float)demand->waves;
    sizes[FOREIGN_SLOTS] = (float)(work->foreign * 0x1p-6);
    sizes[FOREIGN_ELEMENTS] = (float)(work->foreign * moe->hidden * 0x1p-22);
    sizes[OWN_ELEMENTS] = (float)(load->slots * moe->hidden * 0x1p-22);
    sizes[INNER_PADDING] = (float)(wtl_round_up(work->inner, 128) / work->inner - 1);

    wtl_product_features(device, math, op, demand);
    wtl_cache_features(&device->gpu, op, weight_bytes, &plain[WTL_FEATURE_NEAR_L2]);
    /* Experts were timed in too few formats to tell the others from their nearest. */
    plain[WTL_FEATURE_FP16_OR_FP4] = math->bits <= 4;
    plain[WTL_FEATURE_INTEGER] = op->precision.dtype == WTL_INT4 && math->bits == 16;
    plain[WTL_FEATURE_WIDENED] = 0;
    plain[UNGATED] = moe->ungated;
    plain[BLOCK_SCALED] = demand->regime == WTL_REGIME_MOE_8BIT && math->scaled;
    plain[FOREIGN_SHARE] = (float)(work->foreign / (work->foreign + load->slots));
    plain[TOUCHED_SHARE] = (float)wtl_min(load->touched / local, 1);
    plain[SPREAD] = (float)wtl_min(load->spread, 3);
    plain[UNEVEN] = (float)(load->spread / (load->spread + 0.2));
    plain[LAST_WAVE_FILLED] = (float)wtl_min(demand->waves, 1);
    plain[HIDDEN_PADDING] = (float)wtl_min(wtl_round_up(moe->hidden, 256) / moe->hidden - 1, 0.066);
    plain[SHALLOW] = (float)(128 / (128 + wtl_max(work->inner, 32)));
}

/* Inside a model, the other ranks do less and then wait for this one: energy is that of the mean.
 */
static void average_activity(const struct wtl_moe *moe, const struct wtl_expert_load *load,
                             struct wtl_activity *activity)
{
    const double ep = wtl_or(moe->ep, 1);
    const double slots = wtl_min(moe->tokens * moe->top_k / (ep * load->slots), 1);
    const double weights = wtl_min(wtl_moe_experts_touched(moe) / (ep * load->touched), 1);

    activity->tensor_flops *= slots;
    activity->vector_flops *= slots;
    activity->widened_weights *= weights;
    activity->dram_bytes *= weights;
    activity->l2_bytes *= wtl_mix(weights, slots, 0.5);
}

static enum wtl_regime regime_of(const struct wtl_op *op, const struct wtl_math *math)
{
    if (math->bits >= 16)
        return math->widened ? WTL_REGIME_MOE_WIDENED : WTL_REGIME_MOE;
    return wtl_dtype_bits(op->precision.dtype) < 8 ? WTL_REGIME_MOE_4BIT : WTL_REGIME_MOE_8BIT;
}

static void set_demand(const struct wtl_device *device, const struct wtl_op *op,
                       const struct wtl_tile *tile, struct wtl_demand *demand)
{
    const struct wtl_moe *moe = &op->moe;
    const struct wtl_math math = wtl_math_of(device, &op->precision);
    const struct wtl_moe_constants *constants =
        wtl_demand_begin(device, op, regime_of(op, &math), &wtl_moe_table, demand);
    const struct work work = work_of(moe);
    const bool gradient = moe->pass == WTL_BACKWARD_WEIGHT;
    const double weight_bytes = work.load.touched * moe->hidden * (work.wide + work.inner) *
                                (gradient ? math.output_bytes : math.weight_bytes);
    const double row_bytes = (moe->hidden + work.inner) * math.input_bytes +
                             (work.wide + moe->hidden) * math.output_bytes;

    (void)tile;
    demand->flops = wtl_op_flops(op);
    demand->launches = gradient ? 2 : LAUNCHES;
    demand->splits = 1;
    demand->experts = work.load;
    demand->sizes[DOWN_WAVES] = (float)add_products(device, constants, &math, moe, &work, demand);
    demand->terms.fixed_s =
        demand->launches * (device->chip.launch_s + constants->fixed_s / LAUNCHES);
    demand->terms.serial = constants->serial;
    demand->terms.compute_floor_s = demand->flops / math.peak_flops_per_s;
    wtl_demand_move(device, weight_bytes, op->warm_l2 ? L2_REACH : 0, constants->stream_efficiency,
                    demand);

    /* The products' own rows overlap with them, and may never leave L2. */
    const double floor_s = demand->terms.memory_floor_s;

    wtl_demand_move(device, work.load.slots * row_bytes, L2_REACH, constants->stream_efficiency,
                    demand);
    demand->terms.memory_floor_s = floor_s;
    if (!gradient)
        add_helpers(device, constants, &math, moe, &work, demand);
    describe(device, op, &math, &work, weight_bytes, demand);
    if (moe->ep > 1 && !op->alone)
        average_activity(moe, &work.load, &demand->activity);
}

static bool has_work(const struct wtl_op *op)
{
    const struct wtl_moe *moe = &op->moe;

    return moe->tokens > 0 && moe->hidden > 0 && moe->intermediate > 0 && moe->experts > 0 &&
           moe->top_k > 0;
}

static double useful_flops(const struct wtl_op *op)
{
    const struct wtl_moe *moe = &op->moe;
    const double weights = (moe->ungated ? 2 : 3) * moe->hidden * moe->intermediate;

    return 2 * moe->tokens * moe->top_k * weights / (wtl_or(moe->tp, 1) * wtl_or(moe->ep, 1));
}

const struct wtl_operator_model wtl_moe_model = {has_work, useful_flops, set_demand};
