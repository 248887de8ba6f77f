/* What the passes of an operator cost under a framework: the kernel model's time for each operator
 * that the lowering lists, times the profile's factor for its kind. */
#include "workloads/train/block/kernels.h"

#include "base/approx.h"

#include <string.h>

/* PyTorch's memory-efficient kernel keeps its sums in registers only for heads up to this wide
 * (PyTorch 2.11, mem_eff_attention/kernel_backward.h). Wider ones are taken to cost it twice as
 * much again. */
static const double REGISTER_HEAD_DIM = 128, SPILLED_FACTOR = 2;

static const double H100_BYTES_PER_SM_CLOCK = 3.35e12 / (132 * 1.98e9);

/* It is slow because it does more, so its energy grows with its time. */
static void run_general_kernel(const struct wtl_framework *framework,
                               const struct wtl_attention *attention, struct wtl_cost *cost)
{
    const double factor = framework->time.general_attention *
                          (attention->qk_dim > REGISTER_HEAD_DIM ? SPILLED_FACTOR : 1);

    wtl_cost_stretch(cost, factor);
    cost->core_j *= factor * framework->general_attention_power;
}

/* A framework's row-wise kernels cast, broadcast and index element by element. What that adds to a
 * stream is instructions, so it does not shrink with more bandwidth. */
static double rows_factor(const struct wtl_job *job)
{
    const struct wtl_gpu *gpu = &job->device->gpu;
    const double factor = job->framework->time.rows;
    const double bytes_per_clock = gpu->memory_bytes_per_s / (gpu->sms * gpu->clock_hz);

    return wtl_min(factor, 1) + wtl_max(factor - 1, 0) * bytes_per_clock / H100_BYTES_PER_SM_CLOCK;
}

static double time_factor(const struct wtl_job *job, const struct wtl_op *op)
{
    const struct wtl_framework *framework = job->framework;
    const enum wtl_dtype dtype = op->precision.activation;
    const double narrow = wtl_dtype_is_quantised(dtype) ? framework->time.narrow_gemm : 1;
    const bool blocks = dtype == WTL_FP8_BLOCK || dtype == WTL_MXFP4 || dtype == WTL_NVFP4;
    const bool ring = job->how.sharding.cp_method == WTL_CP_RING;

    switch (wtl_op_family(op->kind)) {
    case WTL_FAMILY_GEMM:
        return framework->time.gemm * narrow * (blocks ? framework->time.block_scaling : 1);
    case WTL_FAMILY_ATTENTION:
        return framework->time.attention *
               (1 + (ring ? framework->time.ring * (1 - 1.0 / job->layout.cp) : 0));
    default:
        return rows_factor(job);
    }
}

/* What uneven routing adds, as the kernel model has it. */
static double imbalance(const struct wtl_job *job, const struct wtl_op *op)
{
    struct wtl_op even = *op;
    struct wtl_cost cost, even_cost;

    if (op->moe.balanced)
        return 1;
    even.moe.balanced = true;
    wtl_op_cost(job->device, op, &cost);
    wtl_op_cost(job->device, &even, &even_cost);
    return even_cost.time_s > 0 ? wtl_max(cost.time_s / even_cost.time_s, 1) : 1;
}

static void finish_experts(const struct wtl_job *job, const struct wtl_op *op,
                           const struct wtl_pass_list *passes,
                           struct wtl_cost costs[WTL_PASS_COUNT])
{
    const struct wtl_framework *framework = job->framework;
    const bool narrow = wtl_dtype_is_quantised(op->precision.activation);
    struct wtl_op routed = *op;

    routed.precision = passes->items[0].op.precision;

    const double factor = imbalance(job, &routed);

    for (int pass = 0; pass < WTL_PASS_COUNT; pass++)
        wtl_cost_stretch(&costs[pass],
                         framework->time.experts * (narrow ? framework->time.narrow_experts : 1));
    for (int i = 0; i < passes->count; i++) {
        struct wtl_op moves = passes->items[i].op;
        struct wtl_cost cost;

        if (moves.kind != WTL_OP_STREAM)
            continue;
        moves.stream.bytes *= passes->items[i].role == WTL_ROLE_ACTIVATION
                                  ? framework->time.expert_activation
                                  : framework->time.permutation;
        wtl_op_cost(job->device, &moves, &cost);
        wtl_cost_add(&costs[passes->items[i].pass], &cost, passes->items[i].count);
    }
    for (int pass = 0; pass < WTL_PASS_COUNT; pass++)
        wtl_cost_stretch(&costs[pass], factor);
}

