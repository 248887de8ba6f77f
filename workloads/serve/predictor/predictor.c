#include "workloads/serve/predictor/predictor.h"

#include "base/approx.h"
#include "workloads/serve/modes/pools.h"

#include <stdlib.h>

/* Added for each token of context, so that rounding cannot make a flat stretch fall. */
#define TILT_S 0x1p-43

static double cache_bytes(const struct wtl_service *service, double tokens)
{
    return wtl_replica_cache_bytes(&service->replica, tokens) +
           wtl_draft_cache_bytes(service, tokens);
}

/* The cache grows linearly between the layers' windows, so its slopes there describe it. Pools of
 * fixed shares have corners of their own, and are left to wtl_predictor_cache_bytes(). */
static void describe_cache(struct wtl_predictor *predictor, const struct wtl_service *pooled)
{
    struct wtl_service plain = *pooled;
    const struct wtl_service *service = &plain;
    double from = 0;

    plain.replica.memory.least_sequence_bytes = plain.replica.memory.least_token_bytes = 0;
    predictor->state_bytes = cache_bytes(service, 0);
    while (isfinite(from)) {
        const int count = predictor->growth_count++;
        const double bytes = cache_bytes(service, from + 1) - cache_bytes(service, from);
        double next = INFINITY;

        for (int kind = 0; kind < predictor->arch.kind_count; kind++) {
            const double reach = wtl_layer_traits_of(&predictor->arch.kinds[kind]).cached_tokens;

            if (reach > from)
                next = wtl_min(next, reach);
        }
        if (count > 0)
            predictor->growth[count - 1].bytes -= bytes;
        predictor->growth[count].reach = next;
        predictor->growth[count].bytes = bytes;
        from = next;
    }
}

double wtl_predictor_cache_bytes(const struct wtl_predictor *predictor, double tokens)
{
    double bytes = predictor->state_bytes;

    for (int i = 0; i < predictor->growth_count; i++)
        bytes += predictor->growth[i].bytes * wtl_min(tokens, predictor->growth[i].reach);
    return wtl_max(bytes, wtl_replica_least_cache_bytes(&predictor->replica, tokens));
}

double wtl_predictor_token_bytes(const struct wtl_predictor *predictor)
{
    const double far = WTL_MAX_TOKENS;
    double bytes = 0;

    for (int i = 0; i < predictor->growth_count; i++)
        bytes += predictor->growth[i].bytes;
    return wtl_max(bytes, wtl_replica_least_cache_bytes(&predictor->replica, far) / far);
}

static enum wtl_status prepare_service(struct wtl_context *context, const struct wtl_query *query,
                                       struct wtl_service *service, struct wtl_error *err)
{
    const struct wtl_replica_memory *memory = &service->replica.memory;
    struct wtl_replica_spec spec;

    if (wtl_is_disaggregated(query))
        return wtl_fail(err, WTL_INVALID,
                        "steps are predicted for one pool at a time; leave out disaggregated and "
                        "the prefill pool's keys");
    WTL_TRY(wtl_replica_spec_of_query(context, query, WTL_KEY_gpu, &spec, err));
    WTL_TRY(wtl_service_prepare(service, context, query, spec, err));
    if (memory->limit_bytes > cache_bytes(service, 1))
        return WTL_OK;
    return wtl_fail(err, WTL_INVALID,
                    "%s does not fit: it needs %s GiB more on each %s before any request; try a "
                    "higher tp or pp, or a narrower dtype",
                    spec.arch->name,
                    wtl_number((cache_bytes(service, 1) - memory->limit_bytes) / WTL_GIB, 3).text,
                    spec.device->gpu.name);
}

enum wtl_status wtl_predictor_new(struct wtl_context *context, const struct wtl_query *query,
                                  struct wtl_predictor **out, struct wtl_error *err)
{
    struct wtl_service service;
    const struct wtl_replica *replica = &service.replica;

    *out = NULL;
    if (query->images > 0)
        return wtl_fail(err, WTL_INVALID,
                        "steps are predicted without a vision tower; leave images out, and count "
                        "their tokens in the prompt");
    WTL_TRY(prepare_service(context, query, &service, err));

    struct wtl_predictor *predictor = calloc(1, sizeof *predictor);

    if (!predictor)
        return wtl_fail_no_memory(err);
    predictor->replica = *replica;
    predictor->device = *replica->device;
    predictor->engine = *replica->engine;
    predictor->arch = *replica->how.arch;
    if (!wtl_counts_build(&predictor->counts, replica, &predictor->arena) ||
        !wtl_mixers_build(&predictor->mixers, &service, &predictor->arena)) {
        wtl_predictor_free(predictor);
        return wtl_fail_no_memory(err);
    }
    predictor->replica.device = &predictor->device;
    predictor->replica.engine = &predictor->engine;
    predictor->replica.how.arch = &predictor->arch;
    wtl_throttle_prepare(&predictor->throttle, &predictor->device);
    describe_cache(predictor, &service);
    predictor->waiting_w = wtl_power_waiting_w(replica->device) * replica->gpus;
    predictor->decode_width = wtl_decode_tokens(&service);
    predictor->decode_gain = service.draft.gain;
    /* A model that leaves nothing at the engine's usual share runs with the most it can have. */
    predictor->pool_bytes = wtl_or(replica->memory.pool_bytes, replica->memory.limit_bytes);
    *out = predictor;
    return WTL_OK;
}

void wtl_predictor_free(struct wtl_predictor *predictor)
{
    if (predictor)
        wtl_arena_free(&predictor->arena);
    free(predictor);
}

