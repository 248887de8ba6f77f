/* Kernels that stream through memory: row-wise ones, and any other by its totals.
 *
 *     memory  = bytes read and written / bandwidth
 *     compute = the vector and exponential units' work; for a row that is summed, the rounds of
 *               resident thread blocks x the time that one waits for its loads
 *     fixed   = a launch, a trip to memory, and each sum across a thread block
 *
 * The blocks are those of PyTorch's kernels. A norm's weights are too few to count. */
#include "model/kernels/pipes.h"

/* Half of the rows in flight are gone from L2 when they take this share of it. */
static const double L2_REACH = 0.5;
/* Small products, such as a chunked scan's, reach about a third of the tensor rate. */
static const double SMALL_PRODUCT_EFFICIENCY = 0.35;

/* Rows that an SM has in hand, as PyTorch launches them: a block of 128 threads for a norm and of
 * 1,024 for a softmax, but one warp for a softmax that fits in its registers. */
static const double RESIDENT_ROWS[WTL_REDUCER_COUNT] = {16, 16, 16, 1, 2};
static const double WARP_ROW_BYTES = 4096;
static const double REGISTER_ROW_ELEMENTS = 9 * 1024;

enum size_feature { TOKENS, HIDDEN, BYTES_PER_SM, L2_LOAD, WAVES, ROW_BYTES, RESIDENT_L2_LOAD };
/* Before these comes a flag for each kind of operator. */
enum plain_feature {
    WIDE_ELEMENTS = WTL_OP_COPY - WTL_OP_RMSNORM + 1,
    RESIDUAL,
    MISALIGNED,
    FP16,
    BY_WARP,
    LONG_ROW,
    HBM
};

/* For each element of the output. */
struct recipe {
    double moved, backward_moved; /* elements read and written */
    double flops, exps;
    double sums; /* across the row, one after the other */
};

static struct recipe recipe_of(enum wtl_op_kind kind)
{
    switch (kind) {
    case WTL_OP_RMSNORM:
        return (struct recipe){.moved = 2, .backward_moved = 3, .flops = 8, .sums = 1};
    case WTL_OP_LAYERNORM:
        return (struct recipe){.moved = 2, .backward_moved = 3, .flops = 14, .sums = 2};
    case WTL_OP_SOFTMAX:
        return (struct recipe){.moved = 2, .backward_moved = 3, .flops = 12, .exps = 1, .sums = 2};
    case WTL_OP_SILU_MUL: /* the exponential unit also divides */
        return (struct recipe){.moved = 3, .backward_moved = 5, .flops = 10, .exps = 2};
    case WTL_OP_ADD:
        return (struct recipe){.moved = 3, .backward_moved = 3, .flops = 4};
    default:
        return (struct recipe){.moved = 2, .backward_moved = 2};
    }
}

/* The time of a load, over that of one from memory. */
static double load_latency(const struct wtl_rows_constants *constants, double bytes)
{
    const double size = bytes / constants->small_bytes, cube = size * size * size;

    return wtl_mix(1, constants->hit_latency, 1 / (1 + cube));
}

static enum wtl_reducer reducer_of(const struct wtl_op *op, double element_bytes)
{
    if (op->kind != WTL_OP_SOFTMAX)
        return op->kind == WTL_OP_RMSNORM ? WTL_REDUCER_RMSNORM : WTL_REDUCER_LAYERNORM;
    if (op->rows.hidden * element_bytes <= WARP_ROW_BYTES)
        return WTL_REDUCER_WARP_SOFTMAX;
    return op->rows.hidden <= REGISTER_ROW_ELEMENTS ? WTL_REDUCER_REGISTER_SOFTMAX
                                                    : WTL_REDUCER_LONG_SOFTMAX;
}

/* A thread block takes a row, sums it, and goes over it again. It waits for each load in turn, so
 * a round of resident blocks takes a time set by the row's length. The second pass finds the row in
 * L2 only if the other resident rows have not pushed it out. */