static void cost_passes(const struct wtl_job *job, const struct wtl_lowered *item,
                        struct wtl_cost costs[WTL_PASS_COUNT])
{
    const bool experts = item->op.kind == WTL_OP_MOE;
    struct wtl_pass_list passes;
    struct wtl_cost parts[WTL_MAX_PASS_OPS];

    wtl_lower_passes(&job->how, item, &passes);
    memset(costs, 0, WTL_PASS_COUNT * sizeof *costs);
    for (int i = 0; i < passes.count; i++) {
        const struct wtl_pass_op *part = &passes.items[i];

        if (experts && part->op.kind == WTL_OP_STREAM)
            continue;
        if (part->same_as < 0) {
            wtl_op_cost(job->device, &part->op, &parts[i]);
            wtl_cost_stretch(&parts[i], experts ? 1 : time_factor(job, &part->op));
            if (wtl_op_family(part->op.kind) == WTL_FAMILY_ATTENTION && part->op.attention.general)
                run_general_kernel(job->framework, &part->op.attention, &parts[i]);
        }
        wtl_cost_add(&costs[part->pass], &parts[part->same_as < 0 ? i : part->same_as],
                     part->count);
    }
    if (experts)
        finish_experts(job, &item->op, &passes, costs);
}

static bool same_attention(const struct wtl_attention *a, const struct wtl_attention *b)
{
    return a->batch == b->batch && a->heads == b->heads && a->kv_heads == b->kv_heads &&
           a->qk_dim == b->qk_dim && a->v_dim == b->v_dim && a->q_len == b->q_len &&
           a->kv_len == b->kv_len && a->window == b->window && a->causal == b->causal &&
           a->mask_density == b->mask_density && a->sigmoid == b->sigmoid &&
           a->general == b->general;
}

/* Compares what can differ within one model. Streams are too cheap to look up, and a sum's
 * gradient depends on its role. */
static bool same_kernel(const struct wtl_op *a, const struct wtl_op *b)
{
    if (a->kind != b->kind || a->precision.dtype != b->precision.dtype ||
        a->kind == WTL_OP_STREAM || a->kind == WTL_OP_ADD ||
        wtl_op_family(a->kind) == WTL_FAMILY_STATE)
        return false;
    switch (wtl_op_family(a->kind)) {
    case WTL_FAMILY_GEMM:
        return a->gemm.n == b->gemm.n && a->gemm.k == b->gemm.k && a->gemm.m == b->gemm.m &&
               a->gemm.batch == b->gemm.batch;
    case WTL_FAMILY_ATTENTION:
        return same_attention(&a->attention, &b->attention);
    case WTL_FAMILY_MOE:
        return a->moe.tokens == b->moe.tokens && a->moe.hidden == b->moe.hidden &&
               a->moe.intermediate == b->moe.intermediate && a->moe.experts == b->moe.experts &&
               a->moe.top_k == b->moe.top_k && a->moe.ungated == b->moe.ungated;
    default:
        return a->rows.tokens == b->rows.tokens && a->rows.hidden == b->rows.hidden &&
               a->rows.residual == b->rows.residual;
    }
}

const struct wtl_cost *wtl_kernel_passes(const struct wtl_job *job, const struct wtl_lowered *item,
                                         struct wtl_kernel_memo *memo)
{
    for (int i = 0; i < memo->count; i++)
        if (same_kernel(&memo->entries[i].op, &item->op))
            return memo->entries[i].pass;

    struct wtl_remembered_kernel *entry = &memo->entries[memo->count];

    /* The last entry is never kept, so there is always one to write to. */
    if (memo->count + 1 < WTL_REMEMBERED_KERNELS && same_kernel(&item->op, &item->op))
        memo->count++;
    entry->op = item->op;
    cost_passes(job, item, entry->pass);
    return entry->pass;
}
