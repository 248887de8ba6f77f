/* A tiled product, on its busiest SM:
 *
 *     time = blocks of that SM x (overlap(multiply + widen, feed) + store)
 *
 * as in CUTLASS's "Efficient GEMM in CUDA". Bank conflicts and the tiles' order are left out. */
#include "model/kernels/product.h"

/* The smallest and largest tiles that are worth a thread block. */
static const double LEAST_AREA = 64 * 64;
static const double MOST_AREA = 256 * 128;

static double loop_efficiency(const struct wtl_gemm_constants *constants,
                              const struct wtl_math *math)
{
    if (math->vector)
        return constants->vector_efficiency;
    return math->scaled ? constants->scaled_efficiency : constants->efficiency;
}

static double feed_s_per_byte(const struct wtl_device *device,
                              const struct wtl_gemm_constants *constants)
{
    /* With tensor memory, a pair of SMs also multiplies as one, and each loads half the weights. */
    const enum wtl_mma mma = device->gpu.mma;
    const double sharing = (mma >= WTL_MMA_WARPGROUP ? constants->multicast : 1) *
                           (mma == WTL_MMA_TENSOR_MEMORY ? 1.5 : 1);

    return 1 / (device->chip.feed_bytes_per_clock * sharing * device->gpu.clock_hz);
}

/* With a tile cut to measure, every SM gets an equal share of the output, as square as the rows
 * allow, and there is no padding. A small output is split along its depth instead. Its blocks then
 * take depth / splits steps and their sum takes splits, which is least at the root of the depth. */
struct wtl_even wtl_product_even(const struct wtl_device *device,
                                 const struct wtl_gemm_constants *constants,
                                 const struct wtl_math *math, double batch, double rows,
                                 double columns, double depth)
{
    const double padded_rows = wtl_norm2(rows, constants->least_rows);
    const double outputs = batch * padded_rows * columns * device->per_sm;
    const double area =
        wtl_min(wtl_norm2(outputs, LEAST_AREA), wtl_min(MOST_AREA, padded_rows * columns));
    const double tile_m = wtl_min(padded_rows, sqrt(area)), steps = depth * outputs;
    const double weights = steps / tile_m, inputs = steps * tile_m / area; /* that an SM loads */
    const double widen_flops = math->widened ? weights * constants->dequantize_flops : 0;
    const double fed_bytes = inputs * math->input_bytes + weights * math->weight_bytes;
    const double stored_bytes = outputs * math->output_bytes;

    const double multiply_s = 2 * steps * math->sm_s_per_flop / loop_efficiency(constants, math);
    const double loop_s =
        wtl_norm4(wtl_norm2(multiply_s, widen_flops * device->sm_s_per_vector_flop),
                  fed_bytes * feed_s_per_byte(device, constants));
    const double store_s = stored_bytes * device->clock_s / constants->even_store_bytes_per_clock;
    const double chain_s =
        (constants->chain_clocks * sqrt(depth * math->bits / 16) +
         (math->scaled ? constants->unsplit_clocks * depth * math->bits / 8 : 0)) *
        device->clock_s;

    return (struct wtl_even){
        .time_s = wtl_norm2(loop_s + store_s, chain_s),
        .l2_bytes = (fed_bytes + stored_bytes) * device->gpu.sms,
        .widened_weights = math->widened ? weights * device->gpu.sms : 0,
    };
}

/* A thread block multiplies a tile_m x depth strip of the input by a depth x tile_n strip of the
 * weights, and then writes its tile. For each unit of depth it needs
 *
 *     2 tile_m tile_n FLOPs, and tile_m + tile_n elements from L2 through shared memory,
 *
 * which overlap. So small tiles starve the tensor units, and large ones leave SMs without work. */
double wtl_demand_product(const struct wtl_device *device,
                          const struct wtl_gemm_constants *constants, const struct wtl_math *math,
                          const struct wtl_product *product, double feed, struct wtl_demand *demand)
{
    const double clock_s = device->clock_s, area = product->tile_m * product->tile_n;
    const double blocks = product->tiles * product->splits, waves = blocks * device->per_sm;
    const double busiest = wtl_busiest(waves, constants->wave_hardness);
    const double step = wtl_or(product->step, wtl_math_step(math->bits));
    const double depth = wtl_max(product->depth / product->splits, step / 2);
    const double strip_bytes =
        depth * (product->tile_m * math->input_bytes + product->tile_n * math->weight_bytes);
    const double widen_flops =
        math->widened ? depth * product->tile_n * constants->dequantize_flops : 0;

    const double multiply_s = 2 * area * depth * math->sm_s_per_flop;
    const double widen_s = widen_flops * device->sm_s_per_vector_flop;
    const double feed_s = strip_bytes * feed_s_per_byte(device, constants) / feed;
    const double store_s = area * math->output_bytes * clock_s / constants->store_bytes_per_clock;
    const double loop_s =
        wtl_norm4(wtl_norm2(multiply_s / loop_efficiency(constants, math), widen_s), feed_s);

    demand->terms.compute_s += busiest * (loop_s + store_s);
    demand->pipe_s[math->vector ? WTL_PIPE_FMA : WTL_PIPE_TENSOR] += busiest * multiply_s;
    demand->pipe_s[WTL_PIPE_FMA] += busiest * widen_s;
    demand->pipe_s[WTL_PIPE_SHARED] += wtl_shared_s(device, busiest * strip_bytes);
    demand->pipe_s[WTL_PIPE_L2] += busiest * feed_s;

    /* Padding multiplies zeros, which takes time but little energy. */
    wtl_demand_multiply(math, 2 * product->tiles * area * product->useful * product->depth, demand);
    demand->activity.widened_weights += widen_flops > 0 ? blocks * depth * product->tile_n : 0;
    demand->activity.l2_bytes +=
        blocks * (strip_bytes + area * product->useful * math->output_bytes);
    demand->tile = (struct wtl_tile){product->tile_m, product->tile_n, step};
    return waves;
}

void wtl_product_features(const struct wtl_device *device, const struct wtl_math *math,
                          const struct wtl_op *op, struct wtl_demand *demand)
{
    const struct wtl_precision *precision = &op->precision;
    float *plain = demand->plain;

    plain[WTL_FEATURE_FP16_OR_FP4] = !math->vector && (math->bits <= 4 || wtl_measured_in_fp16(op));
    plain[WTL_FEATURE_INTEGER] =
        precision->dtype == WTL_INT8 || precision->dtype == WTL_INT4 || math->vector;
    plain[WTL_FEATURE_WIDENED] = math->widened || (!math->vector && math->bits > 16);
    plain[WTL_FEATURE_WARPGROUP] = device->gpu.mma >= WTL_MMA_WARPGROUP;
    plain[WTL_FEATURE_TENSOR_MEMORY] = device->gpu.mma >= WTL_MMA_TENSOR_MEMORY;
}
