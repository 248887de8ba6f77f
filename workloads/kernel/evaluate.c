#include "workloads/query/evaluate.h"

#include "base/approx.h"
#include "model/choice.h"
#include "model/kernels/pipes.h"
#include "model/power/power.h"
#include "workloads/kernel/kernel.h"

#define BY_BOUND(path)                                                                             \
    {                                                                                              \
        path "/compute", path "/memory", path "/latency", path "/link"                             \
    }

/* Errors differ by the kind of kernel, and by what limits it. */
static const char *const works[WTL_REGIME_COUNT][WTL_BOUND_COUNT] = {
#define REGIME(id, name, work) BY_BOUND(work),
#include "model/op/operators.def"
};

static void add_breakdown(const struct wtl_op *op, const struct wtl_cost *cost,
                          const struct wtl_settled *settled, struct wtl_result *result)
{
    const double wait_s = settled->time_s - settled->busy_s;
    const double wait_j = wait_s * wtl_power_waiting_w(result->device);

    wtl_result_add_row(result, &(struct wtl_breakdown_row){
                                   .phase = "kernel",
                                   .name = wtl_op_names[op->kind],
                                   .bound = wtl_bound_names[wtl_cost_bound(cost)],
                                   .time_s = settled->busy_s,
                                   .energy_j = settled->energy_j - wait_j,
                                   .flops = cost->flops,
                                   .bytes = cost->bytes,
                                   .kernels = cost->kernels,
                               });
    wtl_result_add_row(result, &(struct wtl_breakdown_row){"kernel", "launch", "host",
                                                           .time_s = wait_s, .energy_j = wait_j});
    result->peak_flops = wtl_math_of(result->device, &op->precision).peak_flops_per_s;
    result->peak_bytes_per_s = result->device->gpu.memory_bytes_per_s;
}

static void settle(const struct wtl_op *op, const struct wtl_device *device,
                   const struct wtl_cost *cost, double wait_s, struct wtl_settled *settled)
{
    /* In a loop the host launches the next call while this one runs. */
    if (op->looped) {
        wtl_power_settle(device, cost, 0, wait_s, settled);
        return;
    }
    wtl_power_burst(device, cost, wait_s, settled);
    settled->power_w = wtl_min(settled->power_w, device->power_limit_w);
    settled->energy_j = settled->power_w * settled->time_s;
}

static void answer(const struct wtl_query *query, const struct wtl_op *op,
                   const struct wtl_demand *demand, const struct wtl_cost *cost,
                   struct wtl_result *result)
{
    const struct wtl_device *device = result->device;
    const struct wtl_gpu *gpu = &device->gpu;
    const double host_s = op->kind == WTL_OP_MIXER ? demand->terms.host_s : 0;
    const double wait_s = (query->cuda_graph ? 0 : device->chip.eager_launch_s) +
                          (host_s > 0 ? wtl_norm4(cost->time_s, host_s) - cost->time_s : 0);
    const double roofline_s =
        wtl_max(cost->floor_s, demand->operand_bytes / gpu->memory_bytes_per_s);
    const enum wtl_bound bound = wtl_cost_bound(cost);
    struct wtl_settled settled;

    settle(op, device, cost, wait_s, &settled);

    result->value.latency_us = settled.time_s * 1e6;
    result->value.energy_j = settled.energy_j;
    result->value.power_w = settled.power_w;
    result->value.clock_mhz = settled.clock_hz * 1e-6;
    result->value.ceiling_us = cost->floor_s * 1e6;
    if (cost->flops > 0)
        result->value.tflops = cost->flops / settled.time_s * 1e-12;
    if (demand->waves > 0)
        result->value.waves = demand->waves;
    result->roofline.latency_us = roofline_s * 1e6;
    result->roofline.power_w = device->power_limit_w;
    result->roofline.energy_j = roofline_s * device->power_limit_w;
    result->bound = wait_s > settled.busy_s ? "host" : wtl_bound_names[bound];
    result->basis.work = works[demand->regime][bound];
    result->basis.outside = wtl_cost_outside(cost);
    result->subject.dtype = op->precision.dtype;
    result->subject.kernels = cost->kernels;
    if (result->detailed)
        add_breakdown(op, cost, &settled, result);
}

static void add_weight_gradients(const struct wtl_device *device, struct wtl_op op,
                                 struct wtl_cost *cost)
{
    struct wtl_cost part;

    op.moe.pass = WTL_BACKWARD_WEIGHT;
    wtl_op_cost(device, &op, &part);
    wtl_cost_add(cost, &part, 1);
}

enum wtl_status wtl_kernel_evaluate(struct wtl_context *context, const struct wtl_query *query,
                                    struct wtl_result *result, struct wtl_error *err)
{
    const struct wtl_device *device = result->device;
    const bool all_tiles = *query->tile && wtl_same_name(query->tile, "all");
    struct wtl_op op;
    struct wtl_tile tile;
    struct wtl_demand demand;
    struct wtl_cost cost = {0};

    WTL_TRY(wtl_kernel_op(query, device, &op, err));

    const struct wtl_op asked = op;

    wtl_op_choose(device, &op);
    if (*query->tile && wtl_op_family(op.kind) > WTL_FAMILY_ATTENTION)
        return wtl_fail(err, WTL_INVALID, "op %s has no tile to choose; leave tile out",
                        wtl_op_names[op.kind]);
    if (*query->tile && !all_tiles) {
        WTL_TRY(wtl_kernel_tile(query->tile, device, &op, &tile, err));
        wtl_kernel_tile_cost(device, &op, &tile, &demand, &cost);
    } else if (op.kind == WTL_OP_MIXER) {
        WTL_TRY(wtl_kernel_mixer_cost(context, query, &op, &demand, &cost, result, err));
    } else if (wtl_op_demand(device, &op, NULL, &demand)) {
        wtl_demand_cost(device, &op, &demand, &cost);
        if (op.kind == WTL_OP_MOE && query->backward)
            add_weight_gradients(device, op, &cost);
    } else {
        demand.regime = WTL_REGIME_COLLECTIVE; /* of one rank: there is nothing to do */
    }
    answer(query, &op, &demand, &cost, result);
    wtl_kernel_warn(query, &op, result);
    if (demand.operand_bytes > device->gpu.memory_bytes)
        wtl_result_warn(result, "its operands take %s, and %s has %s",
                        wtl_quantity(demand.operand_bytes, WTL_BYTES, 3).text, device->gpu.name,
                        wtl_quantity(device->gpu.memory_bytes, WTL_BYTES, 3).text);
    if (result->detailed && query->explain)
        wtl_kernel_explain_choice(&asked, &op, result);
    if (result->detailed && op.kind != WTL_OP_MIXER &&
        (query->explain || (*query->tile && !all_tiles)))
        wtl_kernel_explain(&op, &demand, result);
    if (result->detailed && all_tiles)
        wtl_kernel_rank_tiles(&op, result);
    return WTL_OK;
}
