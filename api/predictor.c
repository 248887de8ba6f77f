#include "workloads/serve/predictor/predictor.h"
#include "api/handles.h"
#include "base/approx.h"

#include <stdlib.h>

#define BAND_QUANTILE 0.95
#define MAX_SUM 1e30

struct wattline_predictor {
    struct wtl_predictor *tables;
    struct wtl_step_estimate high; /* factors */
};

_Static_assert(sizeof(wattline_request) == sizeof(struct wtl_sequence) &&
                   offsetof(wattline_request, cached_tokens) ==
                       offsetof(struct wtl_sequence, cached_tokens),
               "requests are passed on as they are");

/* The quantile of the standard normal distribution, by bisection. */
static double normal_quantile(double quantile)
{
    double low = 0, high = 8;

    while (high - low > 1e-12) {
        const double middle = (low + high) / 2;

        *(erfc(-middle / sqrt(2)) / 2 < quantile ? &low : &high) = middle;
    }
    return low;
}

/* One factor serves every batch, so that high values are monotone too: the wider of the bands of a
 * decode step and a prefill. Other quantiles take the errors to be log-normal. */
static enum wtl_status find_high(struct wtl_context *context, const struct wtl_query *given,
                                 double quantile, struct wtl_step_estimate *high,
                                 struct wtl_error *err)
{
    static const struct wtl_group probes[] = {{8, 1, 256, true}, {1, 256, 256, false}};
    const double power = normal_quantile(quantile) / normal_quantile(BAND_QUANTILE);
    struct wtl_query query;
    struct wtl_result result;

    *high = (struct wtl_step_estimate){.time_s = 1, .energy_j = 1};
    wtl_query_copy(&query, given);
    query.kind = WTL_KIND_STEP;
    query.prefills = 0;
    result.detailed = false;
    for (size_t i = 0; i < WTL_LENGTH(probes); i++) {
        query.batch = (int)probes[i].sequences;
        query.q_len = probes[i].q_len;
        query.kv_len = probes[i].kv_len;
        WTL_TRY(wtl_evaluate(context, &query, &result, err));
        high->time_s =
            fmax(high->time_s, pow(result.high.latency_ms / result.value.latency_ms, power));
        high->energy_j =
            fmax(high->energy_j, pow(result.high.energy_j / result.value.energy_j, power));
    }
    return WTL_OK;
}

static enum wtl_status prepare(struct wtl_context *context, const struct wtl_query *query,
                               double quantile, wattline_predictor *predictor,
                               struct wtl_error *err)
{
    struct wtl_query engine_only;

    if (!(quantile >= 0.5 && quantile <= 0.9999))
        return wtl_fail(err, WTL_INVALID,
                        "quantile is %s, but must be from 0.5 to 0.9999, or 0 for the default",
                        wtl_number(quantile, 6).text);
    /* As in a step query, a server's work for its clients counts only if a mode asks for it. */
    wtl_query_copy(&engine_only, query);
    if (!wtl_query_given(query, WTL_KEY_mode))
        engine_only.mode = WTL_MODE_OFFLINE;
    WTL_TRY(wtl_predictor_new(context, &engine_only, &predictor->tables, err));
    return find_high(context, query, quantile, &predictor->high, err);
}

wattline_status wattline_predictor_new(wattline_context *context, const wattline_query *query,
                                       double quantile, wattline_predictor **predictor,
                                       wattline_error *error)
{
    WTL_REQUIRE(predictor, error);
    *predictor = NULL;
    WTL_REQUIRE(context, error);
    WTL_REQUIRE(query, error);

    wattline_predictor *made = calloc(1, sizeof *made);

    if (!made)
        return wtl_public_status(wtl_fail_no_memory(wtl_error_of(error)));

    const enum wtl_status status =
        prepare(context->context, &query->query, quantile == 0 ? BAND_QUANTILE : quantile, made,
                wtl_error_of(error));

    if (status == WTL_OK)
        *predictor = made;
    else
        wattline_predictor_free(made);
    return wtl_public_status(status);
}

void wattline_predictor_free(wattline_predictor *predictor)
{
    if (predictor)
        wtl_predictor_free(predictor->tables);
    free(predictor);
}

