/* From a query's keys to an operator. */
#include "workloads/kernel/kernel.h"

#include "base/approx.h"
#include "model/device/device.h"
#include "model/op/routing.h"
#include "workloads/query/caller.h"
#include "workloads/query/keys/kernel_choices.h"

const char *const wtl_kernel_ops[WTL_OP_KIND_COUNT] = {
#define OPERATOR(id, name, aliases, ...) WTL_OP_##id >= WTL_OP_STREAM ? NULL : name aliases,
#include "model/op/operators.def"
};

/* DeepSeek-V3's latent attention: a key is 128 columns of its own and 64 rotary ones, and comes
 * from a latent of 512. */
enum { HEAD_DIM = 128, MLA_ROPE_DIM = 64, MLA_LATENT_DIM = 512 };

typedef enum wtl_status reader(const struct wtl_query *query, struct wtl_op *op,
                               struct wtl_error *err);
static reader read_gemm, read_attention, read_moe, read_rows, read_collective;

/* The keys that belong to each family, the required ones first. */
static const struct family_keys {
    int required, count;
    enum wtl_key keys[13];
    const char *example;
    reader *read;
    bool multiplies; /* so the GPU must have kernels for its precision */
} family_keys[WTL_FAMILY_COUNT] = {
    [WTL_FAMILY_GEMM] = {3,
                         5,
                         {WTL_KEY_m, WTL_KEY_n, WTL_KEY_k, WTL_KEY_batch, WTL_KEY_input_quantized},
                         "m, n and k",
                         read_gemm,
                         true},
    [WTL_FAMILY_ATTENTION] = {1,
                              13,
                              {WTL_KEY_heads, WTL_KEY_q_len, WTL_KEY_kv_len, WTL_KEY_batch,
                               WTL_KEY_kv_heads, WTL_KEY_head_dim, WTL_KEY_v_head_dim,
                               WTL_KEY_causal, WTL_KEY_window, WTL_KEY_mask_density, WTL_KEY_scores,
                               WTL_KEY_fused, WTL_KEY_kv_dtype},
                              "heads, q_len and kv_len",
                              read_attention,
                              true},
    [WTL_FAMILY_MOE] = {5,
                        10,
                        {WTL_KEY_tokens, WTL_KEY_hidden, WTL_KEY_intermediate, WTL_KEY_experts,
                         WTL_KEY_top_k, WTL_KEY_tp, WTL_KEY_ep, WTL_KEY_routing, WTL_KEY_gated,
                         WTL_KEY_backward},
                        "tokens, hidden, intermediate, experts and top_k",
                        read_moe,
                        true},
    [WTL_FAMILY_ROWS] = {2,
                         3,
                         {WTL_KEY_tokens, WTL_KEY_hidden, WTL_KEY_residual},
                         "tokens and hidden",
                         read_rows,
                         false},
    [WTL_FAMILY_COLLECTIVE] = {2,
                               3,
                               {WTL_KEY_ranks, WTL_KEY_bytes, WTL_KEY_nodes},
                               "ranks and bytes",
                               read_collective,
                               false},
    [WTL_FAMILY_DISPATCH] = {5,
                             7,
                             {WTL_KEY_tokens, WTL_KEY_hidden, WTL_KEY_top_k, WTL_KEY_experts,
                              WTL_KEY_ranks, WTL_KEY_nodes, WTL_KEY_routing},
                             "tokens, hidden, top_k, experts and ranks",
                             wtl_kernel_read_exchange,
                             false},
    [WTL_FAMILY_STATE] = {1,
                          8,
                          {WTL_KEY_heads, WTL_KEY_batch, WTL_KEY_q_len, WTL_KEY_kv_heads,
                           WTL_KEY_head_dim, WTL_KEY_v_head_dim, WTL_KEY_kv_dtype,
                           WTL_KEY_backward},
                          "heads",
                          wtl_kernel_read_scan,
                          false},
    [WTL_FAMILY_MIXER] = {1,
                          6,
                          {WTL_KEY_model, WTL_KEY_batch, WTL_KEY_q_len, WTL_KEY_kv_len, WTL_KEY_tp,
                           WTL_KEY_kv_dtype},
                          "a model",
                          wtl_kernel_read_module,
                          false},
};

static enum wtl_status missing(const struct wtl_op *op, enum wtl_key key, struct wtl_error *err)
{
    return wtl_fail(err, WTL_INVALID, "%s is missing; op %s needs %s",
                    wtl_query_table.fields[key].name, wtl_op_names[op->kind],
                    family_keys[wtl_op_family(op->kind)].example);
}

