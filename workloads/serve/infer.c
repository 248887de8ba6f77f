/* Requests that are all alike. */
#include "workloads/serve/infer.h"
#include <string.h>

#include "base/approx.h"
#include "model/device/device.h"
#include "workloads/query/evaluate.h"
#include "workloads/serve/explain.h"
#include "workloads/serve/service/instance.h"

/* Beyond this many hundred clients, a front end is no less certain. */
#define MOST_HUNDREDS 4

static enum wtl_status traffic_of(const struct wtl_query *query, struct wtl_traffic *traffic,
                                  struct wtl_error *err)
{
    *traffic = (struct wtl_traffic){
        .mode = (enum wtl_mode)query->mode,
        .batch = query->batch,
        .requests = wtl_or(query->requests, 0),
        .rate = query->rate / query->replicas,
        .arrival_cv = query->arrival_cv,
        .capped = query->max_running > 0,
    };
    if (traffic->mode == WTL_MODE_RATE && isnan(query->rate))
        return wtl_fail(err, WTL_INVALID, "mode rate needs rate, in requests a second");
    return WTL_OK;
}

static void set_times(const struct wtl_request *request, const struct wtl_outcome *out,
                      union wtl_values *value)
{
    const bool blocks = request->first_steps > 0;
    const double steps_per_token = (request->steps - request->first_steps) / request->later_tokens;

    value->ttft_ms = 1e3 * (out->prompt_s + (blocks ? request->first_steps * out->step_s : 0));
    value->ttft_p99_ms =
        1e3 * (out->prompt_p99_s + (blocks ? request->first_steps * out->step_p99_s : 0));
    if (request->later_tokens > 0) {
        value->tpot_ms = 1e3 * steps_per_token * out->step_s;
        value->tokens_per_s_per_user = 1e3 / value->tpot_ms;
        value->tpot_p99_ms = 1e3 * steps_per_token * out->step_p99_s;
    }
    value->latency_s = out->latency_s;
    value->tokens_per_s = out->requests * request->tokens / out->totals.time_s;
}

/* A decode step's energy for each token that it makes, with its attention at the full context. */
static double last_token_j(const struct wtl_service *service, const struct wtl_outcome *out)
{
    const struct wtl_request *request = &service->request;
    const struct wtl_costed *decode = &out->decode;
    const struct wtl_shape *shape = &decode->shape;
    const struct wtl_group last = {shape->decoding, request->q_len, request->final_context, true};
    const double gain =
        request->first_steps > 0 ? request->tokens / request->steps : service->draft.gain;
    struct wtl_work work = {0};
    const double ranks = wtl_instances(&service->replica) > 1 ? service->replica.dp : out->ranks;

    wtl_replica_add_context(&service->replica, &last, &work);
    return (decode->step.energy_j +
            wtl_part_j(&service->replica, &work.cost, &decode->step, shape->in_flight) -
            wtl_part_j(&service->replica, &decode->context.cost, &decode->step, shape->in_flight)) /
           (shape->decoding * shape->in_flight * ranks * gain);
}

static void set_energy(const struct wtl_service *service, const struct wtl_outcome *out,
                       struct wtl_result *result)
{
    const double energy_j = wtl_totals_energy_j(&out->totals);
    const double tokens = out->requests * service->request.tokens;
    const double *use_j = out->totals.use_j;
    union wtl_values *value = &result->value;

    value->power_w = energy_j / out->totals.time_s / result->gpus;
    value->energy_per_token_j = energy_j / tokens;
    value->energy_per_request_j = energy_j / out->requests;
    value->prefill_j = use_j[WTL_USE_PREFILL] / tokens;
    value->kv_read_j = use_j[WTL_USE_KV_READ] / tokens;
    value->next_token_j = use_j[WTL_USE_NEXT_TOKEN] / tokens;
    value->communication_j = use_j[WTL_USE_COMMUNICATION] / tokens;
    value->idle_j = use_j[WTL_USE_IDLE] / tokens;
    if (service->request.steps > 0)
        value->last_token_j = last_token_j(service, out);
}

/* The same schedule, with every operator at the datasheet's peak and every GPU at its limit. */
static void set_roofline(const struct wtl_service *service, const struct wtl_outcome *out,
                         struct wtl_result *result)
{
    const struct wtl_totals *totals = &out->totals;
    const union wtl_values *value = &result->value;
    const double busy_s = totals->time_s - totals->cause_s[WTL_WAIT_ARRIVALS];
    const double share = totals->floor_s / busy_s;
    const double prefill_share =
        out->prefill_steps > 0 ? out->prefill.totals.floor_s / out->prefill.totals.time_s : share;
    union wtl_values *roofline = &result->roofline;