static void add_row_passes(const struct wtl_device *device,
                           const struct wtl_rows_constants *constants, const struct wtl_op *op,
                           double element_bytes, double latency, struct wtl_demand *demand)
{
    const struct wtl_rows *rows = &op->rows;
    const enum wtl_reducer reducer = reducer_of(op, element_bytes);
    const struct wtl_reducer_constants *own = &constants->reducers[reducer];
    const bool in_registers =
        reducer == WTL_REDUCER_WARP_SOFTMAX || reducer == WTL_REDUCER_REGISTER_SOFTMAX;
    const double resident = RESIDENT_ROWS[reducer];
    const double width = reducer == WTL_REDUCER_WARP_SOFTMAX
                             ? wtl_doubled_to(rows->hidden, 32, WARP_ROW_BYTES)
                             : rows->hidden;
    const double round_clocks =
        width * own->element_clocks * (op->kind == WTL_OP_SOFTMAX ? 1 : latency);
    const double clocks =
        wtl_norm4(demand->waves / resident, 1) * round_clocks + demand->waves * own->row_clocks;
    const double in_flight = wtl_min(rows->tokens, resident * device->gpu.sms) * rows->hidden *
                             element_bytes / device->gpu.l2_bytes;
    const double evicted = in_registers ? 0 : in_flight / (in_flight + L2_REACH);

    demand->terms.compute_s = wtl_norm2(demand->terms.compute_s, clocks * device->clock_s);
    demand->terms.memory_s *= (1 + constants->reread * evicted) / own->efficiency;
    demand->terms.serial = constants->serial;
    demand->terms.waiting = true;
}

static void describe(const struct wtl_device *device, const struct wtl_op *op, double bytes,
                     double element_bytes, struct wtl_demand *demand)
{
    const struct wtl_rows *rows = &op->rows;
    const int64_t hidden = rows->hidden < 0x1p52 ? (int64_t)rows->hidden : 0;
    float *sizes = demand->sizes, *plain = demand->plain;

    sizes[TOKENS] = (float)rows->tokens;
    sizes[HIDDEN] = (float)rows->hidden;
    sizes[BYTES_PER_SM] = (float)(bytes * device->per_sm * 0x1p-10);
    sizes[L2_LOAD] = (float)(4 * bytes / device->gpu.l2_bytes);
    sizes[WAVES] = (float)wtl_min(demand->waves, 512);
    sizes[ROW_BYTES] = (float)(rows->hidden * element_bytes * 0x1p-13);
    sizes[RESIDENT_L2_LOAD] =
        (float)(rows->hidden * element_bytes * device->gpu.sms * 8 / device->gpu.l2_bytes);

    plain[op->kind - WTL_OP_RMSNORM] = 1;
    plain[WIDE_ELEMENTS] = element_bytes > 2;
    plain[RESIDUAL] = rows->residual;
    plain[MISALIGNED] = hidden % 4 != 0;

    plain[FP16] = wtl_measured_in_fp16(op);
    plain[BY_WARP] = reducer_of(op, element_bytes) == WTL_REDUCER_WARP_SOFTMAX;
    plain[LONG_ROW] = reducer_of(op, element_bytes) == WTL_REDUCER_LONG_SOFTMAX;
    plain[HBM] = device->gpu.hbm != 0;
}

static enum wtl_regime regime_of(enum wtl_op_kind kind)
{
    if (kind == WTL_OP_SOFTMAX)
        return WTL_REGIME_SOFTMAX;
    return recipe_of(kind).sums > 0 ? WTL_REGIME_NORM : WTL_REGIME_ROWS;
}

