/* Kernel queries about mixers: the keys of a recurrent mixer's kernels, and op `mixer`, which is
 * the sum of what the lowering lists for one layer's mixer, without its communication. */
#include "base/approx.h"
#include "model/device/device.h"
#include "workloads/arch/lower/lower.h"
#include "workloads/kernel/kernel.h"
#include "workloads/query/context.h"

/* As in Qwen3-Next and Mamba-2. */
enum { HEAD_DIM = 128, TAPS = 4, DELTA_CHUNK = 64, SCAN_CHUNK = 256 };

enum wtl_status wtl_kernel_read_scan(const struct wtl_query *query, struct wtl_op *op,
                                     struct wtl_error *err)
{
    const double q_len = wtl_or(query->q_len, 1);
    const enum wtl_dtype usual =
        wtl_backends[op->backend].narrow_state ? wtl_precision_stream(&op->precision) : WTL_FP32;
    struct wtl_scan *scan = &op->scan;

    *scan = (struct wtl_scan){
        .batch = query->batch,
        .q_len = q_len,
        .heads = query->heads,
        .key_heads = wtl_or(query->kv_heads, query->heads),
        .key_dim = wtl_or(query->head_dim, HEAD_DIM),
        .value_dim = wtl_or(query->v_head_dim, wtl_or(query->head_dim, HEAD_DIM)),
        .taps = TAPS,
        .backward = query->backward,
        .chunk = q_len <= 1                ? 0
                 : op->kind == WTL_OP_SCAN ? SCAN_CHUNK
                                           : DELTA_CHUNK,
        .state_bytes =
            wtl_dtype_bytes(query->kv_dtype == WTL_UNSET ? usual : (enum wtl_dtype)query->kv_dtype),
    };
    scan->channels = scan->heads * scan->value_dim + 2 * scan->key_heads * scan->key_dim;
    if (query->heads % (int)scan->key_heads != 0)
        return wtl_fail(err, WTL_INVALID, "kv_heads %d does not divide %d heads; try 1 or %d",
                        query->kv_heads, query->heads, query->heads);
    return WTL_OK;
}

enum wtl_status wtl_kernel_read_module(const struct wtl_query *query, struct wtl_op *op,
                                       struct wtl_error *err)
{
    const double q_len = wtl_or(query->q_len, 1), kv_len = wtl_or(query->kv_len, q_len);

    op->module =
        (struct wtl_module){.tokens = query->batch * q_len, .prompt = q_len > 1 || kv_len <= q_len};
    if (kv_len < q_len)
        return wtl_fail(err, WTL_INVALID,
                        "kv_len %s is below q_len %s, but counts the new tokens too; raise it",
                        wtl_number(kv_len, 6).text, wtl_number(q_len, 6).text);
    return WTL_OK;
}

/* The kind of layer, among those with a mixer, that the model has most of; or -1. */
static int usual_kind(const struct wtl_arch *arch)
{
    struct wtl_stage whole;
    int usual = -1;

    wtl_arch_stage(arch, 1, 0, &whole);
    for (int kind = 0; kind < arch->kind_count; kind++) {
        const struct wtl_layer_traits traits = wtl_layer_traits_of(&arch->kinds[kind]);

        if ((traits.attends || traits.recurs) &&
            (usual < 0 || whole.kind_layers[kind] > whole.kind_layers[usual]))
            usual = kind;
    }
    return usual;
}

/* Row-wise kernels are left to the module's own term. A whole module's time cannot tell them apart,
 * and a fit that tried would charge every model's norms with what it could not explain here. */
static void add_list(const struct wtl_op *mixer, const struct wtl_op_list *list,
                     struct wtl_cost *cost, struct wtl_result *result)
{
    for (int i = 0; i < list->count; i++) {
        const struct wtl_lowered *item = &list->items[i];
        struct wtl_op op = item->op;
        struct wtl_cost part;

        if (item->part != WTL_PART_MIXER || wtl_role_is_collective((int)item->role) ||
            wtl_op_family(op.kind) == WTL_FAMILY_ROWS)
            continue;
        op.caller = mixer->caller;
        op.warm_l2 = mixer->warm_l2;
        op.operands = mixer->operands;
        wtl_op_cost(result->device, &op, &part);
        wtl_cost_add(cost, &part, item->count);
        if (result->detailed && item->count * part.time_s > 0)
            wtl_result_add_detail(result, "Operators", wtl_role_name(item->role), "%s, %s",
                                  wtl_op_names[op.kind],
                                  wtl_quantity(item->count * part.time_s, WTL_SECONDS, 3).text);
    }
}

enum wtl_status wtl_kernel_mixer_cost(struct wtl_context *context, const struct wtl_query *query,
                                      struct wtl_op *op, struct wtl_demand *demand,
                                      struct wtl_cost *cost, struct wtl_result *result,
                                      struct wtl_error *err)
{
    const double q_len = wtl_or(query->q_len, 1);
    const struct wtl_batch batch = {
        {{query->batch, q_len, wtl_or(query->kv_len, q_len), !op->module.prompt}}, 1};
    const struct wtl_arch *arch;
    struct wtl_lowering how;
    struct wtl_op_list list;

    WTL_TRY(wtl_context_arch(context, query, WTL_KEY_model, &arch, err));

    const int kind = usual_kind(arch);

    if (kind < 0)
        return wtl_fail(err, WTL_INVALID, "%s has no mixer to cost", arch->name);
    wtl_lowering_init(&how, arch);
    how.sharding.tp = query->tp;
    how.backend = op->backend;
    how.fusion.quantize = !wtl_backend_is_engine(op->backend);
    wtl_serving_precision(arch, wtl_weights_dtype(query->dtype), query->activation_dtype,
                          query->kv_dtype, wtl_weights_bits(query->dtype, query->weight_bits),
                          &how.precision);
    how.precision.everywhere = query->dtype != WTL_UNSET;
    op->precision = how.precision.matrices;
    WTL_TRY(wtl_device_check_precision(result->device, &op->precision, err));
    WTL_TRY(wtl_lowering_check(&how, 1, err));
    op->module.hidden = arch->hidden;
    op->module.query_width =
        (double)arch->kinds[kind].heads * arch->kinds[kind].head_dim / query->tp;
    wtl_op_demand(result->device, op, NULL, demand);

    /* The host's launches run alongside all the operators, and not only these. */
    struct wtl_demand glue = *demand;

    glue.terms.host_s = 0;
    wtl_demand_cost(result->device, op, &glue, cost);
    wtl_lower_layer(&how, kind, &batch, &list);
    add_list(op, &list, cost, result);
    return WTL_OK;
}