    roofline->ttft_ms = value->ttft_ms * prefill_share;
    roofline->latency_s = value->latency_s * share;
    roofline->tpot_ms = value->tpot_ms * (out->step_s == out->decode.totals.time_s
                                              ? out->decode.totals.floor_s / out->step_s
                                              : share);
    roofline->tokens_per_s =
        value->tokens_per_s / (isnan(value->max_rate) || out->overloaded ? share : 1);
    roofline->power_w = service->replica.device->power_limit_w;
    roofline->energy_per_token_j = roofline->power_w * result->gpus / roofline->tokens_per_s;
}

static void set_speedup(const struct wtl_service *service, const struct wtl_outcome *out,
                        struct wtl_result *result)
{
    const struct wtl_shape *shape = &out->decode.shape;
    struct wtl_service plain = *service;
    struct wtl_costed costed;

    plain.draft.kind = WTL_SPECULATION_NONE;
    plain.request.q_len = 1;
    wtl_service_decode(&plain, shape->decoding, shape->in_flight, NULL, &costed);
    result->value.speculation_speedup =
        service->draft.gain * costed.totals.time_s / out->decode.totals.time_s;
    if (result->value.speculation_speedup < 1)
        wtl_result_warn(
            result, "speculation loses at this batch: decoding is %s times as fast as without it",
            wtl_number(result->value.speculation_speedup, 2).text);
}

static void set_pools(const struct wtl_prefill_pool *pool, const struct wtl_query *query,
                      struct wtl_result *result)
{
    result->gpus += pool->service.replica.gpus * pool->replicas / query->replicas;
    result->value.prefill_ratio = pool->ratio;
    result->value.kv_transfer_ms = 1e3 * pool->transfer_s;
    if (pool->limiting && query->mode != WTL_MODE_STATIC)
        wtl_result_warn(
            result,
            "the prefill pool or its links hold the decode replicas back; they would keep "
            "%s prefill replicas busy",
            wtl_number(pool->ratio * query->replicas, 3).text);
}

static void set_local(const struct wtl_service *service, const struct wtl_query *query,
                      struct wtl_result *result)
{
    const struct wtl_replica *replica = &service->replica;

    if (!wtl_query_given(query, WTL_KEY_placement) && query->gpu_layers == WTL_UNSET &&
        !replica->how.precision.quantize_tables)
        return;
    result->value.prompt_tokens_per_s = 1e3 * query->input_tokens / result->value.ttft_ms;
    result->value.layers_on_gpu = round(replica->whole.layers * (1 - replica->offload.weights));
}

static void set_load(const struct wtl_query *query, const struct wtl_outcome *out,
                     struct wtl_result *result)
{
    union wtl_values *value = &result->value;

    value->running = out->running;
    value->requests_per_s = query->replicas * out->requests / out->totals.time_s;
    value->tokens_per_s_per_gpu = value->tokens_per_s / result->gpus;
    value->total_gpus = query->replicas * result->gpus;
    if (query->mode == WTL_MODE_RATE) {
        value->max_rate = query->replicas * out->max_rate;
        value->overloaded = out->overloaded;
    }
    if (out->overloaded)
        wtl_result_warn(result,
                        "overloaded: the queue grows without end above %s requests a second; the "
                        "answer is for that rate",
                        wtl_number(value->max_rate, 3).text);
    if (out->memory_bound && (query->mode == WTL_MODE_CONTINUOUS || query->mode == WTL_MODE_STATIC))
        wtl_result_warn(result, "the KV cache holds %s of the %d requests, and the rest wait",
                        wtl_number(out->running, 1).text, query->batch);
}

static void set_doubts(const struct wtl_query *query, const struct wtl_service *service,
                       const struct wtl_outcome *out, struct wtl_result *result)
{
    const struct wtl_totals *totals = &out->totals;
    const double load = wtl_min(wtl_or(query->rate / result->value.max_rate, 0), 1);
    float *doubts = result->basis.doubts;

    if (out->prefill_steps > 0)
        doubts[WTL_DOUBT_PROMPTS] =
            (float)wtl_min(out->prefill_steps * out->prefill.totals.time_s / totals->time_s, 1);
    doubts[WTL_DOUBT_LOAD] = (float)(load * load);
    doubts[WTL_DOUBT_FULL_CACHE] = out->memory_bound;
    doubts[WTL_DOUBT_SPECULATION] = service->draft.kind != WTL_SPECULATION_NONE;
    doubts[WTL_DOUBT_POOLS] = wtl_is_disaggregated(query);
    if (!service->replica.served)
        return;
    doubts[WTL_DOUBT_FRONT_END] = (float)wtl_min(wtl_or(service->front_s / out->prompt_s, 0), 1);
    doubts[WTL_DOUBT_CLIENTS] = (float)wtl_min(out->running / out->ranks / 100, MOST_HUNDREDS);
}