static void rows_demand(const struct wtl_device *device, const struct wtl_op *op,
                        const struct wtl_tile *tile, struct wtl_demand *demand)
{
    const struct wtl_rows_constants *constants =
        wtl_demand_begin(device, op, regime_of(op->kind), &wtl_rows_table, demand);
    const struct wtl_rows *rows = &op->rows;
    const struct recipe recipe = recipe_of(op->kind);
    const double element_bytes = wtl_dtype_bytes(wtl_precision_stream(&op->precision));
    const double moved =
        (rows->backward ? recipe.backward_moved : recipe.moved) + (rows->residual ? 2 : 0);
    const double row_bytes = rows->hidden * moved * element_bytes, bytes = rows->tokens * row_bytes;
    const double flops = rows->hidden * recipe.flops * (rows->backward ? 2 : 1);
    const double clock_s = device->clock_s, waves = rows->tokens * device->per_sm;
    /* A row that is summed stays on one SM; other kernels spread even a single row. */
    const double busiest = recipe.sums > 0 ? wtl_max(waves, 1) : waves;
    const double latency = load_latency(constants, bytes);
    double *pipe_s = demand->pipe_s;

    (void)tile;
    demand->launches = demand->splits = 1;
    demand->waves = waves;
    pipe_s[WTL_PIPE_FMA] = busiest * flops * device->sm_s_per_vector_flop;
    pipe_s[WTL_PIPE_EXP] =
        busiest * rows->hidden * recipe.exps * clock_s / device->gpu.exp_per_sm_clock;
    pipe_s[WTL_PIPE_L2] = busiest * row_bytes * clock_s / device->chip.feed_bytes_per_clock;
    demand->terms.compute_s =
        wtl_norm2(pipe_s[WTL_PIPE_FMA] + pipe_s[WTL_PIPE_EXP], pipe_s[WTL_PIPE_L2]);
    demand->terms.fixed_s =
        device->chip.launch_s + constants->fill_s * latency + recipe.sums * constants->reduce_s;
    wtl_demand_move(device, bytes, op->warm_l2 ? 1 : 0, recipe.sums > 0 ? 1 : constants->efficiency,
                    demand);
    if (recipe.sums > 0)
        add_row_passes(device, constants, op, element_bytes, latency, demand);
    demand->activity.vector_flops = rows->tokens * flops;
    demand->activity.l2_bytes = bytes;
    describe(device, op, bytes, element_bytes, demand);
}

static void stream_demand(const struct wtl_device *device, const struct wtl_op *op,
                          const struct wtl_tile *tile, struct wtl_demand *demand)
{
    const struct wtl_rows_constants *constants =
        wtl_demand_begin(device, op, WTL_REGIME_ROWS, &wtl_rows_table, demand);
    const struct wtl_stream *stream = &op->stream;
    double *pipe_s = demand->pipe_s;

    (void)tile;
    demand->flops = stream->tensor_flops;
    demand->launches = wtl_or(stream->launches, 1);
    demand->splits = 1;
    if (stream->tensor_flops > 0) {
        const enum wtl_dtype dtype = wtl_precision_stream(&op->precision);
        const struct wtl_math math = wtl_math_of(device, &(struct wtl_precision){dtype, dtype, 32});

        pipe_s[WTL_PIPE_TENSOR] = stream->tensor_flops * math.sm_s_per_flop * device->per_sm;
        demand->terms.compute_floor_s = stream->tensor_flops / math.peak_flops_per_s;
        wtl_demand_multiply(&math, stream->tensor_flops, demand);
    }
    pipe_s[WTL_PIPE_FMA] = stream->flops / device->gpu.fp32_flops;
    pipe_s[WTL_PIPE_L2] = stream->bytes / (device->gpu.sms * device->gpu.clock_hz *
                                           device->chip.feed_bytes_per_clock);
    demand->terms.compute_s =
        wtl_norm2(pipe_s[WTL_PIPE_TENSOR] / SMALL_PRODUCT_EFFICIENCY + pipe_s[WTL_PIPE_FMA],
                  pipe_s[WTL_PIPE_L2]);
    demand->terms.fixed_s = demand->launches * (device->chip.launch_s + constants->fill_s);
    wtl_demand_move(device, stream->bytes, op->warm_l2 ? 1 : 0,
                    stream->only_reads ? 1 : constants->efficiency, demand);
    demand->activity.vector_flops += stream->flops;
    demand->activity.l2_bytes = stream->bytes;
}

static bool has_rows(const struct wtl_op *op)
{
    return op->rows.tokens > 0 && op->rows.hidden > 0;
}

static bool streams(const struct wtl_op *op)
{
    return op->stream.bytes + op->stream.flops + op->stream.tensor_flops > 0;
}

static double stream_flops(const struct wtl_op *op)
{
    return op->stream.tensor_flops;
}

const struct wtl_operator_model wtl_rows_model = {has_rows, NULL, rows_demand};
const struct wtl_operator_model wtl_stream_model = {streams, stream_flops, stream_demand};
