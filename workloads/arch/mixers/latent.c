/* Multi-head latent attention (DeepSeek-V2, section 2.1).
 *
 * A token caches one latent of r = kv_rank and one rotary key of p = rope_dim, which every GPU
 * needs whole. A prompt expands the latent into each head's keys (d wide, p included) and values (e
 * wide). Decoding absorbs that matrix instead: its key half multiplies the queries and its value
 * half the outputs, so attention reads the latent. For each of H heads, a query-key pair then costs
 *
 *     expanded: 2 (d + e) FLOPs,     absorbed: 2 (2 r + p) FLOPs,     cache = r + p elements. */
#include "workloads/arch/config/reader.h"
#include "workloads/arch/mixers/softmax.h"

static bool read_config(struct wtl_config_reader *r, struct wtl_layer *common)
{
    if (common->latent.kv_rank == 0)
        return false;

    const int plain_dim = wtl_fact_count(r, "plain_dim", 0);

    wtl_config_require(r, "plain_dim", plain_dim);
    common->head_dim = wtl_config_width(r, (double)plain_dim + common->latent.rope_dim);
    common->kv_heads = 0;
    return true;
}

static enum wtl_status check(const struct wtl_arch *arch, const struct wtl_layer *layer,
                             struct wtl_error *err)
{
    WTL_TRY(wtl_check_attention(arch, layer, err));
    WTL_TRY(wtl_need_key(layer->latent.kv_rank, "kv_rank", "latent attention", err));
    WTL_TRY(wtl_need_key(layer->head_dim, "head_dim", "latent attention", err));
    if (layer->latent.rope_dim >= layer->head_dim)
        return wtl_fail(err, WTL_INVALID, "rope_dim is %d, but is only a part of head_dim, %d",
                        layer->latent.rope_dim, layer->head_dim);
    return WTL_OK;
}

static double token_bytes(const struct wtl_lowering *how, const struct wtl_layer *layer)
{
    return (layer->latent.kv_rank + layer->latent.rope_dim) * wtl_dtype_bytes(how->precision.kv);
}

static double cache_bytes(const struct wtl_lowering *how, const struct wtl_layer *layer,
                          double kv_len)
{
    return wtl_attention_cache_bytes(layer, kv_len,
                                     wtl_cached_tokens(layer, kv_len) * token_bytes(how, layer));
}

/* A prompt expands the latents of its earlier chunks again. */
static void add_expansion(struct wtl_builder *b, double tokens)
{
    const struct wtl_layer *layer = b->layer;
    const struct wtl_heads dims = wtl_layer_heads(layer, b->how->arch->hidden);
    struct wtl_lowered *item = wtl_add(b, WTL_OP_GEMM, WTL_ROLE_QKV);

    item->op.precision = wtl_precision_for(b, WTL_STORED_MIXER);
    item->op.gemm = (struct wtl_gemm){.m = tokens,
                                      .n = wtl_share(dims.queries, b->tp) *
                                           (dims.qk_dim - layer->latent.rope_dim + dims.v_dim),
                                      .k = layer->latent.kv_rank};
}

static void add_context(struct wtl_builder *b, const struct wtl_group *group)
{
    const struct wtl_layer *layer = b->layer;
    const struct wtl_group seen = wtl_attending_group(b, group);
    /* Queries that each pick their own keys cannot share an expansion of them. */
    const bool sparse =
        layer->index.top_k > 0 && (seen.decode || seen.kv_len > layer->index.top_k ||
                                   wtl_backends[b->how->backend].always_sparse);
    const bool absorbed = seen.decode || sparse || b->how->absorbs_prompts;
    struct wtl_heads heads = wtl_layer_heads(layer, b->how->arch->hidden);

    wtl_add_index_scores(b, &seen);
    heads.keys = absorbed ? 1 : heads.queries;
    if (absorbed) {
        heads.qk_dim = layer->latent.kv_rank + layer->latent.rope_dim;
        heads.v_dim = layer->latent.kv_rank;
    } else if (seen.kv_len > seen.q_len) {
        add_expansion(b, seen.sequences * (seen.kv_len - seen.q_len));
    }

    struct wtl_lowered *core = wtl_add_core(b, &heads, &seen);

    core->op.kind = sparse ? WTL_OP_SPARSE : absorbed ? WTL_OP_MLA_DECODE : WTL_OP_MLA_PREFILL;
    wtl_mask_core(b, core);
    wtl_finish_core(b, core, seen.kv_len, token_bytes(b->how, layer));
}

static void add_latent_norm(struct wtl_builder *b, double rank)
{
    wtl_hold(b, wtl_add_norms(b, WTL_ROLE_NORM, b->stream_tokens, rank, 1, false), rank);
}

