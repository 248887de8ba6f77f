/* What the mixers that attend have in common: rotation, masks, the cache and the split of a
 * context.
 *
 * Of a context of k tokens, the last q are queries. A causal mask keeps
 *
 *     pairs = q k - q (q - 1) / 2,
 *
 * and a window or an indexer caps each query's keys at w. The kernels' models know those masks.
 * Any other (chunks, pools, a ring's blocks) is restated as one of them with the same queries and
 * pairs, which keeps the FLOPs and leaves out the waste at its own edges. */
#include "workloads/arch/mixers/softmax.h"

/* Rotary embedding in eager PyTorch, for each of queries and keys: two products, a negation of one
 * half, a concatenation and a sum, which read and write each element ten times. */
enum { EAGER_ROPE_LAUNCHES = 10, EAGER_ROPE_PASSES = 10 };

int wtl_query_heads(const struct wtl_layer *layer)
{
    return layer->heads;
}

enum wtl_status wtl_check_attention(const struct wtl_arch *arch, const struct wtl_layer *layer,
                                    struct wtl_error *err)
{
    WTL_TRY(wtl_need_key(layer->heads, "heads", "attention", err));
    if (layer->head_dim == 0 && arch->hidden % layer->heads != 0)
        return wtl_fail(err, WTL_INVALID, "%d heads do not divide hidden, %d; give head_dim",
                        layer->heads, arch->hidden);
    if (layer->index.top_k > 0 && !layer->index.shared) {
        WTL_TRY(wtl_need_key(layer->index.heads, "index_heads", "index_top_k", err));
        WTL_TRY(wtl_need_key(layer->index.head_dim, "index_head_dim", "index_top_k", err));
    }
    if (layer->mask == WTL_MASK_BLOCK_CAUSAL)
        WTL_TRY(wtl_need_key(arch->block_tokens, "block_tokens", "a block-causal mask", err));
    if (layer->window > 0 && layer->chunk > 0)
        return wtl_fail(err, WTL_INVALID, "window and chunk exclude each other; set one to 0");
    return WTL_OK;
}

double wtl_gate_width(const struct wtl_layer *layer, double heads, double v_dim)
{
    if (layer->output_gate == WTL_GATE_NONE)
        return 0;
    return layer->output_gate == WTL_GATE_FULL ? heads * v_dim : heads;
}

/* An engine's attention operator includes the write. */
static bool writes_cache(const struct wtl_builder *b)
{
    return !b->how->training && !wtl_backend_is_engine(b->how->backend) && !b->layer->shared_kv &&
           b->layer->mask != WTL_MASK_BIDIRECTIONAL;
}

void wtl_add_rope(struct wtl_builder *b, double rotated_width, double cached_width)
{
    const struct wtl_fusion *fusion = &b->how->fusion;
    const double rotated = b->layer->rope ? b->tokens * rotated_width : 0;
    const double cached = writes_cache(b) ? b->kv_tokens * cached_width : 0;
    const double passes = fusion->rope ? 2 : EAGER_ROPE_PASSES;
    double launches = (rotated > 0 ? (fusion->rope ? 1 : EAGER_ROPE_LAUNCHES) : 0) + (cached > 0);

    if (launches == 0)
        return;
    if (fusion->rope && fusion->rope_cache)
        launches = 1;
    wtl_add_stream(b, WTL_ROLE_ROPE, passes * rotated + cached, launches)->op.stream.bytes +=
        cached * wtl_dtype_bytes(b->how->precision.kv);
}

/* In eager inference (yunchang 0.6, which xDiT uses), a ring merges each block's output with the
 * sum so far in fp32, and Ulysses copies each of its four tensors before and after the exchange. */
static void add_eager_exchange(struct wtl_builder *b, double moved_width, double out_width)
{
    enum { MERGE_PASSES = 14, MERGE_LAUNCHES = 8, COPY_PASSES = 4, COPY_LAUNCHES = 20 };
    const double blocks = b->how->sharding.cp;

    if (b->how->training || b->how->fusion.add_norm)
        return;
    if (b->how->sharding.cp_method == WTL_CP_RING)
        wtl_add_stream(b, WTL_ROLE_ROPE, blocks * MERGE_PASSES * b->tokens * out_width,
                       blocks * MERGE_LAUNCHES);
    else if (b->how->sharding.cp_method == WTL_CP_ULYSSES)
        wtl_add_stream(b, WTL_ROLE_ROPE, COPY_PASSES * b->tokens * moved_width, COPY_LAUNCHES);
}

/* Ring attention passes each block of keys and values round the group; all-gather fetches them at
 * once; Ulysses trades the split of the sequence for a split of the heads, and back. */
