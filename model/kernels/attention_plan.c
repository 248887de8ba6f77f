#include "model/kernels/attention_plan.h"

/* FlashAttention-2 is written in warp-level instructions, which reach about 60% of Hopper's peak.
 * Tensor memory doubled the peak again, and left those instructions as they were. */
static const double WARP_SHARE[] = {
    [WTL_MMA_NONE] = 1,
    [WTL_MMA_WARP] = 1,
    [WTL_MMA_WARPGROUP] = 0.6,
    [WTL_MMA_TENSOR_MEMORY] = 0.3,
};

/* Attention has no weights, and no kernel multiplies it in fewer than 8 bits. */
static struct wtl_math math_of(const struct wtl_device *device, const struct wtl_op *op)
{
    enum wtl_dtype dtype = op->precision.activation;

    if (dtype > WTL_INT8)
        dtype = WTL_BF16;
    else if (dtype == WTL_FP8_BLOCK)
        dtype = WTL_FP8;
    return wtl_math_of(device, &(struct wtl_precision){dtype, dtype, 32});
}

/* BLOCK_M and TILE_SIZE in vLLM 0.26's triton_unified_attention.py. Every 16 packed rows then read
 * all their keys from L2, and are too few for a warpgroup's instructions. */
static const struct wtl_tile SMALL_TRITON_TILE = {16, 32, 0};

static bool has_small_tiles(const struct wtl_op *op)
{
    return op->kind == WTL_OP_ATTENTION && op->build.kernel == WTL_KERNEL_TRITON &&
           wtl_backends[op->build.backend].small_triton_tiles &&
           !wtl_attention_is_decode(&op->attention);
}

static void apply_traits(const struct wtl_device *device, const struct wtl_op *op,
                         struct wtl_attention_plan *plan)
{
    struct wtl_attention *shape = &plan->shape;
    const bool by_warps = device->gpu.mma <= WTL_MMA_WARP ||
                          wtl_kernels[op->build.kernel].by_warps || has_small_tiles(op);
    const bool mla = op->kind == WTL_OP_MLA_PREFILL || op->kind == WTL_OP_MLA_DECODE;

    plan->tensor_share = by_warps && !plan->math.vector ? WARP_SHARE[device->gpu.mma] : 1;
    plan->resident = by_warps ? 2 : 1;
    plan->hosted = op->alone && mla && wtl_backends[op->backend].hosts_latent &&
                   device->gpu.mma < WTL_MMA_TENSOR_MEMORY;
    plan->unpacked = plan->decode && wtl_kernels[op->build.kernel].unpacked;

    if (plan->unpacked) { /* one query a block leaves nothing for the tensor units */
        plan->math.vector = true;
        plan->math.sm_s_per_flop = device->sm_s_per_vector_flop;
        plan->resident = 4;
    }

    /* In the absorbed form, keys are the latent, four values wide, and the
     * rotary columns. */
    if (op->kind == WTL_OP_MLA_PREFILL && op->alone && wtl_backends[op->backend].absorbs_prefill &&
        device->gpu.mma < WTL_MMA_TENSOR_MEMORY) {
        shape->qk_dim += 3 * shape->v_dim;
        shape->v_dim *= 4;
        shape->kv_heads = 1;
        plan->latent = true;
    }
}

/* A tile walks over whole blocks of keys, and over every key that any of its queries sees: at each
 * slanted edge of the mask, half its own span more than the mean. Blocks on an edge also take
 * longer, to apply the mask. Lengths may be means, so the padding is the mean one too. */
static void count_keys(const struct wtl_attention_constants *constants,
                       struct wtl_attention_plan *plan)
{
    const struct wtl_attention *shape = &plan->shape;
    const double span = wtl_max(wtl_min(plan->tile_m, shape->q_len) - 1, 0);
    const double edges = shape->causal ? 1 + (shape->window < shape->kv_len) : 0;
    const double slack =
        edges * span * (0.5 + constants->masking) * shape->mask_density + plan->tile_n / 2;