static double power_in(const struct wtl_costed *costed, const struct wtl_replica *replica)
{
    return wtl_totals_energy_j(&costed->totals) / costed->totals.time_s / replica->gpus;
}

static double peak_w(const struct wtl_replica *replica, const struct wtl_outcome *out)
{
    return wtl_max(out->decode_steps > 0 ? power_in(&out->decode, replica) : 0,
                   out->prefill_steps > 0 ? power_in(&out->prefill, replica) : 0);
}

static void set_peak(const struct wtl_service *service, const struct wtl_outcome *out,
                     const struct wtl_prefill_pool *pool, struct wtl_result *result)
{
    const double own_w = peak_w(&service->replica, out);
    const double pool_w = pool ? peak_w(&pool->service.replica, &pool->outcome) : 0;

    result->value.peak_power_w = wtl_max(
        wtl_mix(pool_w, own_w, service->replica.gpus / result->gpus), result->value.power_w);
}

enum wtl_status wtl_infer_requests(struct wtl_context *context, const struct wtl_query *query,
                                   double swapped_tokens, struct wtl_cache_room *room,
                                   struct wtl_result *result, struct wtl_error *err)
{
    const bool disaggregated = wtl_is_disaggregated(query);
    struct wtl_replica_spec spec;
    struct wtl_traffic traffic;
    struct wtl_service service;
    struct wtl_prefill_pool pool;
    struct wtl_outcome out;

    WTL_TRY(traffic_of(query, &traffic, err));
    WTL_TRY(wtl_replica_spec_of_query(context, query, WTL_KEY_gpu, &spec, err));
    WTL_TRY(wtl_service_prepare(&service, context, query, spec, err));
    if (disaggregated)
        WTL_TRY(wtl_pools_prepare(&pool, &service, context, query, err));
    result->gpus = service.replica.gpus;
    result->basis.work = wtl_arch_experts(spec.arch) > 0 ? "infer/experts" : "infer/dense";
    wtl_explain_subject(&service.replica, result);
    if (!wtl_infer_fits(&service, context, query, "", result) ||
        (disaggregated && !wtl_infer_fits(&pool.service, context, query, "prefill_", result)))
        return WTL_OK;

    wtl_infer_check_engine(&service.replica, disaggregated ? &pool.service.replica : NULL, result);
    wtl_service_add_swap(disaggregated ? &pool.service : &service, swapped_tokens);
    WTL_TRY(wtl_memo_open(&service.memo, context, &service.replica, err));
    if (disaggregated) {
        WTL_TRY(wtl_memo_open(&pool.service.memo, context, &pool.service.replica, err));
        wtl_pools_serve(&pool, &service, query, &traffic, &out);
        set_pools(&pool, query, result);
    } else {
        wtl_serve(&service, &traffic, &out);
    }
    set_times(&service.request, &out, &result->value);
    set_local(&service, query, result);
    set_load(query, &out, result);
    set_energy(&service, &out, result);
    set_peak(&service, &out, disaggregated ? &pool : NULL, result);
    set_roofline(&service, &out, result);
    if (room && disaggregated)
        wtl_infer_set_room(&pool.service, &pool.outcome, pool.replicas, room);
    else if (room)
        wtl_infer_set_room(&service, &out, query->replicas, room);
    if (room && out.memory_bound && !disaggregated)
        room->queue_s = wtl_or(out.prompt_s, 0);
    wtl_infer_set_memory(&service, &out, result);
    wtl_explain_totals(&service.replica, &out.totals, result);
    set_doubts(query, &service, &out, result);
    if (service.draft.kind != WTL_SPECULATION_NONE && service.request.steps > 0)
        set_speedup(&service, &out, result);
    wtl_warn_of_release(spec.engine, query->engine_version, result);
    wtl_warn_of_model(spec.arch, service.request.final_context, result);
    if (result->detailed)
        wtl_infer_explain(&service, &out, disaggregated ? &pool : NULL, query, result);
    return WTL_OK;
}
