/* Speculative decoding: what drafting costs, and what it gains. */
#include "base/approx.h"
#include "workloads/serve/service/service.h"

/* Level k of the draft is reached with probability a^k, and the verifier always adds a token of its
 * own, so a step gains 1 + a + ... + a^depth. Further candidates at a level are less and less
 * likely: the chance that all w fail is taken to be (1 - a) / sqrt(w). */
static double gain_of(double acceptance, double depth, double width)
{
    const double level = 1 - (1 - acceptance) / sqrt(width);

    return level < 1 ? (1 - pow(level, depth + 1)) / (1 - level) : depth + 1;
}

static enum wtl_status set_gain(struct wtl_draft *draft, const struct wtl_query *query,
                                struct wtl_error *err)
{
    if (isnan(query->acceptance_rate) == isnan(query->accepted_tokens))
        return wtl_fail(err, WTL_INVALID,
                        "speculation needs one of acceptance_rate (such as 0.7) and "
                        "accepted_tokens (such as 2.5)");
    if (query->accepted_tokens > query->draft_tokens + 1)
        return wtl_fail(
            err, WTL_INVALID,
            "with draft_tokens %d a step gains at most %d tokens; lower accepted_tokens "
            "or raise draft_tokens",
            query->draft_tokens, query->draft_tokens + 1);
    draft->depth = query->draft_tokens;
    draft->width = query->draft_width;
    draft->gain = isnan(query->accepted_tokens)
                      ? gain_of(query->acceptance_rate, draft->depth, draft->width)
                      : query->accepted_tokens;
    return WTL_OK;
}

/* The draft model shares the target's tp group if its heads allow that, and is never offloaded. */
static enum wtl_status prepare_model(struct wtl_draft *draft, struct wtl_context *context,
                                     const struct wtl_query *query,
                                     const struct wtl_replica_spec *target, struct wtl_error *err)
{
    struct wtl_replica_spec spec = {
        .device = target->device, .engine = target->engine, .tp = target->tp};

    if (!*query->draft_model)
        return wtl_fail(err, WTL_INVALID, "speculation by a model needs draft_model");
    WTL_TRY(wtl_context_arch(context, query, WTL_KEY_draft_model, &spec.arch, err));
    if (spec.arch->generation != WTL_GENERATION_AUTOREGRESSIVE)
        return wtl_fail(err, WTL_INVALID, "draft_model %s does not generate a token at a time",
                        spec.arch->name);
    wtl_arch_precision(spec.arch, WTL_UNSET, WTL_UNSET, query->kv_dtype, 0, &spec.precision);
    if (wtl_replica_prepare(&draft->model, &spec, NULL) != WTL_OK) {
        spec.tp = 1;
        spec.precision = target->precision;
        WTL_TRY(wtl_replica_prepare(&draft->model, &spec, err));
    }
    draft->weight_bytes = draft->model.memory.weight_bytes;
    return WTL_OK;
}

static void add_module(const struct wtl_replica *replica, const struct wtl_group *group,
                       double times, struct wtl_work *work)
{
    const struct wtl_batch batch = {{*group}, 1};
    struct wtl_op_list list;

    wtl_lower_mtp(&replica->how, &batch, &list);
    wtl_replica_add_list(replica, &list, times, work);
}

static double module_bytes(const struct wtl_replica *replica)
{
    const struct wtl_batch batch = {{{1, 1, 1, true}}, 1};
    struct wtl_op_list list;
    struct wtl_weights weights = {0};

    wtl_lower_mtp(&replica->how, &batch, &list);
    wtl_weights_add(&weights, &list, 1);
    return weights.bytes;
}