static enum wtl_status read_gemm(const struct wtl_query *query, struct wtl_op *op,
                                 struct wtl_error *err)
{
    (void)err;
    op->gemm = (struct wtl_gemm){
        .m = query->m,
        .n = query->n,
        .k = query->k,
        .batch = query->batch,
        .input_quantized = query->input_quantized == WTL_UNSET ? !wtl_backend_is_engine(op->backend)
                                                               : query->input_quantized,
    };
    return WTL_OK;
}

static void read_widths(const struct wtl_query *query, struct wtl_op *op)
{
    struct wtl_attention *attention = &op->attention;

    if (op->kind == WTL_OP_MLA_DECODE) {
        attention->kv_heads = wtl_or(query->kv_heads, 1);
        attention->qk_dim =
            wtl_or(query->head_dim, wtl_or(query->v_head_dim, MLA_LATENT_DIM) + MLA_ROPE_DIM);
        attention->v_dim = wtl_or(query->v_head_dim, wtl_max(attention->qk_dim - MLA_ROPE_DIM, 1));
        return;
    }

    const bool latent = op->kind == WTL_OP_MLA_PREFILL;

    attention->kv_heads = wtl_or(query->kv_heads, query->heads);
    attention->qk_dim = wtl_or(query->head_dim, HEAD_DIM + (latent ? MLA_ROPE_DIM : 0));
    attention->v_dim = wtl_or(query->v_head_dim, latent ? HEAD_DIM : attention->qk_dim);
}

static enum wtl_status read_attention(const struct wtl_query *query, struct wtl_op *op,
                                      struct wtl_error *err)
{
    struct wtl_attention *attention = &op->attention;
    const enum wtl_dtype activation = op->precision.activation;
    const enum wtl_dtype usual_cache = activation > WTL_INT8 ? WTL_BF16 : activation;

    *attention = (struct wtl_attention){
        .batch = query->batch,
        .heads = query->heads,
        .q_len = wtl_or(query->q_len, op->kind == WTL_OP_MLA_DECODE ? 1 : query->kv_len),
        .kv_len = wtl_or(query->kv_len, query->q_len),
        .window = query->window,
        .mask_density = query->mask_density,
        .kv_dtype = query->kv_dtype == WTL_UNSET ? usual_cache : (enum wtl_dtype)query->kv_dtype,
        .causal = query->causal,
        .sigmoid = query->scores == WTL_SCORES_SIGMOID,
        .unfused = !query->fused,
    };
    read_widths(query, op);
    if (isnan(attention->kv_len))
        return missing(op, WTL_KEY_kv_len, err);
    if (attention->causal && attention->q_len > attention->kv_len)
        return wtl_fail(err, WTL_INVALID,
                        "kv_len %s is below q_len %s, but counts the new tokens too; raise it, or "
                        "set causal 0 for cross-attention",
                        wtl_number(attention->kv_len, 6).text,
                        wtl_number(attention->q_len, 6).text);
    if (query->heads % (int)attention->kv_heads != 0)
        return wtl_fail(err, WTL_INVALID, "kv_heads %d does not divide %d heads; try 1 or %d",
                        query->kv_heads, query->heads, query->heads);
    if (op->kind == WTL_OP_MLA_DECODE && attention->v_dim > attention->qk_dim)
        return wtl_fail(
            err, WTL_INVALID,
            "v_head_dim %d exceeds head_dim %d, of which the values are a part in mla_decode",
            query->v_head_dim, query->head_dim);
    return WTL_OK;
}

static enum wtl_status read_moe(const struct wtl_query *query, struct wtl_op *op,
                                struct wtl_error *err)
{
    op->moe = (struct wtl_moe){
        .tokens = query->tokens,
        .hidden = query->hidden,
        .intermediate = query->intermediate,
        .experts = query->experts,
        .top_k = query->top_k,
        .tp = query->tp,
        .ep = query->ep,
        .ungated = !query->gated,
        .pass = query->backward ? WTL_BACKWARD_INPUT : WTL_FORWARD,
    };
    if (query->top_k > query->experts)
        return wtl_fail(err, WTL_INVALID, "top_k %d exceeds the %d experts; try 1 to %d",
                        query->top_k, query->experts, query->experts);
    if (query->ep > query->experts)
        return wtl_fail(err, WTL_INVALID, "ep %d exceeds the %d experts; try 1 to %d", query->ep,
                        query->experts, query->experts);
    if (query->tp > query->intermediate)
        return wtl_fail(err, WTL_INVALID, "tp %d exceeds intermediate %d; try 1 to %d", query->tp,
                        query->intermediate, query->intermediate);
    return wtl_moe_set_routing(&op->moe, query->routing, err);
}

