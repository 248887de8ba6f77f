#include "workloads/arch/lower/builder.h"

/* RMSNorm in eager PyTorch: to fp32, square, mean, add, rsqrt, scale, back, and the weight. Between
 * them they pass over the row seven times in fp32 and four times in its own type. */
enum { EAGER_NORM_LAUNCHES = 8, EAGER_NORM_FP32_PASSES = 7, EAGER_NORM_PASSES = 4 };

void wtl_builder_start(struct wtl_builder *b, const struct wtl_lowering *how,
                       const struct wtl_layer *layer, struct wtl_op_list *list)
{
    const enum wtl_dtype base = how->precision.base;
    const double bits = wtl_dtype_bits(base);

    b->how = how;
    b->layer = layer;
    b->batch = NULL;
    b->list = list;
    b->base = (struct wtl_precision){base, base, bits};
    b->hidden = how->arch->hidden;
    b->element_bytes = bits / 8;
    b->tp = how->sharding.tp;
    b->sequences = b->tokens = b->decode_tokens = b->kv_tokens = b->stream_tokens = 0;
    b->runs = layer && layer->runs == WTL_RUNS_NEVER ? 0 : 1;
    b->part = WTL_PART_MIXER;
    b->group = -1;
    list->count = 0;
}

void wtl_builder_set_tokens(struct wtl_builder *b, double tokens)
{
    const struct wtl_sharding *sharding = &b->how->sharding;

    b->tokens = b->kv_tokens = sharding->cp > 1 ? tokens / sharding->cp : tokens;
    b->stream_tokens = sharding->sequence_parallel ? b->tokens / b->tp : b->tokens;
}

struct wtl_lowered *wtl_add_matrix(struct wtl_builder *b, const struct wtl_matrix *matrix)
{
    const bool last = matrix->stored == WTL_STORED_MIXER && matrix->role == WTL_ROLE_MIXER_OUT;
    const struct wtl_precision precision =
        wtl_precision_for(b, last ? WTL_STORED_MIXER_OUT : matrix->stored);
    struct wtl_lowered *item = wtl_add(b, WTL_OP_GEMM, matrix->role);

    item->op.precision = precision;
    item->op.gemm = (struct wtl_gemm){.m = matrix->tokens,
                                      .n = matrix->outputs,
                                      .k = matrix->inputs,
                                      .input_quantized = b->how->fusion.quantize};
    item->count = matrix->tokens > 0 ? b->runs : 0;
    item->replicated = matrix->replicated;
    item->parameters = matrix->inputs * matrix->outputs;
    item->weight_bytes = item->parameters * precision.weight_bits / 8;
    item->saved_bytes =
        matrix->saved_tokens * matrix->inputs *
        (precision.activation == b->base.activation ? b->element_bytes
                                                    : wtl_dtype_bytes(precision.activation));
    if (matrix->bias)
        wtl_hold(b, item, matrix->outputs);
    return item;
}

/* With sequence parallelism a GPU keeps its own rows, and gathers the rest again. */
struct wtl_lowered *wtl_add_input_matrix(struct wtl_builder *b, enum wtl_role role, double outputs,
                                         enum wtl_stored stored, bool bias)
{
    struct wtl_lowered *item =
        wtl_add_matrix(b, &(struct wtl_matrix){role, b->tokens, b->hidden, outputs,
                                               b->stream_tokens, stored, bias, false});

    item->input = WTL_INPUT_STREAM;
    return item;
}

struct wtl_lowered *wtl_add_output_matrix(struct wtl_builder *b, enum wtl_role role, double inputs,
                                          enum wtl_stored stored, bool bias)
{
    return wtl_add_matrix(b, &(struct wtl_matrix){role, b->tokens, inputs, b->hidden, b->tokens,
                                                  stored, bias, false});
}

struct wtl_lowered *wtl_add_rows(struct wtl_builder *b, enum wtl_op_kind kind, enum wtl_role role,
                                 double tokens, double width)
{
    struct wtl_lowered *item = wtl_add(b, kind, role);

    item->op.rows = (struct wtl_rows){.tokens = tokens, .hidden = width};
    return item;
}

struct wtl_lowered *wtl_add_stream(struct wtl_builder *b, enum wtl_role role, double elements,
                                   double launches)
{
    struct wtl_lowered *item = wtl_add(b, WTL_OP_STREAM, role);

    item->op.stream =
        (struct wtl_stream){.bytes = elements * b->element_bytes, .launches = launches};
    return item;
}