enum wtl_status wtl_draft_prepare(struct wtl_service *service, struct wtl_context *context,
                                  const struct wtl_query *query,
                                  const struct wtl_replica_spec *spec, struct wtl_error *err)
{
    struct wtl_draft *draft = &service->draft;
    struct wtl_replica *replica = &service->replica;
    const enum wtl_speculation implied =
        *query->draft_model ? WTL_SPECULATION_MODEL : WTL_SPECULATION_NONE;

    draft->kind =
        query->speculation == WTL_UNSET ? implied : (enum wtl_speculation)query->speculation;
    draft->depth = draft->width = draft->weight_bytes = 0;
    draft->gain = 1;
    if (query->speculation == WTL_UNSET && draft->kind == WTL_SPECULATION_NONE &&
        !(isnan(query->acceptance_rate) && isnan(query->accepted_tokens)))
        return wtl_fail(err, WTL_INVALID,
                        "nothing drafts the tokens to accept; give draft_model, or speculation "
                        "head or mtp");
    if (draft->kind == WTL_SPECULATION_NONE)
        return WTL_OK;
    if (spec->arch->generation != WTL_GENERATION_AUTOREGRESSIVE)
        return wtl_fail(err, WTL_INVALID,
                        "%s does not generate a token at a time, so it cannot speculate",
                        spec->arch->name);
    if (draft->kind == WTL_SPECULATION_MTP && spec->arch->mtp_layers == 0)
        return wtl_fail(err, WTL_INVALID,
                        "%s has no multi-token-prediction layer; try speculation head",
                        spec->arch->name);
    WTL_TRY(set_gain(draft, query, err));
    replica->has_draft_model = draft->kind == WTL_SPECULATION_MODEL;
    if (replica->has_draft_model)
        WTL_TRY(prepare_model(draft, context, query, spec, err));
    else
        draft->weight_bytes = module_bytes(replica);
    replica->draft_layers =
        draft->depth * (replica->has_draft_model ? draft->model.whole.layers : 1);
    return WTL_OK;
}

double wtl_draft_cache_bytes(const struct wtl_service *service, double context)
{
    const struct wtl_lowering *how = &service->replica.how;

    if (service->draft.kind == WTL_SPECULATION_NONE)
        return 0;
    if (service->draft.kind == WTL_SPECULATION_MODEL)
        return wtl_replica_cache_bytes(&service->draft.model, context);
    return wtl_layer_cache_bytes(how, wtl_arch_kind_of(how->arch, how->arch->layers - 1), context);
}

/* Drafting runs on the last stage, after the head, and is one row of a breakdown. */
static void add_passes(const struct wtl_service *service, const struct wtl_group *group,
                       double passes, struct wtl_work *work)
{
    const bool model = service->draft.kind == WTL_SPECULATION_MODEL;
    const struct wtl_replica *replica = model ? &service->draft.model : &service->replica;
    struct wtl_work pass = {0};

    if (model) {
        const struct wtl_batch batch = {{*group}, 1};

        wtl_replica_add_tokens(replica, &batch, &pass);
        wtl_replica_add_context(replica, group, &pass);
    } else {
        add_module(replica, group, 1, &pass);
    }
    if (group->decode)
        wtl_replica_add_head(replica, group->sequences * group->q_len, &pass);
    pass.head_s = pass.cost.time_s;
    wtl_work_add(work, &pass, passes);
    if (work->rows)
        wtl_cost_add(&work->rows[WTL_ROW_DRAFT], &pass.cost, passes);
}

void wtl_draft_add_decode(const struct wtl_service *service, double sequences,
                          struct wtl_work *work)
{
    const struct wtl_group level = {sequences, service->draft.width, service->request.context,
                                    true};

    if (service->draft.kind != WTL_SPECULATION_NONE && sequences > 0)
        add_passes(service, &level, service->draft.depth, work);
}

void wtl_draft_add_prefill(const struct wtl_service *service, const struct wtl_group *prompts,
                           struct wtl_work *work)
{
    if (service->draft.kind != WTL_SPECULATION_NONE)
        add_passes(service, prompts, 1, work);
}