static void add_down_projections(struct wtl_builder *b)
{
    const struct wtl_layer *layer = b->layer;
    const double kv = layer->shared_kv ? 0 : layer->latent.kv_rank + layer->latent.rope_dim;
    const bool together =
        layer->latent.q_rank == 0 || (b->how->fusion.qkv && b->kv_tokens == b->tokens);
    struct wtl_matrix down = {.role = WTL_ROLE_QKV,
                              .tokens = b->stream_tokens,
                              .inputs = b->hidden,
                              .outputs = layer->latent.q_rank + (together ? kv : 0),
                              .saved_tokens = b->stream_tokens,
                              .stored = WTL_STORED_MIXER,
                              .bias = layer->qkv_bias,
                              .replicated = true};

    if (down.outputs > 0)
        wtl_add_matrix(b, &down);
    if (!together && kv > 0) {
        down.tokens += b->kv_tokens - b->tokens;
        down.outputs = kv;
        down.saved_tokens = 0;
        wtl_add_matrix(b, &down);
    }
    if (layer->latent.q_rank > 0)
        add_latent_norm(b, layer->latent.q_rank);
    if (kv > 0)
        add_latent_norm(b, layer->latent.kv_rank);
}

/* With an indexer, prompts are absorbed too. */
static double absorbed_tokens(const struct wtl_builder *b)
{
    return b->layer->index.top_k > 0 || b->how->absorbs_prompts ? b->tokens : b->decode_tokens;
}

/* One small product for each head, on a copy of the weights in the base precision. */
static void add_absorbed(struct wtl_builder *b, enum wtl_role role, double heads, double inputs,
                         double outputs)
{
    if (absorbed_tokens(b) <= 0)
        return;

    struct wtl_lowered *item = wtl_add(b, WTL_OP_GEMM, role);

    item->op.gemm =
        (struct wtl_gemm){.m = absorbed_tokens(b), .n = outputs, .k = inputs, .batch = heads};
    item->one_phase = true;
}

static void add(struct wtl_builder *b)
{
    const struct wtl_layer *layer = b->layer;
    const struct wtl_heads dims = wtl_layer_heads(layer, b->how->arch->hidden);
    const double heads = wtl_share(dims.queries, b->tp),
                 plain_dim = dims.qk_dim - layer->latent.rope_dim;
    const double prompt_tokens = b->tokens - absorbed_tokens(b), out = heads * dims.v_dim;
    const double gate = wtl_gate_width(layer, heads, dims.v_dim);

    add_down_projections(b);
    wtl_add_matrix(b,
                   &(struct wtl_matrix){WTL_ROLE_QKV, b->tokens,
                                        layer->latent.q_rank > 0 ? layer->latent.q_rank : b->hidden,
                                        heads * dims.qk_dim,
                                        layer->latent.q_rank > 0 ? b->stream_tokens : 0,
                                        WTL_STORED_MIXER, false, false})
        ->input = layer->latent.q_rank > 0 ? WTL_INPUT_LATENT : WTL_INPUT_STREAM;

    struct wtl_lowered *expansion =
        wtl_add_matrix(b, &(struct wtl_matrix){WTL_ROLE_QKV, prompt_tokens, layer->latent.kv_rank,
                                               heads * (plain_dim + dims.v_dim), b->stream_tokens,
                                               WTL_STORED_MIXER, false, false});

    expansion->input = WTL_INPUT_LATENT;
    expansion->one_phase = true;
    wtl_add_rope(b, (heads + 1) * layer->latent.rope_dim,
                 layer->latent.kv_rank + layer->latent.rope_dim);
    if (prompt_tokens > 0 &&
        layer->latent.rope_dim > 0) /* joins each head's key to the rotary one */
        wtl_add_rows(b, WTL_OP_COPY, WTL_ROLE_ROPE, prompt_tokens, heads * dims.qk_dim)->one_phase =
            true;
    add_absorbed(b, WTL_ROLE_QKV, heads, plain_dim, layer->latent.kv_rank);
    wtl_add_indexer(b, layer->latent.q_rank, NULL);
    wtl_add_cp_exchange(b, heads * dims.qk_dim, heads * dims.qk_dim + out, out);
    wtl_add_contexts(b, add_context);
    add_absorbed(b, WTL_ROLE_MIXER_OUT, heads, layer->latent.kv_rank, dims.v_dim);
    if (gate > 0) {
        wtl_add_input_matrix(b, WTL_ROLE_QKV, gate, WTL_STORED_MIXER, false)->saved_bytes = 0;
        wtl_add_rows(b, WTL_OP_SILU_MUL, WTL_ROLE_MIXER_OUT, b->tokens, out);
    }
    wtl_hold(
        b, wtl_add_output_matrix(b, WTL_ROLE_MIXER_OUT, out, WTL_STORED_MIXER, layer->output_bias),
        layer->sinks ? heads : 0);
}

/* Its matrices are a small part of the weights, and decoding multiplies them head by head. */
const struct wtl_mixer_class wtl_mixer_latent = {
    .attends = true,
    .prompts_differ = true,
    .stays_wide = true,
    .keys = "q_rank|kv_rank|rope_dim",
    .implied_by = "kv_rank",
    .read_config = read_config,
    .check = check,
    .heads = wtl_query_heads,
    .add = add,
    .add_context = add_context,
    .cache_bytes = cache_bytes,
};
