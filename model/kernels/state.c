/* The kernels of recurrent mixers: a short causal convolution, and the scan over a state S of
 * value_dim x key_dim for each head.
 *
 * Token by token, a head's state is read once and written after each token, since a draft may be
 * rejected at any of them:
 *
 *     memory  = (1 + tokens) x S + queries, keys, values and outputs
 *     compute = an SM's elements of S x tokens x the clocks of each
 *
 * A prompt goes in chunks (Yang et al., arXiv:2412.06464; Dao and Gu, arXiv:2405.21060). The work
 * within chunks is parallel. Passing S from one chunk to the next is not, so few long sequences
 * leave most SMs idle:
 *
 *     compute = rounds of heads x (a start + chunks x a pass) + an SM's chunks x the work within
 * one
 *
 * A fused kernel does all of it in the pass. Others write each chunk's S and intermediate tensors
 * to memory, and read them again. The clocks are the delta rule's forward ones: other scans, and
 * the backward passes, take a fitted multiple of them for each FLOP. */
#include "model/kernels/pipes.h"

/* A backward pass runs the forward one again, and then two products for each of its own. */
static const double BACKWARD_WORK = 3;
/* Kernels of an unfused scan: sums of decays, scores, their inverse, states and outputs. */
static const double CHUNKED_LAUNCHES = 5;
/* Beyond so many tokens, a thread's loop is unrolled or becomes a parallel scan. */
static const double CHAINED_TOKENS = 8;
/* Clocks are stated for a head of the delta rule with 128 x 128 of state, and a chunk of 64. */
static const double USUAL_STATE = 128 * 128;
static const double USUAL_CHUNK_FLOPS = 64 * (4 * 64 * 256 + 6 * 128 * 128);

struct constants {
    double fill_s;
    double efficiency;
    double serial;
    double l2_reach;
    double element_clocks;
    double token_clocks;
    double sequence_clocks;
    double start_clocks;
    double pass_clocks;
    double chunk_clocks;
    double first_chunk_clocks;
    double resident;
    double round_hardness;
    double passes;
    double backward_work, scan_work, scan_backward_work;
};

#define FIELD(name, member, unit, value, sd)                                                       \
    name, WTL_REAL(struct constants, member, unit), .initial = (value), .prior_sd = (sd)
/* clang-format off */
#define COMMON(group, fill) \
    {FIELD(group ".fill_time", fill_s, WTL_SECONDS, fill, 0.8), \
     .help = "to fill and drain the pipelines"}, \
    {FIELD(group ".efficiency", efficiency, WTL_FRACTION, 0.9, 1.2), \
     .help = "bandwidth over that of a plain stream"}, \
    {FIELD(group ".serial", serial, WTL_FRACTION, 0.1, 1.0), \
     .help = "how far compute and memory fail to overlap"}, \
    {FIELD(group ".l2_reach", l2_reach, WTL_PLAIN, 1.5, 0.6), \
     .help = "the share of L2 at which half of warm operands still hit"}

static const struct wtl_field conv_step_fields[] = {
    COMMON("conv_step", 1e-6),
    {FIELD("conv_step.element_clocks", element_clocks, WTL_PLAIN, 0.5, 1.0),
     .help = "that an SM spends on one channel of one token"},
};

static const struct wtl_field conv_fields[] = {
    COMMON("conv", 1.2e-6),
    {FIELD("conv.element_clocks", element_clocks, WTL_PLAIN, 0.3, 1.0),
     .help = "that an SM spends on one channel of one token"},
    {FIELD("conv.token_clocks", token_clocks, WTL_PLAIN, 400, 0.8),
     .help = "that a thread waits for each of its tokens"},
    {FIELD("conv.sequence_clocks", sequence_clocks, WTL_PLAIN, 1, 3.0),
     .help = "to start on one channel of a sequence"},
};

static const struct wtl_field step_fields[] = {
    COMMON("state_step", 2.5e-6),
    {FIELD("state_step.element_clocks", element_clocks, WTL_PLAIN, 0.3, 1.0),
     .help = "that an SM spends on one element of the state, for each token"},
    {FIELD("state_step.token_clocks", token_clocks, WTL_PLAIN, 1000, 0.3),
     .help = "that a thread waits for each of its tokens"},
};

