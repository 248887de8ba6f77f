/* A matrix-vector kernel has no tiles to pad and no pipeline to fill. It streams its operand, and
 * keeps few loads in flight, so each SM takes that in at a rate of its own:
 *
 *     time   = launches + overlap(bytes / bandwidth, intake / (SMs x clock x gemv_bytes_per_clock))
 *     intake = the weights' bytes + gemv_row_share x weights x (rows - 1)      a linear layer
 *            = an expert's bytes for each token that chose it                  routed experts
 *            = gemv_key_share x the cache's bytes for each query head          attention
 *
 * GDDR is slower than the SMs together, but HBM is not. The tiled kernels that take over from these
 * load no faster. No benchmark timed any of them alone, so their constants are the engine's. The
 * limits are those of ggml at llama.cpp f5e6915c2. */
#include "workloads/serve/replica/vectors.h"

#include "base/approx.h"
#include "model/device/device.h"
#include "model/op/routing.h"

/* ggml-cuda/mmvq.cuh, and ggml-metal-common.cpp */
static const double MOST_ROWS = 8;
static const double MOST_METAL_EXPERT_TOKENS = 31;
/* Gate and up, down, and the weighted sum. */
static const double EXPERT_LAUNCHES = 3;

struct vectors {
    double intake_bytes;
    double launches; /* 0 where a tiled kernel takes over */
};

static struct vectors of_linear(const struct wtl_replica *replica, const struct wtl_op *op,
                                bool has_mma)
{
    const struct wtl_gemm *gemm = &op->gemm;
    const double weights = wtl_or(gemm->batch, 1) * gemm->n * gemm->k;
    /* CUDA's integer dot products leave further rows behind the loads. */
    const double more_rows = has_mma ? 0 : wtl_clamp(gemm->m, 1, MOST_ROWS) - 1;

    return (struct vectors){
        weights * (op->precision.weight_bits / 8 + replica->engine->gemv_row_share * more_rows),
        gemm->m <= MOST_ROWS};
}

static struct vectors of_experts(const struct wtl_op *op, bool has_mma)
{
    const struct wtl_moe *moe = &op->moe;
    const double most = has_mma ? MOST_ROWS : MOST_METAL_EXPERT_TOKENS;
    const struct wtl_expert_load load = wtl_moe_busiest_load(moe);
    const double reads = wtl_max(load.slots * wtl_min(most / moe->tokens, 1), load.touched);
    const double weights =
        (moe->ungated ? 2 : 3) * moe->hidden * moe->intermediate / wtl_or(moe->tp, 1);

    return (struct vectors){reads * weights * op->precision.weight_bits / 8,
                            moe->tokens <= most ? EXPERT_LAUNCHES : 0};
}

/* CUDA's kernels share a load among the heads of a group, and Metal's do not. */
static struct vectors of_attention(const struct wtl_replica *replica, const struct wtl_op *op,
                                   bool has_mma)
{
    const struct wtl_attention *shape = &op->attention;
    const double key_bytes =
        (shape->qk_dim + wtl_or(shape->v_dim, shape->qk_dim)) * wtl_dtype_bytes(shape->kv_dtype);

    if (has_mma || !wtl_attention_is_decode(shape))
        return (struct vectors){0};
    return (struct vectors){replica->engine->gemv_key_share * shape->batch * shape->heads *
                                wtl_attention_pairs(shape) * key_bytes,
                            2};
}

static void cost_as_stream(const struct wtl_device *device, const struct wtl_op *op,
                           double launches, struct wtl_cost *cost)
{
    const struct wtl_cost tiled = *cost;
    struct wtl_op stream = {.kind = WTL_OP_STREAM, .precision = op->precision};

    stream.stream = (struct wtl_stream){
        .bytes = tiled.bytes, .flops = tiled.flops, .launches = launches, .only_reads = true};
    wtl_op_cost(device, &stream, cost);
    cost->flops = tiled.flops;
    cost->floor_s = tiled.floor_s;
    cost->attention_s = tiled.attention_s > 0 ? cost->time_s : 0;
    cost->experts_s = tiled.experts_s > 0 ? cost->time_s : 0;
}

void wtl_vectors_recost(const struct wtl_replica *replica, const struct wtl_op *op,
                        struct wtl_cost *cost)
{
    const struct wtl_gpu *gpu = &replica->device->gpu;
    const enum wtl_family family = wtl_op_family(op->kind);
    const double bytes_per_s = replica->engine->gemv_bytes_per_clock * gpu->sms * gpu->clock_hz;
    const bool has_mma = gpu->mma != WTL_MMA_NONE;
    struct vectors vectors = {0};

    if (bytes_per_s <= 0)
        return;
    if (family == WTL_FAMILY_GEMM)
        vectors = of_linear(replica, op, has_mma);
    else if (family == WTL_FAMILY_MOE)
        vectors = of_experts(op, has_mma);
    else if (family == WTL_FAMILY_ATTENTION)
        vectors = of_attention(replica, op, has_mma);
    if (vectors.launches > 0)
        cost_as_stream(replica->device, op, vectors.launches, cost);
    wtl_cost_overlap_core(cost, vectors.intake_bytes / bytes_per_s);
}