    plan->block_keys = plan->mean_keys + slack;
    plan->most_keys =
        wtl_max(shape->window * shape->mask_density + slack - span / 2, plan->block_keys);
}

/* Keys are split among thread blocks until the SMs are full. That takes a merge, so it is not done
 * for a whole prompt, and it sets in by degrees as the context outgrows the new tokens. */
static double splits_of(const struct wtl_device *device,
                        const struct wtl_attention_constants *constants,
                        const struct wtl_attention_plan *plan)
{
    const struct wtl_attention *shape = &plan->shape;
    const double wanted = wtl_min(plan->resident * device->gpu.sms / plan->blocks,
                                  plan->block_keys / constants->split_keys);

    if (plan->backward || (plan->unpacked && plan->latent))
        return 1;
    return wtl_clamp(wtl_min(wanted, shape->kv_len / shape->q_len), 1, constants->most_splits);
}

/* FlashAttention-2 splits only while tiles of 64 rows fill under 80% of the slots, and then takes
 * the fewest splits that leave its last round 85% full. */
static double flash2_splits(const struct wtl_device *device, const struct wtl_attention_plan *plan)
{
    const struct wtl_attention *shape = &plan->shape;
    const double room =
        plan->resident * device->gpu.sms / (plan->readers * wtl_ceil(plan->rows / 64));
    const double step_keys = shape->qk_dim <= 64 ? 256 : shape->qk_dim <= 128 ? 128 : 64;
    const double most = wtl_min(wtl_ceil(shape->window / step_keys), 128);
    double splits = 1;

    if (plan->backward || 0.8 * room <= 1 || shape->q_len >= shape->kv_len)
        return 1;
    for (int rounds = 1; rounds <= 8; rounds++) {
        splits = wtl_ceil(0.85 * rounds * room);
        if (splits <= rounds * room || splits >= most)
            break;
    }
    return wtl_min(splits, most);
}

/* FlashAttention's tiles have 64 rows at least. TensorRT-LLM's decode kernels, which every engine
 * uses where there is tensor memory, fit the tile to the heads. */
static double least_rows(const struct wtl_device *device, const struct wtl_op *op,
                         const struct wtl_attention_plan *plan)
{
    const bool fitted = wtl_kernels[op->build.kernel].fits_tile ||
                        device->gpu.mma == WTL_MMA_TENSOR_MEMORY || device->gpu.mma == WTL_MMA_NONE;

    if (plan->unpacked)
        return 1;
    return plan->decode && fitted ? 16 : 64;
}

/* Serving engines pack the heads of a prefill too, where short ones are common. FlashAttention-2
 * packs them only for a single query, and runs anything more as a prefill. */
static void pack_heads(const struct wtl_op *op, struct wtl_attention_plan *plan)
{
    const struct wtl_attention *shape = &plan->shape;
    const bool packs_prefill = wtl_kernels[op->build.kernel].packs_prefill;
    const double heads =
        (plan->decode ? !plan->unpacked : packs_prefill) ? shape->kv_heads : shape->heads;

    plan->readers = shape->batch * heads;
    plan->rows = shape->q_len * shape->heads / heads;
}

static bool is_decode(const struct wtl_op *op)
{
    const struct wtl_attention *shape = &op->attention;

    if (op->kind != WTL_OP_ATTENTION)
        return op->kind == WTL_OP_MLA_DECODE;
    return wtl_kernels[op->build.kernel].splits_by_rounds ? shape->q_len <= 1
                                                          : wtl_attention_is_decode(shape);
}

