/* The backward pass of each forward operator.
 *
 *     y = x w        dx = dy w' and, if w is trained, dw = x' dy
 *     attention      one kernel, which computes the scores again
 *     scan           likewise, with the states of the chunks
 *     row-wise       the same kernel, with one more operand
 *     dispatch       combine, and the reverse
 *     all-gather     reduce-scatter, and the reverse; other collectives are their own gradients
 *
 * A layer's matrices come in pairs of opposite shapes, so the products for dx together are those of
 * the forward pass, and are listed as such. That for dw sums over tokens, and has its own shape. */
#include "base/approx.h"
#include "workloads/arch/lower/training/passes.h"

/* A row-wise kernel reads what the one before has just written, which may still be in L2. That
 * depends on the size of each kernel, so a stream is cut into its launches. */
static void read_from_cache(struct wtl_lowered *item)
{
    struct wtl_stream *stream = &item->op.stream;

    item->op.warm_l2 = true;
    if (item->op.kind != WTL_OP_STREAM || stream->launches <= 1)
        return;

    const double share = 1 / stream->launches;

    item->count *= stream->launches;
    *stream = (struct wtl_stream){share * stream->bytes, share * stream->flops,
                                  share * stream->tensor_flops, 1, false};
}

static void train_attention(const struct wtl_recipe *recipe, struct wtl_lowered *item)
{
    struct wtl_attention *shape = &item->op.attention;

    shape->mask_density = wtl_or(shape->mask_density, 1) * wtl_or(recipe->mask_density, 1);
    if (recipe->dense_windows && item->op.kind == WTL_OP_ATTENTION && shape->window > 0 &&
        shape->window < shape->kv_len) {
        shape->window = 0;
        shape->causal = false;
        shape->general = true;
    }
    if (recipe->dense_windows && wtl_or(shape->v_dim, shape->qk_dim) != shape->qk_dim)
        shape->general = true;
    if (recipe->fp8_attention && !shape->unfused) {
        item->saved_bytes /= wtl_dtype_bytes(item->op.precision.activation);
        item->op.precision = wtl_precision_of(WTL_FP8, -1, 0);
        shape->kv_dtype = WTL_FP8;
    }
    if (shape->unfused)
        item->saved_bytes += item->count * shape->batch * shape->heads * shape->q_len *
                             shape->kv_len * WTL_DROPOUT_SAVED_BYTES;
}

/* Only the gradient of a weight needs the product's input. */
static void keep_for_adapters(const struct wtl_lowering *how, struct wtl_lowered *item)
{
    const struct wtl_gemm *gemm = &item->op.gemm;

    if (wtl_adapter_parameters(how, item) <= 0)
        item->saved_bytes = 0;
    else if (how->recipe.copies_inputs)
        item->saved_bytes = item->count * wtl_or(gemm->batch, 1) * gemm->m * gemm->k *
                            wtl_dtype_bytes(how->precision.base);
}

void wtl_lower_for_training(const struct wtl_lowering *how, struct wtl_op_list *list)
{
    const struct wtl_recipe *recipe = &how->recipe;

    for (int i = 0; i < list->count; i++) {
        struct wtl_lowered *item = &list->items[i];
        const enum wtl_family family = wtl_op_family(item->op.kind);

        if (family == WTL_FAMILY_ROWS)
            read_from_cache(item);
        else if (family == WTL_FAMILY_ATTENTION)
            train_attention(recipe, item);
        else if (item->role == WTL_ROLE_CP_COMM && recipe->keeps_noised)
            item->op.collective.bytes /= 2;
        if (item->input == WTL_INPUT_STREAM && how->sharding.sequence_parallel &&
            recipe->keeps_gathered)
            item->saved_bytes *= how->sharding.tp;
        if (recipe->adapter_rank > 0 && item->op.kind == WTL_OP_GEMM && item->parameters > 0)
            keep_for_adapters(how, item);
    }
}

static void add_product(const struct wtl_lowering *how, const struct wtl_lowered *item,
                        struct wtl_pass_list *passes)
{
    const bool trained = how->recipe.adapter_rank <= 0 || item->parameters <= 0;
    struct wtl_op op = item->op;

