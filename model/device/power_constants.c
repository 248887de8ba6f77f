#include "model/device/power_constants.h"

#include <math.h>

#include "base/approx.h"

#define REAL(member, unit) #member, WTL_REAL(struct wtl_power_constants, member, unit)
#define TOGGLING(name, operands)                                                                   \
    "toggling." name, WTL_REAL(struct wtl_power_constants, toggling[operands], WTL_FRACTION)

/* Priors for a 4 nm GPU at 1 V, with HBM and warpgroup matrix units; wtl_power_defaults() adapts
 * them. An H100 draws about 45 W for a context, 15 W more while empty kernels run, and 360 W more
 * while it streams 3 TB/s, which is 120 pJ a byte. */
/* clang-format off */
static const struct wtl_field fields[] = {
    {REAL(tensor_j_per_flop, WTL_PLAIN), .initial = 1e-12, .prior_sd = 0.5,
     .help = "joules of a 16-bit FLOP on the matrix units, fetching its operands included"},
    {REAL(narrow_energy, WTL_FRACTION), .initial = 0.55, .prior_sd = 0.4,
     .help = "share of that energy left each time that the operands halve in width"},
    {REAL(padding_energy, WTL_FRACTION), .initial = 0.6, .prior_sd = 0.7,
     .help = "share of that energy that a FLOP on an empty row of a tile takes"},
    {REAL(vector_j_per_flop, WTL_PLAIN), .initial = 6e-12, .prior_sd = 0.7,
     .help = "joules of a FLOP on the vector units"},
    /* Marlin's dequant.h masks, subtracts and scales two weights at a time. Its time is mostly stalls. */
    {REAL(widening_flops, WTL_PLAIN), .initial = 4, .prior_sd = 0.5,
     .help = "vector FLOPs that take as much energy as widening one weight"},
    {REAL(dram_j_per_byte, WTL_PLAIN), .initial = 90e-12, .prior_sd = 0.5,
     .help = "joules of a byte between device memory and L2"},
    {REAL(l2_j_per_byte, WTL_PLAIN), .initial = 30e-12, .prior_sd = 0.7,
     .help = "joules of a byte between L2 and an SM"},
    {REAL(link_j_per_byte, WTL_PLAIN), .initial = 80e-12, .prior_sd = 0.7,
     .help = "joules of a byte sent to another GPU"},
    {REAL(quantised_energy, WTL_PLAIN), .initial = 1.15, .prior_sd = 0.2,
     .help = "joules of a byte of quantised operands, all of whose bits vary, over a 16-bit float's"},

    {TOGGLING("narrow", WTL_OPERANDS_NARROW), .initial = 0.6, .prior_sd = 0.7,
     .help = "bits that change among operands of one sign and exponent, over normal ones"},
    {TOGGLING("half_zero", WTL_OPERANDS_HALF_ZERO), .initial = 0.6, .prior_sd = 0.7,
     .help = "the same where half of the operands are zero"},
    {TOGGLING("sparse", WTL_OPERANDS_SPARSE), .initial = 0.2, .prior_sd = 0.7,
     .help = "the same where nine in ten are"},
    {REAL(still_core_energy, WTL_FRACTION), .initial = 0.3, .prior_sd = 0.7,
     .help = "share of the core's energy for some work that is left when no bit changes"},
    {REAL(still_memory_energy, WTL_FRACTION), .initial = 0.6, .prior_sd = 0.7,
     .help = "the same for device memory and links"},

    {REAL(awake_share, WTL_FRACTION), .initial = 0.06, .prior_sd = 0.5,
     .help = "share of the rated power that holding a context adds to the idle power, at boost"},
    {REAL(busy_share, WTL_FRACTION), .initial = 0.02, .prior_sd = 1.0,
     .help = "share of the rated power that running any kernel adds, at the boost clock"},
    {REAL(standing_share, WTL_FRACTION), .initial = 0.02, .prior_sd = 1.0,
     .help = "share of the rated power that running any kernel adds, whatever the clock"},
    {REAL(spin_share, WTL_FRACTION), .initial = 0.06, .prior_sd = 0.7,
     .help = "share of the rated power that a kernel adds while it polls for another GPU"},
    {REAL(limit_share, WTL_FRACTION), .initial = 0.98, .prior_sd = 0.7,
     .help = "share of the way from idle to the limit that the controller holds on average"},

    {REAL(voltage_floor, WTL_FRACTION), .initial = 0.7, .prior_sd = 0.3,
     .help = "core voltage up to the knee, over that at the top of the curve"},
    {REAL(knee_clock, WTL_FRACTION), .initial = 0.55, .prior_sd = 0.3,
     .help = "clock at the knee, over that at the top of the curve"},
    {REAL(voltage_knee, WTL_FRACTION), .initial = 0.3, .prior_sd = 1.0,
     .help = "share of the rise in voltage that only the highest clocks need"},
    {REAL(stream_clock, WTL_PLAIN), .initial = 0.5, .prior_sd = 0.3,
     .help = "share of the boost clock at which the die carries bytes only as fast as memory"},
};
/* clang-format on */

