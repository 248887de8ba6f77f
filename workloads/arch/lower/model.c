/* Whole layers, and the two ends of a model. */
#include "base/approx.h"
#include "workloads/arch/lower/builder.h"

static void count_tokens(struct wtl_builder *b, const struct wtl_batch *batch)
{
    const bool skips = wtl_prompts_skip(b);
    double all = 0, passing = 0, decode = 0;

    for (int i = 0; i < batch->count; i++) {
        const struct wtl_group *group = &batch->groups[i];
        const double q_len = skips && !group->decode ? wtl_least(1, group->q_len) : group->q_len;

        b->sequences += group->sequences;
        all += group->sequences * group->q_len;
        passing += group->sequences * q_len;
        decode += skips || group->decode ? group->sequences * q_len : 0;
    }
    wtl_builder_set_tokens(b, wtl_snap(passing));
    b->decode_tokens = wtl_snap(decode) / b->how->sharding.cp;
    if (skips)
        b->kv_tokens = wtl_snap(all) / b->how->sharding.cp;
}

/* The matrix that stands in for a pruned block. Its input is split, like any block's last. */
static void add_stand_in(struct wtl_builder *b, enum wtl_role role, enum wtl_stored stored)
{
    wtl_add_output_matrix(b, role, wtl_share(b->hidden, b->tp), stored, false);
}

static void add_mixer(struct wtl_builder *b, bool reduces)
{
    const struct wtl_mixer_class *mixer;

    b->part = WTL_PART_MIXER;
    wtl_add_tp_gather(b);
    for (int i = 0; (mixer = wtl_layer_mixer(b->layer, i)); i++)
        mixer->add(b);
    if (reduces)
        wtl_add_tp_reduce(b);
}

static void add_mlp(struct wtl_builder *b, bool gathers)
{
    b->part = WTL_PART_MLP;
    if (b->layer->mlp == WTL_MLP_EXPERTS) {
        wtl_add_experts(b);
        return;
    }
    if (gathers)
        wtl_add_tp_gather(b);
    if (b->layer->mlp == WTL_MLP_DENSE)
        wtl_add_dense_mlp(b);
    else
        add_stand_in(b, WTL_ROLE_MLP_DOWN, WTL_STORED_DENSE);
    wtl_add_tp_reduce(b);
}

static double vocab_share(const struct wtl_lowering *how)
{
    const double multiple = how->vocab_multiple > 1 ? how->vocab_multiple : 1;

    return wtl_share(how->arch->vocab, multiple * how->sharding.tp) * multiple;
}

/* Gemma's per-layer embeddings: a table and a projection of the model's input make a narrow vector,
 * which the stream gates and a third matrix widens. */
static void add_layer_embedding(struct wtl_builder *b)
{
    const double width = b->how->arch->layer_embedding_dim;
    struct wtl_matrix matrix = {.role = WTL_ROLE_EMBEDDING,
                                .tokens = b->stream_tokens,
                                .inputs = b->hidden,
                                .outputs = 2 * width,
                                .saved_tokens = b->stream_tokens,
                                .stored = WTL_STORED_DENSE,
                                .replicated = true};

    b->part = WTL_PART_EMBEDDING;
    wtl_add_matrix(b, &matrix);
    wtl_hold(b, wtl_add_stream(b, WTL_ROLE_EMBEDDING, 4 * b->stream_tokens * width, 2),
             vocab_share(b->how) * width);
    matrix.inputs = width;
    matrix.outputs = b->hidden;
    wtl_add_matrix(b, &matrix);
    wtl_add_stream_norms(b, 1, true);
}

/* Hyper-connections make a block's input from n streams, and then add its output to each. Either a
 * token gets n weights for each of those and n x n to mix the streams, or a low-rank gate weighs
 * every element. The head needs only an input. */
static void add_stream_mixing(struct wtl_builder *b, double blocks, bool has_output)
{
    const double n = b->how->arch->streams, rank = b->how->arch->stream_rank, width = n * b->hidden;
    const double scalars = rank > 0 ? (has_output ? n : 0) : has_output ? (2 + n) * n : n;
    struct wtl_lowered *item;

    if (n == 1 || blocks == 0)
        return;
    item = wtl_add(b, WTL_OP_GEMM, WTL_ROLE_RESIDUAL);
    item->op.gemm = (struct wtl_gemm){.m = b->stream_tokens, .n = scalars + 2 * rank, .k = width};
    item->count *= blocks;
    item->part = WTL_PART_NORM;
    item->replicated = true;
    item->saved_bytes = blocks * b->stream_tokens * width * b->element_bytes;
    wtl_hold(b, item,
             blocks * (width * (scalars + 2 * rank) +
                       (rank > 0 ? width : scalars + (has_output ? 3 : 1))));
    item = wtl_add_stream(b, WTL_ROLE_RESIDUAL, (has_output ? 3 : 1) * b->stream_tokens * width, 2);
    item->count *= blocks;
    item->part = WTL_PART_NORM;
}

