/* Power, and the clock that it allows. At a share x of the boost clock, where the core's voltage
 * over that at boost is v (model/device/power_constants.c),
 *
 *     energy = (idle + awake v^4) time + (standing + busy x v^2) busy time
 *              + v^2 core joules + memory joules
 *
 * as switching a capacitance C costs C V^2, the clock tree of a busy GPU switches on every cycle,
 * and a waiting one mostly leaks, by a current that grows about as the cube of the voltage. A GPU
 * runs at its boost clock, or at its clock limit if that is lower. If energy / time then exceeds
 * the power limit, the clock falls until it does not.
 *
 * Left out: temperature, which raises leakage; the spread between cards; and the controller's
 * hunting, of which only the mean is kept. */
#include "model/power/power.h"

#include <math.h>

#include "base/approx.h"
#include "model/device/device.h"

/* Drivers go no lower than about a sixth of the boost clock. */
static const double most_slowdown = 6;

static double width_energy(const struct wtl_power_constants *constants, double bits)
{
    const double narrow = constants->narrow_energy;

    if (bits > 16)
        return 1 / narrow;
    return bits > 8 ? 1 : bits > 4 ? narrow : narrow * narrow;
}

/* The bytes of a 16-bit float are cheaper than random ones, since its exponent hardly varies. */
static double byte_energy(const struct wtl_power_constants *c, const struct wtl_activity *activity)
{
    return activity->quantised ? c->quantised_energy : 1;
}

static inline double core_j(const struct wtl_power_constants *c,
                            const struct wtl_activity *activity)
{
    const double tensor_flops =
        activity->tensor_flops + c->padding_energy * activity->padding_flops;

    return tensor_flops * c->tensor_j_per_flop * width_energy(c, activity->tensor_bits) +
           (activity->vector_flops + activity->widened_weights * c->widening_flops) *
               c->vector_j_per_flop +
           activity->l2_bytes * c->l2_j_per_byte * byte_energy(c, activity);
}

/* Only a wire that changes its value costs energy, so part of any price follows the operands. */
static double operand_energy(const struct wtl_power_constants *c, double still_energy,
                             enum wtl_operands operands)
{
    return wtl_mix(still_energy, 1, c->toggling[operands]);
}

void wtl_power_charge(const struct wtl_device *device, const struct wtl_activity *activity,
                      enum wtl_operands operands, struct wtl_cost *cost)
{
    const struct wtl_power_constants *c = &device->power;

    cost->core_j = core_j(c, activity) * operand_energy(c, c->still_core_energy, operands);
    cost->memory_j = (activity->dram_bytes * c->dram_j_per_byte * byte_energy(c, activity) +
                      activity->link_bytes * c->link_j_per_byte) *
                     operand_energy(c, c->still_memory_energy, operands);
}

/* The joules are at the datasheet's prices and voltages, against which burst_power is fitted. So a
 * later fit of those to power readings leaves the times of bursts alone. */
double wtl_power_supply_s(const struct wtl_device *device, const struct wtl_activity *activity,
                          enum wtl_operands operands)
{
    const struct wtl_power_constants *c = &device->power;

    return core_j(&device->datasheet_power, activity) *
           operand_energy(c, c->still_core_energy, operands) * device->supply_s_per_j;
}

/* The draw falls by s / v^2 at a slowdown s, which the device holds for each of the kept clocks. */
double wtl_power_protection(const struct wtl_device *device, double supply_s, double work_s)
{
    static const double slowdowns[WTL_SLOW_CLOCKS] = WTL_SLOWDOWNS;
    double from = 1, from_relief = 1;
    size_t i = 0;

    if (supply_s <= work_s || work_s <= 0)
        return 1;

    const double relief = supply_s / work_s;

    for (; i + 1 < WTL_SLOW_CLOCKS && relief > device->reliefs[i]; i++) {
        from = slowdowns[i];
        from_relief = device->reliefs[i];
    }
    return wtl_mix(from, slowdowns[i], (relief - from_relief) / (device->reliefs[i] - from_relief));
}

double wtl_power_spin_j(const struct wtl_device *device, double wait_s)
{
    return device->power.spin_share * device->gpu.rated_w * wait_s;
}

void wtl_power_add_spin(const struct wtl_device *device, struct wtl_cost *cost,
                        enum wtl_bound bound, double wait_s)
{
    wtl_cost_add_time(cost, bound, wait_s);
    cost->core_j += wtl_power_spin_j(device, wait_s);
}

struct wtl_power_rates wtl_power_rates_at(const struct wtl_device *device, double clock_hz)
{
    const struct wtl_power_constants *c = &device->power;
    const double rated_w = device->gpu.rated_w;
    const double voltage = wtl_voltage_at(&device->gpu, c, clock_hz) * device->per_boost_voltage;
    const double squared = voltage * voltage;

    return (struct wtl_power_rates){
        .waiting_w = device->gpu.idle_w + c->awake_share * rated_w * squared * squared,
        .busy_w =
            (c->standing_share + c->busy_share * clock_hz * device->clock_s * squared) * rated_w,
        .core_share = squared,
    };
}