double wtl_norm_parameters(const struct wtl_arch *arch, double width)
{
    return arch->norm == WTL_NORM_UNWEIGHTED ? 0 : arch->norm == WTL_NORM_LAYER ? 2 * width : width;
}

static bool norm_is_one_kernel(const struct wtl_lowering *how)
{
    return how->fusion.norm || how->arch->norm != WTL_NORM_RMS;
}

struct wtl_lowered *wtl_add_norms(struct wtl_builder *b, enum wtl_role role, double tokens,
                                  double width, double count, bool residual)
{
    const double elements = tokens * width;
    struct wtl_lowered *item;

    if (norm_is_one_kernel(b->how)) {
        const bool rms = b->how->arch->norm == WTL_NORM_RMS;

        item = wtl_add_rows(b, rms ? WTL_OP_RMSNORM : WTL_OP_LAYERNORM, role, tokens, width);
        item->op.rows.residual = residual;
    } else {
        item = wtl_add_stream(b, role, EAGER_NORM_PASSES * elements, EAGER_NORM_LAUNCHES);
        item->op.stream.bytes += EAGER_NORM_FP32_PASSES * elements * WTL_FP32_BYTES;
        item->saved_bytes = count * elements * WTL_FP32_BYTES;
    }
    item->count *= count;
    /* An eager norm keeps its input in fp32, and 16 bits more only for its gain's gradient. */
    if (norm_is_one_kernel(b->how) || b->how->recipe.adapter_rank <= 0)
        item->saved_bytes += count * elements * b->element_bytes;
    item->replicated = true;
    return item;
}

void wtl_add_stream_norms(struct wtl_builder *b, double count, bool residual)
{
    const bool fused = residual && b->how->fusion.add_norm && norm_is_one_kernel(b->how);
    struct wtl_lowered *item;

    if (count <= 0)
        return;
    if (residual && !fused) {
        item = wtl_add_rows(b, WTL_OP_ADD, WTL_ROLE_RESIDUAL, b->stream_tokens, b->hidden);
        item->count *= count;
        item->part = WTL_PART_NORM;
    }
    item = wtl_add_norms(b, WTL_ROLE_NORM, b->stream_tokens, b->hidden, count, fused);
    item->part = WTL_PART_NORM;
    wtl_hold(b, item, count * wtl_norm_parameters(b->how->arch, b->hidden));
}

void wtl_add_parameters(struct wtl_builder *b, enum wtl_role role, double parameters)
{
    if (parameters > 0) {
        struct wtl_lowered *item = wtl_add_stream(b, role, 0, 0);

        item->count = 0;
        item->replicated = true;
        wtl_hold(b, item, parameters);
    }
}

void wtl_add_collective(struct wtl_builder *b, enum wtl_op_kind kind, enum wtl_role role, int ranks,
                        int nodes, double bytes)
{
    if (ranks > 1) {
        struct wtl_lowered *item = wtl_add(b, kind, role);

        item->op.backend = WTL_BACKEND_TYPICAL;
        item->op.collective =
            (struct wtl_collective){.ranks = ranks, .nodes = nodes, .bytes = bytes};
    }
}

static void add_tp_collective(struct wtl_builder *b, enum wtl_op_kind kind)
{
    wtl_add_collective(b, kind, WTL_ROLE_TP_COMM, b->how->sharding.tp, b->how->sharding.tp_nodes,
                       b->tokens * b->hidden * b->element_bytes);
}

void wtl_add_tp_gather(struct wtl_builder *b)
{
    if (b->how->sharding.sequence_parallel)
        add_tp_collective(b, WTL_OP_ALL_GATHER);
}

void wtl_add_tp_reduce(struct wtl_builder *b)
{
    add_tp_collective(b, b->how->sharding.sequence_parallel ? WTL_OP_REDUCE_SCATTER
                                                            : WTL_OP_ALL_REDUCE);
}

void wtl_add_contexts(struct wtl_builder *b,
                      void (*add)(struct wtl_builder *, const struct wtl_group *))
{
    for (int i = 0; b->batch && i < b->batch->count; i++) {
        b->group = i;
        if (b->batch->groups[i].sequences > 0 && b->batch->groups[i].q_len > 0)
            add(b, &b->batch->groups[i]);
    }
    b->group = -1;
}