/* Unless it is fused with the norm, each block's scale, shift and gate is a kernel that reads and
 * writes the stream, after a few more on the vectors themselves. A second stream repeats every
 * launch of the layer, and its queries, keys and values are copied to join the first's. */
static void add_modulation(struct wtl_builder *b, double blocks)
{
    enum { PASSES = 6, LAUNCHES = 6, JOINING_PASSES = 6, SECOND_STREAM_LAUNCHES = 28 };
    const double elements = b->stream_tokens * b->hidden;

    if (b->layer->modulation == WTL_MODULATION_NONE || b->how->fusion.add_norm)
        return;
    b->part = WTL_PART_NORM;
    wtl_add_stream(b, WTL_ROLE_NORM, blocks * PASSES * elements, blocks * LAUNCHES);
    if (b->layer->modulation == WTL_MODULATION_DUAL)
        wtl_add_stream(b, WTL_ROLE_NORM, JOINING_PASSES * elements, SECOND_STREAM_LAUNCHES);
}

/* Each cast moves three times the stream's bytes, and the norm between them twice its usual two. */
static void add_norm_casts(struct wtl_builder *b, double norms)
{
    enum { PASSES = 8, LAUNCHES = 4 }; /* its weights are cast too */

    if (b->layer->fp32_norms && !b->how->fusion.add_norm)
        wtl_add_stream(b, WTL_ROLE_NORM, norms * PASSES * b->stream_tokens * b->hidden,
                       norms * LAUNCHES);
}

static bool has_cross_attention(const struct wtl_layer *layer)
{
    return layer->cross_tokens > 0 && wtl_layer_attends(layer);
}

/* Norms that do the same work come as one entry, so that they are costed once. */
static void add_layer(struct wtl_builder *b)
{
    const struct wtl_layer *layer = b->layer;
    const int blocks = wtl_layer_blocks(layer);
    const bool parallel = layer->parallel && blocks == 2;
    const int sums = (parallel ? 1 : blocks) + has_cross_attention(layer);
    const int norms = layer->norms > 0 ? layer->norms : sums;

    add_stream_mixing(b, sums, true);
    wtl_add_stream_norms(b, wtl_least(sums, norms), true);
    wtl_add_stream_norms(b, norms - sums, false);
    add_modulation(b, parallel ? 1 : blocks);
    add_norm_casts(b, norms);
    if (layer->mixer != WTL_MIXER_NONE)
        add_mixer(b, !parallel || layer->mlp == WTL_MLP_EXPERTS);
    if (has_cross_attention(layer)) {
        wtl_add_tp_gather(b);
        wtl_mixer_cross.add(b);
        wtl_add_tp_reduce(b);
    }
    if (layer->mlp != WTL_MLP_NONE)
        add_mlp(b, !parallel);
    if (b->how->arch->layer_embedding_dim > 0)
        add_layer_embedding(b);
    b->part = WTL_PART_NORM;
    wtl_add_parameters(b, WTL_ROLE_NORM, layer->extra_parameters);
}

void wtl_lower_layer(const struct wtl_lowering *how, int kind, const struct wtl_batch *batch,
                     struct wtl_op_list *list)
{
    struct wtl_builder b;

    wtl_builder_start(&b, how, &how->arch->kinds[kind], list);
    b.batch = batch;
    count_tokens(&b, batch);
    add_layer(&b);
}

void wtl_lower_tokens(const struct wtl_lowering *how, int kind, const struct wtl_batch *batch,
                      struct wtl_op_list *list)
{
    struct wtl_builder b;

    wtl_builder_start(&b, how, &how->arch->kinds[kind], list);
    count_tokens(&b, batch);
    add_layer(&b);
}

void wtl_lower_context(const struct wtl_lowering *how, int kind, const struct wtl_group *group,
                       struct wtl_op_list *list)
{
    const struct wtl_layer *layer = &how->arch->kinds[kind];
    const struct wtl_mixer_class *mixer;
    struct wtl_builder b;

    wtl_builder_start(&b, how, layer, list);
    b.group = 0;
    if (group->sequences <= 0 || group->q_len <= 0)
        return;
    for (int i = 0; (mixer = wtl_layer_mixer(layer, i)); i++)
        if (mixer->add_context)
            mixer->add_context(&b, group);
    if (has_cross_attention(layer))
        wtl_mixer_cross.add_context(&b, group);
}

static double table_width(const struct wtl_arch *arch)
{
    return arch->embedding_dim > 0 ? arch->embedding_dim : arch->hidden;
}

static double head_bits(const struct wtl_arch *arch)
{
    return arch->tied_embeddings ? arch->embedding_bits : arch->head_bits;
}