double wtl_power_least_slowdown(const struct wtl_device *device)
{
    return device->gpu.clock_hz / device->clock_hz;
}

double wtl_power_held_w(const struct wtl_device *device)
{
    return wtl_mix(device->gpu.idle_w, device->power_limit_w, device->power.limit_share);
}

double wtl_power_waiting_w(const struct wtl_device *device)
{
    return wtl_min(wtl_power_rates_at(device, device->clock_hz).waiting_w, device->power_limit_w);
}

static double work_j(const struct wtl_power_rates *rates, const struct wtl_cost *cost,
                     double busy_s)
{
    return (rates->waiting_w + rates->busy_w) * busy_s + rates->core_share * cost->core_j +
           cost->memory_j;
}

double wtl_power_part_j(const struct wtl_device *device, const struct wtl_cost *part,
                        const struct wtl_settled *settled)
{
    const struct wtl_power_rates rates = wtl_power_rates_at(device, settled->clock_hz);

    return work_j(&rates, part, wtl_cost_time_s(part, settled->slowdown));
}

/* Work that repeats, as wtl_power_settle() is given it. */
struct load {
    const struct wtl_device *device;
    const struct wtl_cost *cost;
    double wait_s, min_period_s;
};

static void run_at(const struct load *load, double slowdown, struct wtl_settled *state)
{
    const double clock_hz = load->device->gpu.clock_hz / slowdown;
    const struct wtl_power_rates rates = wtl_power_rates_at(load->device, clock_hz);
    const double busy_s = slowdown > 1 ? wtl_cost_time_s(load->cost, slowdown) : load->cost->time_s;
    const double time_s = wtl_max(busy_s + load->wait_s, load->min_period_s);
    const double energy_j =
        work_j(&rates, load->cost, busy_s) + rates.waiting_w * (time_s - busy_s);

    *state = (struct wtl_settled){
        .slowdown = slowdown,
        .clock_hz = clock_hz,
        .busy_s = busy_s,
        .time_s = time_s,
        .power_w = time_s > 0 ? energy_j / time_s : rates.waiting_w,
        .energy_j = energy_j,
    };
}

/* Even the lowest clock draws too much, so the GPU must also pause, at idle power. */
static void pause_to(const struct wtl_device *device, double target_w, struct wtl_settled *state)
{
    const double idle_w = device->gpu.idle_w;
    const double time_s = state->time_s * (state->power_w - idle_w) / (target_w - idle_w);

    state->busy_s += time_s - state->time_s;
    state->time_s = time_s;
    state->power_w = target_w;
    state->energy_j = target_w * time_s;
}

/* Finds the clock at which the load draws target_w, by regula falsi (Anderson and Bjorck's form)
 * on 1 - target / power, which is nearly linear in the clock. On entry `state` is at the highest
 * clock allowed, and draws more. */
static void throttle_to(const struct load *load, double target_w, struct wtl_settled *state)
{
    const int most_rounds = 40;
    const double tolerance = 1e-9; /* far below the steps of a fit's finite differences */
    double kept = 1 / state->slowdown, kept_excess = 1 - target_w / state->power_w;
    double last = wtl_min(1 / most_slowdown, kept);

    run_at(load, 1 / last, state);
    if (state->power_w >= target_w) {
        pause_to(load->device, target_w, state);
        return;
    }

    double last_excess = 1 - target_w / state->power_w;

    for (int round = 0; round < most_rounds && fabs(last_excess) > tolerance; round++) {
        const double next = last - last_excess * (last - kept) / (last_excess - kept_excess);

        run_at(load, 1 / next, state);

        const double excess = 1 - target_w / state->power_w;

        if ((excess > 0) != (last_excess > 0)) {
            kept = last;
            kept_excess = last_excess;
        } else {
            kept_excess *= wtl_or(1 - excess / last_excess, 0.5);
        }
        last = next;
        last_excess = excess;
    }
}

void wtl_power_settle(const struct wtl_device *device, const struct wtl_cost *cost, double wait_s,
                      double min_period_s, struct wtl_settled *settled)
{
    const struct load load = {device, cost, wait_s, min_period_s};
    const double target_w = wtl_power_held_w(device);

    run_at(&load, wtl_power_least_slowdown(device), settled);
    if (settled->power_w > target_w) {
        throttle_to(&load, target_w, settled);
        settled->throttled = true;
    }
}

void wtl_power_burst(const struct wtl_device *device, const struct wtl_cost *cost, double wait_s,
                     struct wtl_settled *settled)
{
    const struct load load = {device, cost, wait_s, 0};

    run_at(&load, wtl_power_least_slowdown(device), settled);
    if (cost->protected_s > cost->time_s * settled->slowdown)
        settled->clock_hz = device->gpu.clock_hz * cost->time_s / cost->protected_s;
    settled->power_w = wtl_min(settled->power_w, device->power_limit_w);
    settled->energy_j = settled->power_w * settled->time_s;
}