    /* Weights that are only stored narrow are widened by a kernel of their own. */
    if (!wtl_dtype_is_quantised(op.precision.activation))
        op.precision = wtl_precision_of(op.precision.activation, -1, 0);
    if (op.kind == WTL_OP_MOE) {
        wtl_add_expert_passes(how, &op, trained, passes);
        return;
    }
    wtl_add_pass(passes, &op, WTL_FORWARD, item->role, 1);
    wtl_repeat_pass(passes, 0, 1);
    op.gemm.pass = WTL_BACKWARD_WEIGHT;
    if (trained)
        wtl_add_pass(passes, &op, WTL_BACKWARD_WEIGHT, item->role, 1);
}

static enum wtl_op_kind mirrored(enum wtl_op_kind kind)
{
    if (wtl_op_family(kind) == WTL_FAMILY_DISPATCH)
        return kind == WTL_OP_DISPATCH ? WTL_OP_COMBINE : WTL_OP_DISPATCH;
    if (kind == WTL_OP_ALL_GATHER)
        return WTL_OP_REDUCE_SCATTER;
    return kind == WTL_OP_REDUCE_SCATTER ? WTL_OP_ALL_GATHER : kind;
}

/* Whether the backward pass needs again what the forward one received and did not keep: a GEMM's
 * gathered input, or other GPUs' keys and values. */
static bool fetched_again(const struct wtl_recipe *recipe, const struct wtl_lowered *item)
{
    if (item->role == WTL_ROLE_CP_COMM)
        return item->op.kind != WTL_OP_ALL_TO_ALL;
    return item->role == WTL_ROLE_TP_COMM && item->op.kind == WTL_OP_ALL_GATHER &&
           !recipe->keeps_gathered && recipe->adapter_rank <= 0;
}

static void add_collective(const struct wtl_lowering *how, const struct wtl_lowered *item,
                           struct wtl_pass_list *passes)
{
    struct wtl_op op = item->op;

    wtl_add_pass(passes, &op, WTL_FORWARD, item->role, 1);
    if (fetched_again(&how->recipe, item))
        wtl_repeat_pass(passes, 0, 1);
    /* The tokens that enter the embedding have no gradient. */
    if (item->part == WTL_PART_EMBEDDING && op.kind == WTL_OP_ALL_REDUCE)
        return;
    op.kind = mirrored(op.kind);
    wtl_add_pass(passes, &op, WTL_BACKWARD_INPUT, item->role, 1);
}

void wtl_lower_passes(const struct wtl_lowering *how, const struct wtl_lowered *item,
                      struct wtl_pass_list *passes)
{
    struct wtl_op op = item->op;

    passes->count = 0;
    if (op.kind == WTL_OP_GEMM || op.kind == WTL_OP_MOE) {
        add_product(how, item, passes);
    } else if (wtl_role_is_collective((int)item->role)) {
        add_collective(how, item, passes);
    } else if (wtl_op_family(op.kind) == WTL_FAMILY_ATTENTION) {
        wtl_add_pass(passes, &op, WTL_FORWARD, item->role, 1);
        if (op.kind == WTL_OP_INDEX || op.kind == WTL_OP_SPARSE)
            op.attention.backward = true;
        else
            op.kind = WTL_OP_ATTENTION_BACKWARD;
        wtl_add_pass(passes, &op, WTL_BACKWARD_INPUT, item->role, 1);
    } else if (wtl_op_family(op.kind) == WTL_FAMILY_STATE) {
        wtl_add_pass(passes, &op, WTL_FORWARD, item->role, 1);
        op.scan.backward = true;
        wtl_add_pass(passes, &op, WTL_BACKWARD_INPUT, item->role, 1);
    } else {
        wtl_add_pass(passes, &op, WTL_FORWARD, item->role, 1);
        wtl_repeat_pass(passes, 0, item->role == WTL_ROLE_RESIDUAL ? 1 : WTL_STREAM_BACKWARD);
    }
}
