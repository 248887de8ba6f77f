/* A kernel inside an engine, against the same kernel timed alone:
 *
 *     time = kernel's time x slowdown x ((1 - l) factor of its family + l factor.latency)
 *
 * where l is the share of its time that is fixed. The factors are fitted, and stand for what a
 * benchmark of one kernel lacks: a cold cache, other shapes' tuning, and neighbours that overlap.
 */
#include "workloads/serve/replica/operator.h"

#include "base/approx.h"
#include "model/choice.h"
#include "model/device/device.h"
#include "workloads/serve/replica/vectors.h"

/* From 0 where reading the weights bounds a product to 1 where arithmetic does. */
static double compute_share(const struct wtl_device *device, const struct wtl_op *op,
                            const struct wtl_cost *cost)
{
    const double peak =
        wtl_gpu_peak_flops(&device->gpu, wtl_device_math_dtype(device, &op->precision));
    const double compute = cost->flops * device->gpu.memory_bytes_per_s;
    const double memory = cost->bytes * peak;

    return compute > 0 ? compute * compute / (compute * compute + memory * memory) : 0;
}

static bool is_gemv(const struct wtl_device *device, const struct wtl_op *op)
{
    return op->gemm.m <= 1 && op->kernel == WTL_KERNEL_CUBLAS && device->gpu.unified_memory;
}

static double engine_factor(const struct wtl_replica *replica, const struct wtl_op *op, int row,
                            bool decode, const struct wtl_cost *cost)
{
    const struct wtl_engine *engine = replica->engine;
    const bool weight_only = wtl_dtype_is_quantised(op->precision.dtype) &&
                             !wtl_dtype_is_quantised(op->precision.activation);
    const double unpacking = weight_only ? engine->weight_only_factor : 1;

    switch (wtl_op_family(op->kind)) {
    case WTL_FAMILY_GEMM:
        return unpacking * (is_gemv(replica->device, op) ? engine->one_row_factor : 1) *
               wtl_mix(engine->weight_read_factor, engine->matmul_factor,
                       compute_share(replica->device, op, cost));
    case WTL_FAMILY_ATTENTION:
        return decode ? engine->decode_attention_factor : engine->prefill_attention_factor;
    case WTL_FAMILY_MOE:
        return unpacking * engine->expert_factor *
               wtl_mix(1, engine->expert_matmul_factor, compute_share(replica->device, op, cost));
    case WTL_FAMILY_DISPATCH:
        return engine->dispatch_factor;
    case WTL_FAMILY_COLLECTIVE:
        return engine->collective_factor * (row == WTL_ROLE_EP_COMM ? engine->gather_factor : 1) *
               wtl_mix(engine->small_collective_factor, 1,
                       wtl_min(cost->floor_s / cost->time_s, 1));
    default:
        return engine->small_kernel_factor;
    }
}

/* Kernels that take as long can still differ in the tiles that they pad and the bytes that they
 * read again. */
static double energy_factor(const struct wtl_engine *engine, enum wtl_family family)
{
    if (family == WTL_FAMILY_GEMM)
        return engine->matmul_energy;
    if (family == WTL_FAMILY_ATTENTION)
        return engine->attention_energy;
    return family == WTL_FAMILY_MOE ? engine->expert_energy : 1;
}

static enum wtl_kernel chosen_kernel(const struct wtl_replica *replica, enum wtl_family family)
{
    const struct wtl_engine *engine = replica->engine;
    const int own = family == WTL_FAMILY_GEMM        ? engine->gemm_kernel
                    : family == WTL_FAMILY_ATTENTION ? engine->attention_kernel
                    : family == WTL_FAMILY_MOE       ? engine->expert_kernel
                                                     : WTL_KERNEL_AUTO;
    const bool has_choice =
        family == WTL_FAMILY_GEMM || family == WTL_FAMILY_ATTENTION || family == WTL_FAMILY_MOE;

    return own == WTL_KERNEL_AUTO && has_choice ? replica->kernel : (enum wtl_kernel)own;
}

void wtl_engine_op_cost(const struct wtl_replica *replica, struct wtl_op *op, int row, bool decode,
                        struct wtl_cost *cost)
{
    const struct wtl_engine *engine = replica->engine;
    const enum wtl_family family = wtl_op_family(op->kind);

    if (family == WTL_FAMILY_ATTENTION)
        op->backend = decode ? engine->decode_attention_backend : engine->prefill_attention_backend;
    else if (family == WTL_FAMILY_ROWS && engine->row_backend != WTL_BACKEND_TYPICAL)
        op->backend = engine->row_backend;
    else if (family != WTL_FAMILY_DISPATCH)
        op->backend =
            family == WTL_FAMILY_COLLECTIVE ? engine->collective_backend : engine->backend;
    op->kernel = chosen_kernel(replica, family);
    wtl_op_choose(replica->device, op);
    wtl_op_cost(replica->device, op, cost);
    if (cost->time_s <= 0)
        return;

    wtl_vectors_recost(replica, op, cost);
    /* A slowdown keeps the power, or it would lift the clock and undo part of itself. */
    cost->core_j *= engine->slowdown * energy_factor(engine, family);
    cost->memory_j *= engine->slowdown * energy_factor(engine, family);

    const bool hidden =
        (row == WTL_ROLE_SHARED_EXPERTS && engine->hides_shared_experts) ||
        (row == WTL_ROLE_NORM && engine->reduces_with_norm && replica->how.sharding.tp > 1);

    wtl_cost_stretch(cost,
                     engine->slowdown *
                         wtl_mix(engine_factor(replica, op, row, decode, cost),
                                 engine->latency_factor * (hidden ? engine->exposed_share : 1),
                                 cost->bound_s[WTL_BOUND_LATENCY] / cost->time_s));
}