static const struct wtl_field chunk_fields[] = {
    COMMON("state_chunks", 10e-6),
    {FIELD("state_chunks.start_clocks", start_clocks, WTL_PLAIN, 12000, 1.2),
     .help = "to load a head's first state and store its last"},
    {FIELD("state_chunks.pass_clocks", pass_clocks, WTL_PLAIN, 4000, 1.0),
     .help = "to take a head's state through one chunk"},
    {FIELD("state_chunks.chunk_clocks", chunk_clocks, WTL_PLAIN, 20000, 1.2),
     .help = "of an SM, for the work within one chunk of one head"},
    {FIELD("state_chunks.first_chunk_clocks", first_chunk_clocks, WTL_PLAIN, 20000, 1.2),
     .help = "least time of that work on a full chunk"},
    {FIELD("state_chunks.resident", resident, WTL_PLAIN, 0.7, 1.0),
     .help = "heads whose states one SM passes along at once"},
    {FIELD("state_chunks.round_hardness", round_hardness, WTL_FRACTION, 0.7, 1.5),
     .help = "how much of the last round's idle time is lost"},
    {FIELD("state_chunks.passes", passes, WTL_PLAIN, 3, 0.6),
     .help = "how often unfused kernels move each token's operands"},
    {FIELD("state_chunks.backward_work", backward_work, WTL_PLAIN, 3, 0.3),
     .help = "clocks of the delta rule's backward pass, over its forward one's"},
    {FIELD("state_chunks.scan_work", scan_work, WTL_PLAIN, 1, 0.3),
     .help = "the same for another scan's forward pass"},
    {FIELD("state_chunks.scan_backward_work", scan_backward_work, WTL_PLAIN, 3, 0.3),
     .help = "and for its backward pass"},
};
/* clang-format on */

static const struct wtl_field_table conv_step_table = {"kernel", conv_step_fields,
                                                       WTL_LENGTH(conv_step_fields)};
static const struct wtl_field_table conv_table = {"kernel", conv_fields, WTL_LENGTH(conv_fields)};
static const struct wtl_field_table step_table = {"kernel", step_fields, WTL_LENGTH(step_fields)};
static const struct wtl_field_table chunk_table = {"kernel", chunk_fields,
                                                   WTL_LENGTH(chunk_fields)};

/* They describe an SM's work, and not the heads' widths, of which one alone was timed. */
enum size_feature { BYTES_PER_SM, UNITS_PER_SM, SHORT_LENGTH, CHUNKS, CHUNKS_PER_SM, GROUP };
enum plain_feature { WARPGROUP, TENSOR_MEMORY, NEAR_L2, L2_LOAD, NARROW_STATE };

static double element_bytes(const struct wtl_op *op)
{
    return wtl_dtype_bytes(wtl_precision_stream(&op->precision));
}

static double work_of(const struct wtl_scan *scan)
{
    return scan->backward ? BACKWARD_WORK : 1;
}

static double head_state(const struct wtl_scan *scan)
{
    return scan->key_dim * scan->value_dim;
}

/* Of one token: queries and keys, values and outputs. */
static double token_elements(const struct wtl_scan *scan)
{
    return 2 * (scan->key_heads * scan->key_dim + scan->heads * scan->value_dim);
}

/* `units` are thread blocks of a usual size. */
static void finish(const struct wtl_device *device, const struct wtl_op *op,
                   const struct constants *constants, double bytes, double units,
                   struct wtl_demand *demand)
{
    demand->launches = wtl_or(demand->launches, 1);
    demand->splits = 1;
    demand->waves = units * device->per_sm;
    demand->terms.fixed_s += device->chip.launch_s + constants->fill_s;
    demand->terms.serial = constants->serial;
    demand->terms.waiting = true;
    wtl_demand_move(device, bytes, op->warm_l2 ? constants->l2_reach : 0, constants->efficiency,
                    demand);
    demand->activity.l2_bytes += bytes;
    demand->pipe_s[WTL_PIPE_FMA] = demand->activity.vector_flops / device->gpu.fp32_flops;
    demand->terms.compute_floor_s =
        wtl_max(demand->terms.compute_floor_s, demand->pipe_s[WTL_PIPE_FMA]);

    demand->sizes[BYTES_PER_SM] = (float)wtl_min(bytes * device->per_sm * 0x1p-12, 0x1p14);
    demand->sizes[UNITS_PER_SM] = (float)wtl_min(4 * demand->waves, 1024);
    demand->plain[WARPGROUP] = device->gpu.mma >= WTL_MMA_WARPGROUP;
    demand->plain[TENSOR_MEMORY] = device->gpu.mma >= WTL_MMA_TENSOR_MEMORY;
    wtl_cache_features(&device->gpu, op, bytes, &demand->plain[NEAR_L2]);
}