void wtl_add_cp_exchange(struct wtl_builder *b, double q_width, double kv_width, double out_width)
{
    const struct wtl_sharding *sharding = &b->how->sharding;
    const int cp = sharding->cp, nodes = sharding->cp_nodes;
    const double token_bytes = b->tokens * b->element_bytes;

    if (cp == 1)
        return;
    add_eager_exchange(b, q_width + kv_width + out_width, out_width);
    if (sharding->cp_method == WTL_CP_RING) {
        wtl_add_collective(b, WTL_OP_SEND_RECV, WTL_ROLE_CP_COMM, cp, nodes,
                           token_bytes * kv_width);
        b->list->items[b->list->count - 1].count *= cp - 1;
    } else if (sharding->cp_method == WTL_CP_ALL_GATHER) {
        wtl_add_collective(b, WTL_OP_ALL_GATHER, WTL_ROLE_CP_COMM, cp, nodes,
                           token_bytes * kv_width * cp);
    } else {
        wtl_add_collective(b, WTL_OP_ALL_TO_ALL, WTL_ROLE_CP_COMM, cp, nodes,
                           token_bytes * (q_width + kv_width));
        wtl_add_collective(b, WTL_OP_ALL_TO_ALL, WTL_ROLE_CP_COMM, cp, nodes,
                           token_bytes * out_width);
    }
}

double wtl_cached_tokens(const struct wtl_layer *layer, double kv_len)
{
    const double limit = layer->window > 0 ? layer->window : layer->chunk;

    return limit > 0 ? wtl_least(kv_len, limit) : kv_len;
}

double wtl_attention_cache_bytes(const struct wtl_layer *layer, double kv_len, double keys_bytes)
{
    if (layer->mask == WTL_MASK_BIDIRECTIONAL)
        return 0;
    return (layer->shared_kv ? 0 : keys_bytes) + kv_len * wtl_index_key_bytes(layer);
}

/* Query-key pairs among the first `tokens` of a sequence that is cut into chunks. */
static double chunked_pairs(double tokens, double chunk, bool causal)
{
    const double whole = floor(tokens / chunk), rest = tokens - whole * chunk;

    return causal ? (whole * chunk * (chunk + 1) + rest * (rest + 1)) / 2
                  : whole * chunk * chunk + rest * rest;
}

/* Restates chunked attention as plain attention with the same queries and pairs. Causal queries
 * that see m keys on average are either the last q of m + (q - 1) / 2 tokens or, where that is
 * fewer than q, whole sequences of 2 m - 1. */
static void apply_chunks(struct wtl_attention *a, double chunk)
{
    const double pairs = chunked_pairs(a->kv_len, chunk, a->causal) -
                         chunked_pairs(a->kv_len - a->q_len, chunk, a->causal);
    const double keys = pairs / a->q_len;
    const double piece = a->causal ? 2 * keys - 1 : keys;

    if (piece < a->q_len && piece >= 1) {
        a->batch *= a->q_len / piece;
        a->q_len = a->kv_len = piece;
    } else {
        a->kv_len = a->causal ? keys + (a->q_len - 1) / 2 : wtl_least(keys, chunk);
    }
}

void wtl_set_mean_keys(struct wtl_attention *a, double keys)
{
    a->kv_len = keys;
    a->causal = false;
    a->window = a->mask_density = 0;
}

double wtl_mean_keys(const struct wtl_attention *a)
{
    return wtl_attention_pairs(a) / a->q_len;
}

struct wtl_group wtl_attending_group(const struct wtl_builder *b, const struct wtl_group *group)
{
    const bool skips = !group->decode && wtl_prompts_skip(b);
    const double q_len = skips ? wtl_least(1, group->q_len) : group->q_len;

    return (struct wtl_group){.sequences = group->sequences,
                              .q_len = q_len,
                              .kv_len = group->kv_len > q_len ? group->kv_len : q_len,
                              .decode = group->decode || skips};
}

struct wtl_lowered *wtl_add_core(struct wtl_builder *b, const struct wtl_heads *heads,
                                 const struct wtl_group *group)
{
    const struct wtl_lowering *how = b->how;
    struct wtl_lowered *item = wtl_add(b, WTL_OP_ATTENTION, WTL_ROLE_ATTENTION);

    item->op.attention = (struct wtl_attention){
        .batch = group->sequences,
        .heads = wtl_share(heads->queries, b->tp),
        .kv_heads = wtl_share(heads->keys, b->tp),
        .qk_dim = heads->qk_dim,
        .v_dim = heads->v_dim,
        .q_len = group->q_len,
        .kv_len = group->kv_len,
        .kv_dtype = how->training ? how->precision.base : how->precision.kv,
        .unfused = !how->fusion.attention,
    };
    return item;
}

/* Queries, keys and values, and either each row's log-sum or all its probabilities. The output is
 * kept by the next matrix, unless that quantises or copies its input. */
