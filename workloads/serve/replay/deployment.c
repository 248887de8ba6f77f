/* One scheduler stands for all the micro-batches in a rank's pipeline. */
#include "workloads/serve/replay/deployment.h"

#include "base/approx.h"
#include "workloads/query/pools.h"

enum { MAX_COUPLED_RANKS = 1024 };

static struct wtl_step_estimate plain_step(const void *self, const struct wtl_sequences *ranks)
{
    return wtl_predict_ranks(self, ranks, 1);
}

/* The sequences are dealt into micro-batches. None can overtake, so the slowest sets the pace. */
static struct wtl_step_estimate pipelined_step(const void *self, const struct wtl_sequences *ranks)
{
    const struct wtl_predictor *predictor = self;
    const int count = predictor->replica.dp;
    struct wtl_sequences dealt[MAX_COUPLED_RANKS];
    struct wtl_step_estimate mean = {0};
    double slowest_s = 0, most = 0;

    for (int rank = 0; rank < count; rank++) {
        double active = 0;

        for (size_t i = 0; i < ranks[rank].count; i++)
            active += ranks[rank].items[i].new_tokens > 0;
        most = wtl_max(most, active);
    }

    const size_t batches = (size_t)wtl_clamp(most, 1, predictor->replica.pp);

    for (size_t batch = 0; batch < batches; batch++) {
        for (int rank = 0; rank < count; rank++)
            dealt[rank] = batch < ranks[rank].count
                              ? (struct wtl_sequences){ranks[rank].items + batch,
                                                       ranks[rank].count - batch, batches}
                              : (struct wtl_sequences){NULL, 0, 1};

        const struct wtl_step_estimate step = wtl_predict_ranks(predictor, dealt, (double)batches);

        slowest_s = wtl_max(slowest_s, step.time_s);
        mean.time_s += step.time_s / (double)batches;
        mean.energy_j += step.energy_j / (double)batches;
    }
    return (struct wtl_step_estimate){.time_s = slowest_s,
                                      .energy_j = mean.energy_j +
                                                  (slowest_s - mean.time_s) * predictor->waiting_w};
}

static double cache_bytes(const void *self, double tokens)
{
    return wtl_predictor_cache_bytes(self, tokens);
}

static double shared_saving(const void *self, double tokens, double sequences)
{
    return wtl_replica_shared_saving(&((const struct wtl_predictor *)self)->replica, tokens,
                                     sequences);
}

static struct wtl_server_model model_of(const struct wtl_predictor *predictor,
                                        const struct wtl_query *query, int block_tokens)
{
    const struct wtl_replica *replica = &predictor->replica;
    const struct wtl_engine *engine = &predictor->engine;
    const double budget = replica->token_budget * replica->pp;

    return (struct wtl_server_model){
        .self = predictor,
        .stages = replica->pp,
        .step = replica->pp > 1 ? pipelined_step : plain_step,
        .cache_bytes = cache_bytes,
        .shared_saving = shared_saving,
        .ranks = (size_t)replica->dp,
        .gpus = replica->gpus,
        .waiting_w = predictor->waiting_w,
        .pool_bytes = predictor->pool_bytes,
        .host_bytes = query->prefix_on_host ? predictor->device.cluster.host_memory_bytes : 0,
        .host_bytes_per_s = wtl_replica_host_bytes_per_s(replica),
        .token_budget = budget,
        .max_chunk = replica->token_budget,
        .max_running = (size_t)wtl_clamp(replica->max_sequences, 1, budget),
        .policy = replica->policy,
        .decode_tokens = predictor->decode_gain,
        .request_s = wtl_replica_request_s(replica, 0),
        .prompt_token_s = engine->front_end.prompt_token_s * wtl_replica_host_scale(replica),
        .queued_steps = wtl_steps_waited(&engine->scheduler),
        .block_tokens = block_tokens,
        .prefix_hit_rate = query->prefix_hit_rate,
    };
}

/* The ranks of a dense model have nothing to wait for, so each is a server of its own. */
static enum wtl_status open_pool(struct wtl_deployment *deployment, struct wtl_context *context,
                                 const struct wtl_query *query, bool prefill, int block_tokens,
                                 struct wtl_pool_spec *pool, struct wtl_error *err)
{
    const struct wtl_arch *arch = NULL;
    struct wtl_query own;

    wtl_pool_query(query, prefill, &own);
    WTL_TRY(wtl_context_arch(context, &own, WTL_KEY_model, &arch, err));
    if (arch->generation != WTL_GENERATION_AUTOREGRESSIVE)
        return wtl_fail(err, WTL_INVALID,
                        "a replay generates a token at a time, which %s does not; ask `wattline "
                        "infer` instead",
                        arch->name);
    *pool = (struct wtl_pool_spec){&deployment->models[prefill], own.replicas,
                                   wtl_arch_experts(arch) > 0 ? 1 : own.dp};
    own.dp /= pool->servers;
    if (own.max_running > 0)
        own.max_running = (own.max_running + pool->servers - 1) / pool->servers;
    if (own.dp > MAX_COUPLED_RANKS)
        return wtl_fail(err, WTL_INVALID, "dp is %d, but a replay takes at most %d", own.dp,
                        MAX_COUPLED_RANKS);
    WTL_TRY(wtl_predictor_new(context, &own, &deployment->predictors[prefill], err));
    deployment->models[prefill] = model_of(deployment->predictors[prefill], &own, block_tokens);
    deployment->models[prefill].only_prefills = prefill;
    return WTL_OK;
}

enum wtl_status wtl_deployment_open(struct wtl_deployment *deployment, struct wtl_context *context,
                                    const struct wtl_query *query, int block_tokens,
                                    struct wtl_replay_spec *spec, struct wtl_error *err)
{
    *deployment = (struct wtl_deployment){0};
    spec->prefill = (struct wtl_pool_spec){0};
    WTL_TRY(open_pool(deployment, context, query, false, block_tokens, &spec->pool, err));
    if (!wtl_is_disaggregated(query))
        return WTL_OK;
    WTL_TRY(open_pool(deployment, context, query, true, block_tokens, &spec->prefill, err));

    const struct wtl_predictor *to = deployment->predictors[0], *from = deployment->predictors[1];
    const double far = WTL_MAX_REQUEST_TOKENS;
    const double transfer_s =
        wtl_max(wtl_replica_transfer_s(&to->replica, query->kv_link_gbps, far),
                wtl_replica_transfer_s(&from->replica, query->kv_link_gbps, far));

    spec->link_bytes_per_s = wtl_or(cache_bytes(to, far) / transfer_s, INFINITY);
    spec->handover_s = from->engine.front_end.handover_s * wtl_replica_host_scale(&from->replica);
    return WTL_OK;
}

void wtl_deployment_close(struct wtl_deployment *deployment)
{
    wtl_predictor_free(deployment->predictors[0]);
    wtl_predictor_free(deployment->predictors[1]);
    *deployment = (struct wtl_deployment){0};
}
