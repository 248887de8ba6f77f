/* The fitted constants of power. Their values in power_constants.c are priors. */
#ifndef WTL_MODEL_DEVICE_POWER_CONSTANTS_H
#define WTL_MODEL_DEVICE_POWER_CONSTANTS_H

#include "base/field.h"
#include "hw/gpu.h"
#include "model/op/op.h"

/* Energies are at the boost clock's voltage, and shares are of the rated power. The table in
 * power_constants.c says what each is, and model/power/power.c has the equations. */
struct wtl_power_constants {
    double tensor_j_per_flop;
    double narrow_energy;
    double padding_energy;
    double vector_j_per_flop;
    double widening_flops;
    double dram_j_per_byte;
    double l2_j_per_byte;
    double link_j_per_byte;
    double quantised_energy;

    double toggling[WTL_OPERANDS_COUNT];
    double still_core_energy;
    double still_memory_energy;

    double awake_share;
    double busy_share;
    double standing_share;
    double spin_share;
    double limit_share;

    double voltage_floor;
    double knee_clock;
    double voltage_knee;
    double stream_clock;
};

extern const struct wtl_field_table wtl_power_table;

/* The constants that the datasheet suggests. A calibration then scales them. */
void wtl_power_defaults(const struct wtl_gpu *gpu, struct wtl_power_constants *constants);

/* The core's voltage at a clock, over that at the top of the GPU's curve. */
double wtl_voltage_at(const struct wtl_gpu *gpu, const struct wtl_power_constants *constants,
                      double clock_hz);

#endif