/* A size of 0 is the usual slip, and would silently read or write nothing. */
#define REQUIRE_SIZE(pointer, error)                                                               \
    do {                                                                                           \
        WTL_REQUIRE(pointer, error);                                                               \
        if ((pointer)->size <= sizeof(size_t))                                                     \
            return wtl_fail(wtl_error_of(error), WATTLINE_INVALID,                                 \
                            "%s: set %s->size to the size of the struct", __func__, #pointer);     \
    } while (0)

static inline void give(const wattline_predictor *predictor, struct wtl_step_estimate step,
                        wattline_estimate *estimate)
{
    const wattline_estimate full = {sizeof full, step.time_s, step.energy_j,
                                    step.time_s * predictor->high.time_s,
                                    step.energy_j * predictor->high.energy_j};

    if (estimate->size == sizeof full)
        *estimate = full;
    else
        wtl_copy_sized(estimate, &full);
}

wattline_status wattline_predict(const wattline_predictor *predictor,
                                 const wattline_request *requests, size_t count,
                                 wattline_estimate *estimate, wattline_error *error)
{
    WTL_REQUIRE(predictor, error);
    REQUIRE_SIZE(estimate, error);
    if (count > 0)
        WTL_REQUIRE(requests, error);

    const struct wtl_sequences sequences = {(const struct wtl_sequence *)requests, count, 1};

    give(predictor, wtl_predict_sequences(predictor->tables, &sequences, 1), estimate);
    return WATTLINE_OK;
}

static inline struct wtl_sums private_sums(const wattline_sums *sums)
{
    wattline_sums padded = {.size = sizeof padded};

    if (sums->size < sizeof padded) {
        wtl_copy_sized(&padded, sums);
        sums = &padded;
    }
    return (struct wtl_sums){sums->decodes,        sums->decode_context,  sums->prefills,
                             sums->prefill_tokens, sums->prefill_context, sums->prefill_products,
                             sums->prefill_squares};
}

static struct wtl_sequence private_request(wattline_request request)
{
    return (struct wtl_sequence){request.new_tokens, request.cached_tokens};
}

void wattline_sums_add(wattline_sums *sums, wattline_request request, double count)
{
    if (!sums)
        return;

    struct wtl_sums sum = private_sums(sums);

    wtl_sums_add(&sum, count, private_request(request));

    const wattline_sums full = {sizeof full,          sum.decodes,        sum.decode_context,
                                sum.prefills,         sum.prefill_tokens, sum.prefill_context,
                                sum.prefill_products, sum.prefill_squares};

    wtl_copy_sized(sums, &full);
}

static bool is_sum(double value)
{
    return value >= 0 && value <= MAX_SUM;
}

static enum wtl_status take_sums(const wattline_sums *given, struct wtl_sums *sums,
                                 struct wtl_error *err)
{
    *sums = given ? private_sums(given) : (struct wtl_sums){0};
    if (!is_sum(sums->decodes) || !is_sum(sums->decode_context) || !is_sum(sums->prefills) ||
        !is_sum(sums->prefill_tokens) || !is_sum(sums->prefill_context) ||
        !is_sum(sums->prefill_products) || !is_sum(sums->prefill_squares))
        return wtl_fail(err, WTL_INVALID, "every sum of a batch must be from 0 to 1e30");
    if (sums->prefill_tokens > 0)
        sums->prefills = wtl_max(sums->prefills, 1);
    if (sums->prefill_squares == 0 && sums->prefills > 0)
        sums->prefill_squares = sums->prefill_tokens * sums->prefill_tokens / sums->prefills;
    return WTL_OK;
}

wattline_status wattline_predict_sums(const wattline_predictor *predictor,
                                      const wattline_sums *sums, wattline_estimate *estimate,
                                      wattline_error *error)
{
    struct wtl_sums taken;

    WTL_REQUIRE(predictor, error);
    REQUIRE_SIZE(sums, error);
    REQUIRE_SIZE(estimate, error);
    if (take_sums(sums, &taken, wtl_error_of(error)) != WTL_OK)
        return WATTLINE_INVALID;
    give(predictor, wtl_predict_sums(predictor->tables, &taken), estimate);
    return WATTLINE_OK;
}

/* A batch that grows by tokens of one request, or by whole requests. */
struct growth {
    const wattline_predictor *predictor;
    struct wtl_sums batch;
    wattline_budget budget;
    struct wtl_sequence request;
    bool by_tokens;
};

static bool fits(const struct growth *growth, uint32_t amount)
{
    const wattline_budget *budget = &growth->budget;
    const struct wtl_step_estimate factor =
        budget->use_high ? growth->predictor->high
                         : (struct wtl_step_estimate){.time_s = 1, .energy_j = 1};
    struct wtl_sums sums = growth->batch;

    if (growth->by_tokens)
        wtl_sums_add(&sums, 1, (struct wtl_sequence){amount, growth->request.cached_tokens});
    else
        wtl_sums_add(&sums, amount, growth->request);

    const struct wtl_step_estimate step = wtl_predict_sums(growth->predictor->tables, &sums);

    return (budget->time_s == 0 || step.time_s * factor.time_s <= budget->time_s) &&
           (budget->energy_j == 0 || step.energy_j * factor.energy_j <= budget->energy_j);
}

static wattline_status find_largest(struct growth *growth, const wattline_sums *batch,
                                    const wattline_budget *budget, uint32_t limit,
                                    uint32_t *largest, wattline_error *error)
{
    uint32_t low = 0;

    if (take_sums(batch, &growth->batch, wtl_error_of(error)) != WTL_OK)
        return WATTLINE_INVALID;
    growth->budget = (wattline_budget){.size = sizeof growth->budget};
    wtl_copy_sized(&growth->budget, budget);
    if (isnan(growth->budget.time_s) || isnan(growth->budget.energy_j))
        return wtl_fail(wtl_error_of(error), WATTLINE_INVALID,
                        "a budget is NaN; use 0 for no limit");
    for (uint32_t high = limit, next = limit; low < high; next = high - (high - low) / 2) {
        if (fits(growth, next))
            low = next;
        else
            high = next - 1;
    }
    *largest = low;
    return WATTLINE_OK;
}

wattline_status wattline_largest_chunk(const wattline_predictor *predictor,
                                       const wattline_sums *batch, wattline_request chunk,
                                       const wattline_budget *budget, uint32_t *tokens,
                                       wattline_error *error)
{
    struct growth growth = {
        .predictor = predictor, .request = private_request(chunk), .by_tokens = true};

    WTL_REQUIRE(predictor, error);
    WTL_REQUIRE(tokens, error);
    REQUIRE_SIZE(budget, error);
    if (batch)
        REQUIRE_SIZE(batch, error);
    return find_largest(&growth, batch, budget, chunk.new_tokens, tokens, error);
}

wattline_status wattline_largest_batch(const wattline_predictor *predictor,
                                       const wattline_sums *batch, wattline_request each,
                                       uint32_t limit, const wattline_budget *budget,
                                       uint32_t *count, wattline_error *error)
{
    struct growth growth = {.predictor = predictor, .request = private_request(each)};

    WTL_REQUIRE(predictor, error);
    WTL_REQUIRE(count, error);
    REQUIRE_SIZE(budget, error);
    if (batch)
        REQUIRE_SIZE(batch, error);
    return find_largest(&growth, batch, budget, limit, count, error);
}

void wattline_predictor_capacity(const wattline_predictor *predictor, wattline_capacity *capacity)
{
    if (!predictor || !capacity)
        return;

    const struct wtl_predictor *tables = predictor->tables;
    const struct wtl_replica *replica = &tables->replica;
    const double token_bytes = wtl_predictor_token_bytes(tables);
    const wattline_capacity full = {
        .size = sizeof full,
        .gpus = replica->gpus,
        .kv_bytes = tables->pool_bytes * replica->gpus,
        .kv_tokens = token_bytes > 0 ? floor(tables->pool_bytes / token_bytes) * replica->dp
                                     : (double)INFINITY,
        .token_budget = replica->token_budget * replica->dp,
        .max_running = replica->max_sequences * replica->dp,
        .idle_w = tables->waiting_w,
    };

    wtl_copy_sized(capacity, &full);
}

double wattline_request_kv_bytes(const wattline_predictor *predictor, uint32_t tokens)
{
    if (!predictor)
        return NAN;

    const struct wtl_replica *replica = &predictor->tables->replica;

    return wtl_predictor_cache_bytes(predictor->tables, tokens) * replica->gpus / replica->dp;
}