/* The tile's sums must fit in registers, so wide heads get small tiles. */
static void lay_out(const struct wtl_device *device, const struct wtl_op *op,
                    const struct wtl_tile *tile, struct wtl_attention_plan *plan)
{
    const struct wtl_attention_constants *constants = plan->constants;
    const double v_dim = plan->shape.v_dim;
    const bool flash2 = wtl_kernels[op->build.kernel].splits_by_rounds;

    if (flash2) {
        plan->splits = flash2_splits(device, plan);
        plan->tile_m = plan->splits > 1 || v_dim > 128 ? 64 : 128;
        plan->tile_n = v_dim > 64 && !plan->decode && !plan->backward ? 64 : 128;
    } else {
        plan->tile_m =
            wtl_doubled_to(plan->rows, least_rows(device, op, plan), v_dim > 256 ? 64 : 128);
        plan->tile_n = v_dim > 128 ? 64 : 128;
    }
    if (!tile && has_small_tiles(op))
        tile = &SMALL_TRITON_TILE;
    if (tile) {
        plan->tile_m = tile->m;
        plan->tile_n = tile->n;
    }
    plan->blocks = plan->readers * wtl_ceil(plan->rows / plan->tile_m);
    plan->balanced = plan->decode && !flash2;
    count_keys(constants, plan);
    if (!flash2)
        plan->splits = splits_of(device, constants, plan);
}

/* Kernels are compiled for a few widths, and fill the rest with zeros. Wide latents are cut up. */
static double padded_width(const struct wtl_op *op, double width)
{
    const double step = wtl_kernels[op->build.kernel].head_step;

    if (width > 128)
        return width;
    return step > 0 ? wtl_round_up(width, step) : wtl_doubled_to(width, 16, 128);
}

enum wtl_regime wtl_attention_regime(const struct wtl_op *op)
{
    if (op->kind == WTL_OP_ATTENTION && is_decode(op))
        return WTL_REGIME_DECODE;
    if (op->kind == WTL_OP_ATTENTION)
        return op->attention.causal ? WTL_REGIME_PREFILL : WTL_REGIME_BIDIRECTIONAL;
    if (op->kind == WTL_OP_ATTENTION_BACKWARD)
        return WTL_REGIME_BACKWARD;
    return op->kind == WTL_OP_MLA_DECODE ? WTL_REGIME_MLA_DECODE : WTL_REGIME_MLA_PREFILL;
}

void wtl_attention_plan(const struct wtl_device *device,
                        const struct wtl_attention_constants *constants, const struct wtl_op *op,
                        const struct wtl_tile *tile, struct wtl_attention_plan *plan)
{
    struct wtl_attention *shape = &plan->shape;

    plan->constants = constants;
    *shape = op->attention;
    shape->v_dim = wtl_or(shape->v_dim, shape->qk_dim);
    shape->mask_density = wtl_or(shape->mask_density, 1);
    shape->window = wtl_min(wtl_or(shape->window, shape->kv_len), shape->kv_len);
    plan->math = math_of(device, op);
    plan->backward = op->kind == WTL_OP_ATTENTION_BACKWARD;
    plan->latent = op->kind == WTL_OP_MLA_DECODE;
    plan->decode = is_decode(op);
    apply_traits(device, op, plan);
    plan->qk_width = padded_width(op, shape->qk_dim);
    plan->v_width = padded_width(op, shape->v_dim);
    pack_heads(op, plan);
    plan->mean_keys = shape->unfused ? shape->kv_len : wtl_attention_pairs(shape) / shape->q_len;
    plan->key_bytes =
        (shape->qk_dim + (plan->latent ? 0 : shape->v_dim)) * wtl_dtype_bytes(shape->kv_dtype);
    lay_out(device, op, tile, plan);
}

size_t wtl_attention_tiles(const struct wtl_op *op, struct wtl_tile tiles[WTL_MAX_TILES])
{
    size_t count = 0;

    for (int rows = 16; rows <= 256; rows *= 2)
        for (int keys = 32; keys <= 128; keys *= 2)
            tiles[count++] = (struct wtl_tile){rows, keys, op->attention.qk_dim};
    return count;
}