static double tokens_decoded(const struct wtl_predictor *predictor,
                             const struct wtl_mixer_load *totals)
{
    return wtl_ceil(totals->decodes) * predictor->decode_width;
}

/* `amounts` holds the mixers' work already. */
static struct wtl_step_estimate finish(const struct wtl_predictor *predictor,
                                       const struct wtl_mixer_load *totals, double in_flight,
                                       struct wtl_amounts *amounts)
{
    const double decoded = tokens_decoded(predictor, totals);
    const struct wtl_load load = {.tokens = decoded + totals->prefill_tokens,
                                  .sequences = totals->decodes + totals->prefills,
                                  .has_prefill = totals->prefills > 0};
    struct wtl_step_estimate estimate = {0};
    struct wtl_work work = {0};

    if (load.sequences <= 0)
        return estimate;
    wtl_stairs_add(&predictor->counts.tokens, load.tokens, amounts);
    wtl_stairs_add(&predictor->counts.decode_tokens, decoded, amounts);
    wtl_stairs_add(&predictor->counts.prefill_tokens, totals->prefill_tokens, amounts);
    wtl_stairs_add(&predictor->counts.head, decoded + totals->prefills, amounts);
    wtl_amounts_to_work(amounts, &work);

    const struct wtl_pace pace = wtl_replica_pace(&predictor->replica, &work, &load, in_flight);
    const double tilt_s = TILT_S * (load.tokens + totals->decode_keys + totals->prefill_keys);

    wtl_throttle_settle(&predictor->throttle, amounts, &pace, &estimate.time_s, &estimate.energy_j);
    estimate.spare_s =
        pace.runs_ahead *
        ((estimate.time_s > pace.issue_s ? estimate.time_s
                                         : wtl_min(work.cost.time_s + pace.wait_s, pace.issue_s)) -
         pace.issue_s);
    estimate.holding_s = pace.holding_s;
    estimate.time_s += tilt_s;
    estimate.energy_j =
        predictor->replica.gpus * (estimate.energy_j + tilt_s * predictor->device.power_limit_w);
    return estimate;
}

struct wtl_step_estimate wtl_predict_sequences(const struct wtl_predictor *predictor,
                                               const struct wtl_sequences *sequences,
                                               double in_flight)
{
    struct wtl_amounts amounts = {0};
    const struct wtl_mixer_load totals =
        wtl_mixers_add_sequences(&predictor->mixers, sequences, predictor->replica.dp, &amounts);

    return finish(predictor, &totals, in_flight, &amounts);
}

struct wtl_step_estimate wtl_predict_sums(const struct wtl_predictor *predictor,
                                          const struct wtl_sums *sums)
{
    struct wtl_amounts amounts = {0};
    const struct wtl_mixer_load totals = wtl_mixers_add_sums(&predictor->mixers, sums, &amounts);

    return finish(predictor, &totals, 1, &amounts);
}

static double prefill_tokens_in(const struct wtl_sequences *sequences, double *decodes)
{
    double tokens = 0;

    *decodes = 0;
    for (size_t i = 0; i < sequences->count; i += sequences->stride) {
        const uint32_t fresh = sequences->items[i].new_tokens;

        *decodes += fresh == 1;
        tokens += fresh > 1 ? fresh : 0;
    }
    return tokens;
}

/* A rank without work runs a dummy token, to take part in the exchanges. */
static struct wtl_step_estimate rank_step(const struct wtl_predictor *predictor,
                                          const struct wtl_sequences *sequences,
                                          double expert_tokens, double in_flight)
{
    const struct wtl_sequence dummy = {1, 0};
    struct wtl_amounts work = {0}, own = {0};
    struct wtl_mixer_load totals =
        wtl_mixers_add_sequences(&predictor->mixers, sequences, 1, &work);

    if (totals.decodes + totals.prefills <= 0)
        totals = wtl_mixers_add_sequences(&predictor->mixers, &(struct wtl_sequences){&dummy, 1, 1},
                                          1, &work);
    wtl_stairs_add(&predictor->counts.expert_tokens, expert_tokens, &work);
    wtl_stairs_add(&predictor->counts.expert_tokens,
                   tokens_decoded(predictor, &totals) + totals.prefill_tokens, &own);
    for (int a = 0; a < WTL_AMOUNTS; a++)
        work.of[a] -= own.of[a];
    return finish(predictor, &totals, in_flight, &work);
}

struct wtl_step_estimate wtl_predict_ranks(const struct wtl_predictor *predictor,
                                           const struct wtl_sequences *ranks, double in_flight)
{
    const int count = predictor->replica.dp;
    struct wtl_step_estimate mean = {0}, slowest = {0};
    double most_decodes = 0, mean_prefill_tokens = 0;

    if (count == 1)
        return wtl_predict_sequences(predictor, ranks, in_flight);
    for (int rank = 0; rank < count; rank++) {
        double decodes = 0;

        mean_prefill_tokens += prefill_tokens_in(&ranks[rank], &decodes) / count;
        most_decodes = wtl_max(most_decodes, decodes);
    }
    for (int rank = 0; rank < count; rank++) {
        const struct wtl_step_estimate step = rank_step(
            predictor, &ranks[rank],
            wtl_max(most_decodes * predictor->decode_width + mean_prefill_tokens, 1), in_flight);

        if (step.time_s > slowest.time_s)
            slowest = step;
        mean.time_s += step.time_s / count;
        mean.energy_j += step.energy_j / count;
    }
    slowest.energy_j = mean.energy_j + (slowest.time_s - mean.time_s) * predictor->waiting_w;
    return slowest;
}