static void conv_demand(const struct wtl_device *device, const struct wtl_op *op,
                        const struct wtl_tile *tile, struct wtl_demand *demand)
{
    const struct wtl_scan *scan = &op->scan;
    const bool steps = scan->chunk <= 0;
    const struct constants *constants =
        steps ? wtl_demand_begin(device, op, WTL_REGIME_CONV_STEP, &conv_step_table, demand)
              : wtl_demand_begin(device, op, WTL_REGIME_CONV, &conv_table, demand);
    const double lanes = scan->batch * scan->channels, elements = lanes * scan->q_len;
    const double kept = scan->state_bytes > 0 ? (steps ? 2 : 1) * (scan->taps - 1) : 0;
    /* The gradient reads the input too, and sums one for the weights. */
    const double moved = (scan->backward ? 3 : 2) * elements + kept * lanes;
    const double work = scan->backward ? 2 : 1;

    (void)tile;
    demand->terms.compute_s = (work * elements * constants->element_clocks +
                               (steps ? 0 : lanes * constants->sequence_clocks)) *
                              device->per_sm * device->clock_s;
    if (!steps) {
        demand->terms.fixed_s =
            wtl_min(scan->q_len, CHAINED_TOKENS) * constants->token_clocks * device->clock_s;
        demand->sizes[SHORT_LENGTH] = (float)wtl_min(scan->q_len, 2048);
    }
    demand->activity.vector_flops = work * 2 * elements * scan->taps;
    finish(device, op, constants, moved * element_bytes(op), lanes / 256, demand);
}

static void step_demand(const struct wtl_device *device, const struct wtl_op *op,
                        struct wtl_demand *demand)
{
    const struct constants *constants =
        wtl_demand_begin(device, op, WTL_REGIME_STATE_STEP, &step_table, demand);
    const struct wtl_scan *scan = &op->scan;
    const double state = scan->batch * scan->heads * head_state(scan);
    const double updates = work_of(scan) * state * scan->q_len;
    const double writes = scan->keeps_steps ? wtl_max(scan->q_len, 1) : 1;

    demand->terms.compute_s =
        updates * constants->element_clocks * device->per_sm * device->clock_s;
    demand->terms.fixed_s =
        wtl_min(scan->q_len, CHAINED_TOKENS) * constants->token_clocks * device->clock_s;
    /* A decay, an outer product and a query; the delta rule also asks what the state predicts. */
    demand->activity.vector_flops = updates * (op->kind == WTL_OP_DELTA_RULE ? 7 : 5);
    demand->plain[NARROW_STATE] = scan->state_bytes < 4;
    finish(device, op, constants,
           (1 + writes) * state * scan->state_bytes + (scan->backward ? 2 : 1) * scan->batch *
                                                          scan->q_len * token_elements(scan) *
                                                          element_bytes(op),
           state / USUAL_STATE, demand);
}

/* Within a chunk of c tokens, scores cost 2 c FLOPs a token for each element of the keys, and
 * applying them 2 c for each of the values. Updating and reading S cost 2 each for its elements.
 * The delta rule first corrects the values by what S predicts, which takes as much again, but for
 * the update. Without that correction, the heads of a group share their scores. */
static double token_flops(const struct wtl_op *op, double chunk)
{
    const struct wtl_scan *scan = &op->scan;
    const double values = scan->heads * scan->value_dim, state = scan->heads * head_state(scan);

    if (op->kind == WTL_OP_DELTA_RULE)
        return 4 * chunk * (scan->heads * scan->key_dim + values) + 6 * state;
    return 2 * chunk * (scan->key_heads * scan->key_dim + values) + 4 * state;
}

static double useful_flops(const struct wtl_op *op)
{
    const struct wtl_scan *scan = &op->scan;

    if (scan->chunk <= 0)
        return 0;
    return (scan->backward ? 2 : 1) * scan->batch * scan->q_len *
           token_flops(op, wtl_min(scan->chunk, scan->q_len));
}