static enum wtl_status read_rows(const struct wtl_query *query, struct wtl_op *op,
                                 struct wtl_error *err)
{
    (void)err;
    op->rows = (struct wtl_rows){query->tokens, query->hidden,
                                 .residual = query->residual && op->kind <= WTL_OP_LAYERNORM};
    return WTL_OK;
}

static enum wtl_status read_collective(const struct wtl_query *query, struct wtl_op *op,
                                       struct wtl_error *err)
{
    op->collective = (struct wtl_collective){
        .ranks = query->ranks,
        .nodes = wtl_max(query->nodes, 0),
        .bytes = wtl_max(query->bytes, 1), /* an empty collective still synchronises */
    };
    if (query->nodes > query->ranks)
        return wtl_fail(err, WTL_INVALID, "nodes %d exceeds the %d ranks; try 1 to %d",
                        query->nodes, query->ranks, query->ranks);
    return WTL_OK;
}

enum wtl_status wtl_kernel_op(const struct wtl_query *query, const struct wtl_device *device,
                              struct wtl_op *op, struct wtl_error *err)
{
    if (query->op == WTL_UNSET)
        return wtl_fail(err, WTL_INVALID,
                        "op is missing; try gemm, attention, moe, rmsnorm or all_reduce");

    const enum wtl_dtype dtype =
        query->dtype == WTL_UNSET ? WTL_BF16 : (enum wtl_dtype)wtl_weights_dtype(query->dtype);
    const enum wtl_family family = wtl_op_family((enum wtl_op_kind)query->op);
    const struct family_keys *keys = &family_keys[family];
    const bool lowered = device->power_limit_w < device->gpu.power_limit_w;

    *op = (struct wtl_op){
        .kind = (enum wtl_op_kind)query->op,
        .backend = wtl_backend_find(query->backend),
        .precision = wtl_precision_of(dtype, query->activation_dtype,
                                      wtl_weights_bits(query->dtype, query->weight_bits)),
        .caller = wtl_caller_of(query),
        .warm_l2 = query->warm_l2,
        .operands = (enum wtl_operands)query->operands,
        .alone = true,
        .looped = query->sustained == WTL_UNSET ? lowered : query->sustained,
    };
    wtl_kernel_read_choice(query, op);
    for (int i = 0; i < keys->required; i++)
        if (!wtl_field_is_set(&wtl_query_table.fields[keys->keys[i]], query))
            return missing(op, keys->keys[i], err);
    if (keys->multiplies)
        WTL_TRY(wtl_device_check_precision(device, &op->precision, err));
    return keys->read(query, op, err);
}

static bool belongs(enum wtl_key key, const struct family_keys *keys)
{
    for (int i = 0; i < keys->count; i++)
        if (keys->keys[i] == key)
            return true;
    return false;
}

/* A key at its default is no mistake: tables of mixed operators fill every cell. */
static void warn_of_strays(const struct wtl_query *query, const struct wtl_op *op,
                           struct wtl_result *result)
{
    const struct family_keys *own = &family_keys[wtl_op_family(op->kind)];

    for (enum wtl_key key = wtl_query_next_given(query, 0); key < WTL_KEY_COUNT;
         key = wtl_query_next_given(query, (int)key + 1)) {
        const struct wtl_field *field = &wtl_query_table.fields[key];
        bool stray = false;

        if (belongs(key, own))
            continue;
        for (size_t family = 0; family < WTL_FAMILY_COUNT; family++)
            stray |= belongs(key, &family_keys[family]);
        if (stray && wtl_field_number(field, query) != field->initial)
            wtl_result_warn(result, "op %s ignores %s", wtl_op_names[op->kind], field->name);
    }
}

void wtl_kernel_warn(const struct wtl_query *query, const struct wtl_op *op,
                     struct wtl_result *result)
{
    const struct wtl_device *device = result->device;
    const enum wtl_dtype math = wtl_device_math_dtype(device, &op->precision);

    warn_of_strays(query, op, result);
    wtl_kernel_warn_of_choice(query, op, result);
    if (family_keys[wtl_op_family(op->kind)].multiplies && math != op->precision.activation)
        wtl_result_warn(result, "%s has no %s units, so it multiplies in %s", device->gpu.name,
                        wtl_dtype_name(op->precision.activation), wtl_dtype_name(math));
    if (op->backend == WTL_BACKEND_CUSTOM)
        wtl_result_warn(
            result, "backend %s is not a shipped one, so it counts as typical unless calibrated",
            query->backend);
    if (query->sustained == 0 && device->power_limit_w < device->gpu.power_limit_w)
        wtl_result_warn(result,
                        "a burst ends before the power limit acts; set sustained 1 to see it");
}