/* A matrix at either end of the model. */
static struct wtl_lowered *add_end_matrix(struct wtl_builder *b, enum wtl_role role, double tokens,
                                          double inputs, double outputs)
{
    struct wtl_lowered *item = wtl_add(b, WTL_OP_GEMM, role);

    item->op.precision =
        wtl_table_precision(b, role == WTL_ROLE_HEAD ? head_bits(b->how->arch) : 0);
    item->op.gemm = (struct wtl_gemm){.m = tokens, .n = outputs, .k = inputs};
    item->count = tokens > 0;
    item->parameters = inputs * outputs;
    item->weight_bytes = item->parameters * item->op.precision.weight_bits / 8;
    item->saved_bytes = wtl_least(tokens, b->stream_tokens) * inputs * b->element_bytes;
    return item;
}

void wtl_lower_embedding(const struct wtl_lowering *how, double tokens, struct wtl_op_list *list)
{
    const struct wtl_arch *arch = how->arch;
    const double width = table_width(arch);
    struct wtl_builder b;
    struct wtl_lowered *item;

    wtl_builder_start(&b, how, NULL, list);
    wtl_builder_set_tokens(&b, tokens);
    b.part = WTL_PART_EMBEDDING;
    if (arch->vocab > 0) {
        item = wtl_add_stream(&b, WTL_ROLE_EMBEDDING, 2 * b.tokens * width, 1);
        item->parameters = vocab_share(how) * width;
        item->weight_bytes =
            item->parameters * wtl_table_precision(&b, arch->embedding_bits).weight_bits / 8;
        wtl_add_tp_reduce(&b);
    }
    if (width != b.hidden)
        add_end_matrix(&b, WTL_ROLE_EMBEDDING, b.stream_tokens, width, b.hidden)->replicated = true;
    if (arch->learned_positions > 0) {
        item = wtl_add_rows(&b, WTL_OP_ADD, WTL_ROLE_EMBEDDING, b.stream_tokens, b.hidden);
        item->replicated = true;
        wtl_hold(&b, item, arch->learned_positions * b.hidden);
    }
    wtl_add_stream_norms(&b, arch->embedding_norm, false);
    wtl_add_parameters(&b, WTL_ROLE_EMBEDDING, arch->extra_parameters);
}

void wtl_lower_head(const struct wtl_lowering *how, double tokens, double logit_tokens,
                    struct wtl_op_list *list)
{
    const struct wtl_arch *arch = how->arch;
    const double width = table_width(arch), rows = logit_tokens / how->sharding.cp;
    struct wtl_builder b;

    wtl_builder_start(&b, how, NULL, list);
    wtl_builder_set_tokens(&b, tokens);
    b.part = WTL_PART_HEAD;
    add_stream_mixing(&b, 1, false);
    wtl_add_stream_norms(&b, arch->final_norm, true);
    if (arch->vocab == 0 || arch->generation == WTL_GENERATION_ENCODER)
        return;
    wtl_add_tp_gather(&b);
    if (width != b.hidden)
        add_end_matrix(&b, WTL_ROLE_HEAD, rows, b.hidden, width)->replicated = true;
    wtl_add_parameters(&b, WTL_ROLE_HEAD, arch->head_bias ? vocab_share(how) : 0);
    add_end_matrix(&b, WTL_ROLE_HEAD, rows, width, vocab_share(how))->input =
        width == b.hidden ? WTL_INPUT_STREAM : WTL_INPUT_OTHER;
}

void wtl_lower_sampling(const struct wtl_lowering *how, double tokens, double passes,
                        struct wtl_op_list *list)
{
    const double logits = tokens * how->arch->vocab;
    struct wtl_builder b;

    wtl_builder_start(&b, how, NULL, list);
    b.part = WTL_PART_HEAD;
    if (logits <= 0 || how->arch->generation == WTL_GENERATION_ENCODER)
        return;
    wtl_add_stream(&b, WTL_ROLE_SAMPLING, 0, 0)->op.stream.bytes = logits * WTL_FP32_BYTES * passes;
    wtl_add_collective(&b, WTL_OP_ALL_GATHER, WTL_ROLE_TP_COMM, how->sharding.tp,
                       how->sharding.tp_nodes, logits * b.element_bytes);
}

void wtl_lower_mtp(const struct wtl_lowering *how, const struct wtl_batch *batch,
                   struct wtl_op_list *list)
{
    const struct wtl_arch *arch = how->arch;
    struct wtl_builder b;

    wtl_builder_start(&b, how, &arch->kinds[wtl_arch_kind_of(arch, arch->layers - 1)], list);
    b.batch = batch;
    count_tokens(&b, batch);
    b.part = WTL_PART_EMBEDDING;
    wtl_add_stream_norms(&b, 2, false);
    add_end_matrix(&b, WTL_ROLE_EMBEDDING, b.stream_tokens, 2 * b.hidden, b.hidden)->replicated =
        true;
    add_layer(&b);
}