static void multiply(const struct wtl_device *device, const struct wtl_op *op,
                     struct wtl_demand *demand)
{
    const enum wtl_dtype dtype = wtl_precision_stream(&op->precision);
    const struct wtl_math math = wtl_math_of(device, &(struct wtl_precision){dtype, dtype, 32});
    const double flops = useful_flops(op) * (op->scan.backward ? BACKWARD_WORK / 2 : 1);

    demand->flops = useful_flops(op);
    demand->pipe_s[WTL_PIPE_TENSOR] = flops * math.sm_s_per_flop * device->per_sm;
    demand->terms.compute_floor_s = demand->flops / math.peak_flops_per_s;
    wtl_demand_multiply(&math, flops, demand);
}

static double chunk_work(const struct wtl_op *op, const struct constants *constants)
{
    if (op->kind == WTL_OP_DELTA_RULE)
        return op->scan.backward ? constants->backward_work : 1;
    return op->scan.backward ? constants->scan_backward_work : constants->scan_work;
}

static void chunk_demand(const struct wtl_device *device, const struct wtl_op *op,
                         struct wtl_demand *demand)
{
    const struct constants *constants =
        wtl_demand_begin(device, op, WTL_REGIME_STATE_CHUNKS, &chunk_table, demand);
    const struct wtl_scan *scan = &op->scan;
    const bool fused = wtl_kernels[op->build.kernel].fuses_chunks;
    const double heads = scan->batch * scan->heads, size = head_state(scan) / USUAL_STATE;
    const double chunks = wtl_max(scan->q_len / scan->chunk, 1);
    const double filled = wtl_min(scan->q_len / scan->chunk, 1);
    const double within =
        scan->chunk * token_flops(op, scan->chunk) / scan->heads / USUAL_CHUNK_FLOPS;
    const double waves = heads * size * device->per_sm / (fused ? 1 : constants->resident);
    const double rounds = wtl_busiest(waves, constants->round_hardness);
    const double chunks_per_sm = heads * chunks * within * device->per_sm;
    const double parallel_clocks =
        chunks_per_sm * constants->chunk_clocks + filled * constants->first_chunk_clocks;
    const double token_bytes = scan->batch * scan->q_len * token_elements(scan) * element_bytes(op);
    const double spilled_bytes = (constants->passes - 1) * token_bytes +
                                 2 * heads * chunks * head_state(scan) * element_bytes(op);

    demand->terms.compute_s =
        chunk_work(op, constants) * device->clock_s *
        (rounds * (constants->start_clocks + chunks * constants->pass_clocks) +
         (fused ? 0 : parallel_clocks));
    demand->launches = (fused ? 1 : CHUNKED_LAUNCHES) * (scan->backward ? 2 : 1);
    demand->terms.fixed_s = (demand->launches - 1) * device->chip.launch_s;
    multiply(device, op, demand);
    finish(device, op, constants,
           (scan->backward ? 2 : 1) * token_bytes + heads * head_state(scan) * scan->state_bytes,
           heads * size, demand);
    if (!fused) { /* these may stay in L2, so they set no floor */
        const double bytes = work_of(scan) * wtl_max(spilled_bytes, 0);

        wtl_demand_pass(device, bytes, demand);
        demand->terms.memory_s += demand->terms.pass_s;
        demand->terms.pass_s = 0;
    }
    demand->sizes[SHORT_LENGTH] = (float)(64 * filled);
    demand->sizes[CHUNKS] = (float)wtl_min(chunks, 512);
    demand->sizes[CHUNKS_PER_SM] = (float)wtl_min(4 * chunks_per_sm, 4096);
    demand->sizes[GROUP] = (float)wtl_min(scan->heads / scan->key_heads, 4);
}

static void scan_demand(const struct wtl_device *device, const struct wtl_op *op,
                        const struct wtl_tile *tile, struct wtl_demand *demand)
{
    (void)tile;
    if (op->scan.chunk > 0)
        chunk_demand(device, op, demand);
    else
        step_demand(device, op, demand);
}

static bool convolves(const struct wtl_op *op)
{
    return op->scan.batch > 0 && op->scan.q_len > 0 && op->scan.channels > 0;
}

static bool scans(const struct wtl_op *op)
{
    const struct wtl_scan *scan = &op->scan;

    return scan->batch > 0 && scan->q_len > 0 && scan->heads * head_state(scan) > 0;
}

const struct wtl_operator_model wtl_conv_model = {convolves, NULL, conv_demand};
const struct wtl_operator_model wtl_scan_model = {scans, useful_flops, scan_demand};
