#include "model/op/cost.h"

#include <stddef.h>
#include <string.h>

#include "base/approx.h"

const char *const wtl_bound_names[WTL_BOUND_COUNT + 1] = {
    "compute", "memory", "latency", "communication", NULL,
};

void wtl_cost_add(struct wtl_cost *sum, const struct wtl_cost *part, double weight)
{
    sum->time_s += weight * part->time_s;
    for (size_t i = 0; i < WTL_SLOW_CLOCKS; i++)
        sum->slow_time_s[i] += weight * part->slow_time_s[i];
    for (size_t i = 0; i < WTL_BOUND_COUNT; i++)
        sum->bound_s[i] += weight * part->bound_s[i];
    sum->floor_s += weight * part->floor_s;
    sum->protected_s += weight * part->protected_s;
    sum->unfamiliar_s += weight * part->unfamiliar_s;
    sum->flops += weight * part->flops;
    sum->bytes += weight * part->bytes;
    sum->link_bytes += weight * part->link_bytes;
    sum->core_j += weight * part->core_j;
    sum->memory_j += weight * part->memory_j;
    sum->launches += weight * part->launches;
    sum->attention_s += weight * part->attention_s;
    sum->experts_s += weight * part->experts_s;
    sum->kernels |= part->kernels;
}

void wtl_cost_add_time(struct wtl_cost *cost, enum wtl_bound bound, double time_s)
{
    cost->time_s += time_s;
    cost->protected_s += time_s;
    cost->bound_s[bound] += time_s;
    for (size_t i = 0; i < WTL_SLOW_CLOCKS; i++)
        cost->slow_time_s[i] += time_s;
}

void wtl_cost_stretch(struct wtl_cost *cost, double factor)
{
    /* A factor below 1 stops at the hardware's limit. */
    if (cost->time_s * factor < cost->floor_s && cost->time_s > 0)
        factor = wtl_min(cost->floor_s / cost->time_s, wtl_max(factor, 1));
    cost->time_s *= factor;
    cost->protected_s *= factor;
    cost->unfamiliar_s *= factor;
    cost->attention_s *= factor;
    cost->experts_s *= factor;
    for (size_t i = 0; i < WTL_SLOW_CLOCKS; i++)
        cost->slow_time_s[i] *= factor;
    for (size_t i = 0; i < WTL_BOUND_COUNT; i++)
        cost->bound_s[i] *= factor;
}

void wtl_cost_overlap_core(struct wtl_cost *cost, double core_s)
{
    static const double slowdowns[WTL_SLOW_CLOCKS] = WTL_SLOWDOWNS;
    const struct wtl_cost before = *cost;

    if (core_s <= 0 || cost->time_s <= 0)
        return;
    wtl_cost_stretch(cost, wtl_norm4(1, core_s / cost->time_s));
    memcpy(cost->bound_s, before.bound_s, sizeof cost->bound_s);
    cost->bound_s[WTL_BOUND_COMPUTE] += cost->time_s - before.time_s;
    for (size_t i = 0; i < WTL_SLOW_CLOCKS; i++)
        cost->slow_time_s[i] = wtl_norm4(before.slow_time_s[i], core_s * slowdowns[i]);
}

/* Linear between the kept clocks, and along the last piece beyond them. */
double wtl_cost_time_s(const struct wtl_cost *cost, double slowdown)
{
    static const double slowdowns[WTL_SLOW_CLOCKS] = WTL_SLOWDOWNS;
    double from = 1, from_s = cost->time_s;
    size_t i = 0;

    for (; i + 1 < WTL_SLOW_CLOCKS && slowdown > slowdowns[i]; i++) {
        from = slowdowns[i];
        from_s = cost->slow_time_s[i];
    }
    return wtl_mix(from_s, cost->slow_time_s[i], (slowdown - from) / (slowdowns[i] - from));
}

double wtl_cost_outside(const struct wtl_cost *cost)
{
    return cost->time_s > 0 ? WTL_UNFAMILIAR_DISTANCE * cost->unfamiliar_s / cost->time_s : 0;
}

enum wtl_bound wtl_cost_bound(const struct wtl_cost *cost)
{
    size_t most = 0;

    for (size_t i = 1; i < WTL_BOUND_COUNT; i++)
        if (cost->bound_s[i] > cost->bound_s[most])
            most = i;
    return (enum wtl_bound)most;
}