const struct wtl_field_table wtl_power_table = {"power", fields, WTL_LENGTH(fields)};

static const double reference_process_nm = 4;
/* The SMs of a die as large as can be made. Bytes travel less far on a smaller one. */
static const double reference_sms = 132;
/* Of the prior for a byte of DRAM, HBM itself takes about 4 pJ a bit, and the rest is spent on the
 * die. GDDR6 takes about 7.5 pJ a bit; unified memory is LPDDR, as frugal as HBM. */
static const double hbm_j_per_byte = 32e-12, gddr_j_per_byte = 60e-12;
/* L2 and the crossbar carry about this much from memory to each SM in a clock. But their slices
 * come with the memory's channels, so the share of the boost clock that a stream needs varies less
 * than the bandwidth for each SM does. */
static const double stream_bytes_per_sm_clock = 22;
static const double least_hbm_stream_clock = 0.6, least_stream_clock = 0.4,
                    most_stream_clock = 0.75;

/* An SM that multiplies spends as much on each cycle (issue, registers, its clock) as on this many
 * FLOPs. So a FLOP costs twice as much on a GeForce card, which does 512 in a cycle, as on Hopper,
 * which does 4,096; and three times as much without matrix units. */
static const double cycle_energy_flops = 550, reference_flops_per_sm_clock = 4096;
/* Sums that stay in tensor memory, and weights that a pair of SMs shares, travel less. */
static const double tensor_memory_energy = 0.75;

/* With u going from 0 at the knee to 1 at the top, the rise is a blend of u and u^3. */
double wtl_voltage_at(const struct wtl_gpu *gpu, const struct wtl_power_constants *constants,
                      double clock_hz)
{
    const double knee_hz = constants->knee_clock * gpu->voltage.top_hz;
    const double u =
        clock_hz > knee_hz ? (clock_hz - knee_hz) / (gpu->voltage.top_hz - knee_hz) : 0;

    return wtl_mix(constants->voltage_floor, 1, wtl_mix(u, u * u * u, constants->voltage_knee));
}

static double tensor_energy(const struct wtl_gpu *gpu)
{
    const double flops_per_sm_clock = gpu->fp16_flops / (gpu->sms * gpu->tensor_clock_hz);

    return (1 + cycle_energy_flops / flops_per_sm_clock) /
           (1 + cycle_energy_flops / reference_flops_per_sm_clock) *
           (gpu->mma == WTL_MMA_TENSOR_MEMORY ? tensor_memory_energy : 1);
}

static double memory_chip_j_per_byte(const struct wtl_gpu *gpu)
{
    if (!gpu->power_covers_memory)
        return 0;
    return gpu->hbm || gpu->unified_memory ? hbm_j_per_byte : gddr_j_per_byte;
}

/* A chip of no known architecture has only its rating to show what its arithmetic costs. Its maker
 * sized that for the peak, so its prices are at most those at which the peak takes as much of the
 * rating as an H100's does (989 TFLOP/s in 700 W). */
static double rated_energy(const struct wtl_gpu *gpu)
{
    const double reference_j_per_flop = 700 / 989e12;

    if (gpu->known_architecture)
        return 1;
    return wtl_min(gpu->rated_w / gpu->fp16_flops / reference_j_per_flop, 1);
}

void wtl_power_defaults(const struct wtl_gpu *gpu, struct wtl_power_constants *constants)
{
    wtl_fields_reset(&wtl_power_table, constants);
    constants->toggling[WTL_OPERANDS_NORMAL] = 1;
    constants->toggling[WTL_OPERANDS_ZERO] = 0;
    constants->voltage_floor = gpu->voltage.floor_v / gpu->voltage.top_v;
    constants->knee_clock = gpu->voltage.knee_hz / gpu->voltage.top_hz;
    constants->stream_clock =
        wtl_clamp(gpu->memory_bytes_per_s / (stream_bytes_per_sm_clock * gpu->sms * gpu->clock_hz),
                  gpu->hbm ? least_hbm_stream_clock : least_stream_clock, most_stream_clock);

    /* Energy is capacitance times the voltage squared, and wires shrink far less than node names
     * do. */
    const double boost_v = gpu->voltage.top_v * wtl_voltage_at(gpu, constants, gpu->clock_hz);
    const double gates =
        sqrt(gpu->process_nm / reference_process_nm) * boost_v * boost_v * rated_energy(gpu);
    const double wires = gates * sqrt(wtl_min(gpu->sms / reference_sms, 1));

    constants->tensor_j_per_flop *= gates * tensor_energy(gpu);
    constants->vector_j_per_flop *= gates;
    constants->l2_j_per_byte *= wires;
    constants->dram_j_per_byte =
        (constants->dram_j_per_byte - hbm_j_per_byte) * wires + memory_chip_j_per_byte(gpu);
}