double wtl_core_saved_bytes(const struct wtl_builder *b, const struct wtl_attention *a)
{
    const bool output = wtl_precision_for(b, WTL_STORED_MIXER_OUT).activation != b->base.dtype ||
                        (b->how->recipe.adapter_rank > 0 && b->how->recipe.copies_inputs);
    const double rows = a->batch * a->q_len * a->heads;
    const double elements = rows * (a->qk_dim + (output ? a->v_dim : 0)) +
                            a->batch * a->kv_len * a->kv_heads * (a->qk_dim + a->v_dim);

    return elements * b->element_bytes +
           rows * (a->unfused ? a->kv_len * b->element_bytes : WTL_FP32_BYTES);
}

void wtl_mask_core(const struct wtl_builder *b, struct wtl_lowered *core)
{
    const struct wtl_layer *layer = b->layer;
    const double block = b->how->arch->block_tokens;
    struct wtl_attention *a = &core->op.attention;

    core->saved_bytes = wtl_core_saved_bytes(b, a);
    a->causal = layer->mask == WTL_MASK_CAUSAL;
    if (layer->mask == WTL_MASK_BLOCK_CAUSAL && a->q_len > block) {
        /* On average a query also sees the (block - 1) / 2 keys after it. */
        a->causal = true;
        a->kv_len += (block - 1) / 2;
    }
    a->window = layer->window;
    if (layer->index.top_k > 0 && (layer->window == 0 || layer->index.top_k < layer->window))
        a->window = layer->index.top_k;
    if (layer->density < 1)
        a->mask_density = layer->density;
    if (layer->chunk > 0 && a->kv_len > layer->chunk)
        apply_chunks(a, layer->chunk);
}

/* Ulysses leaves a GPU fewer heads. Otherwise it has 1 / cp of the queries, dealt out so that each
 * GPU's see as many keys; a ring meets those keys in cp blocks. */
void wtl_split_context(const struct wtl_sharding *sharding, struct wtl_lowered *item)
{
    struct wtl_attention *a = &item->op.attention;
    const double cp = sharding->cp;

    item->saved_bytes /= cp;
    item->cache_bytes /= cp;
    if (sharding->cp_method == WTL_CP_ULYSSES) {
        a->heads = wtl_share(a->heads, cp);
        a->kv_heads = wtl_share(a->kv_heads, cp);
        return;
    }
    const double blocks = sharding->cp_method == WTL_CP_RING ? cp : 1;

    wtl_set_mean_keys(a, wtl_mean_keys(a) / blocks);
    a->q_len /= cp;
    item->count *= blocks;
}

/* Between its two products, Transformers' eager attention scales the scores, adds the mask, widens
 * them to fp32 for the softmax and narrows them again, each in a kernel of its own. The operator
 * counts only a softmax that reads and writes them once. The products also need the queries, keys
 * and values copied head by head, and the output copied back. */
static void add_eager_softmax(struct wtl_builder *b, const struct wtl_lowered *core)
{
    const struct wtl_attention *a = &core->op.attention;
    const double scores = core->count * a->batch * a->heads * a->q_len * a->kv_len;
    const double narrow = b->element_bytes, wide = WTL_FP32_BYTES;
    const bool widens = narrow < wide;
    const double scale_and_mask_bytes = 4 * narrow;
    const double widening_bytes = widens ? 2 * (narrow + wide) + 2 * (wide - narrow) : 0;
    const double copied =
        core->count * a->batch * a->heads * (a->q_len + a->kv_len) * (a->qk_dim + a->v_dim);

    wtl_add_stream(b, WTL_ROLE_ATTENTION, 2 * copied, 4);
    wtl_add_stream(b, WTL_ROLE_ATTENTION, scores * (scale_and_mask_bytes + widening_bytes) / narrow,
                   widens ? 4 : 2);
}

void wtl_finish_core(struct wtl_builder *b, struct wtl_lowered *core, double kv_len,
                     double key_bytes)
{
    const struct wtl_layer *layer = b->layer;
    const struct wtl_attention *a = &core->op.attention;

    if (!b->how->training && layer->mask != WTL_MASK_BIDIRECTIONAL) {
        const double span =
            layer->index.top_k > 0 ? a->window * a->q_len : a->window + a->q_len - 1;
        const double keys =
            wtl_least(a->window > 0 ? wtl_least(span, a->kv_len) : a->kv_len, kv_len);

        core->cache_bytes = b->runs * a->batch * keys * key_bytes;
    }
    if (b->how->sharding.cp > 1)
        wtl_split_context(&b->how->sharding, core);
    if (a->unfused && b->how->fusion.eager_softmax)
        add_eager_softmax(b, core);
}
