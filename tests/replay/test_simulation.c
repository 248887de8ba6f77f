/* The simulator on a replica whose times can be worked out by hand: a step takes 10 ms, 0.1 ms for
 * each new token and, where a test says so, some more for each cached one. It draws 500 W, and a
 * token's cache is one byte. */
#include "tests/support/check.h"
#include "workloads/serve/replay/replay.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_REQUESTS = 6000 };
#define EXACT 1e-9

static struct {
    double cached_token_s;
    struct wtl_server_model model;
    struct wtl_replay_spec spec;
    struct wtl_arrival requests[MAX_REQUESTS];
    struct wtl_served outcomes[MAX_REQUESTS];
    size_t count, read, ended, most_held;
    struct wtl_tally tally;
} world;

static struct wtl_step_estimate step(const void *self, const struct wtl_sequences *ranks)
{
    const struct wtl_sequence *sequences = ranks->items;
    const size_t count = ranks->count;
    double time_s = 0.010;

    (void)self;
    for (size_t i = 0; i < count; i++)
        if (sequences[i].new_tokens)
            time_s +=
                1e-4 * sequences[i].new_tokens + world.cached_token_s * sequences[i].cached_tokens;
    return (struct wtl_step_estimate){.time_s = time_s, .energy_j = 500 * time_s};
}

static double cache_bytes(const void *self, double tokens)
{
    (void)self;
    return tokens;
}

static enum wtl_status next(void *self, struct wtl_arrival *request, bool *more,
                            struct wtl_error *err)
{
    (void)self, (void)err;
    *more = world.read < world.count;
    if (*more)
        *request = world.requests[world.read++];
    if (world.read - world.ended > world.most_held)
        world.most_held = world.read - world.ended;
    return WTL_OK;
}

static enum wtl_status ended(void *self, const struct wtl_served *outcome, struct wtl_error *err)
{
    (void)self, (void)err;
    world.outcomes[outcome->line] = *outcome;
    world.ended++;
    return WTL_OK;
}

static void start(double pool_tokens)
{
    memset(&world, 0, sizeof world);
    world.model = (struct wtl_server_model){
        .step = step,
        .cache_bytes = cache_bytes,
        .pool_bytes = pool_tokens,
        .ranks = 1,
        .waiting_w = 100,
        .token_budget = 1000,
        .max_chunk = 1000,
        .max_running = 64,
        .policy = {.chunks_prefill = true, .mixes_prefill = true},
        .decode_tokens = 1,
        .block_tokens = 100,
    };
    world.spec = (struct wtl_replay_spec){
        .pool = {&world.model, 1, 1}, .source = {next, NULL}, .ended = ended};
}

/* Each letter of `blocks` names one block of the prompt. */
static void add(double arrival_s, double input, double output, const char *blocks)
{
    struct wtl_arrival *request = &world.requests[world.count];

    *request = (struct wtl_arrival){.line = (int64_t)world.count++,
                                    .arrival_s = arrival_s,
                                    .input_tokens = input,
                                    .output_tokens = output,
                                    .block_count = strlen(blocks)};
    if (request->block_count)
        request->blocks = calloc(request->block_count, sizeof *request->blocks);
    for (size_t i = 0; request->blocks && i < request->block_count; i++)
        request->blocks[i] = (uint64_t)blocks[i];
}

static void play(void)
{
    struct wtl_error err;

    REQUIRE_OK(wtl_replay(&world.spec, &world.tally, &err), &err);
    CU_ASSERT_EQUAL(world.ended, world.count);
}

static void a_lone_request_is_chunked_and_then_decoded(void)
{
    start(1e6);
    world.cached_token_s = 1e-6;
    world.model.request_s = 0.005;
    add(0, 2500, 601, "");
    play();

    const double ttft_s = 0.005 + 3 * 0.010 + 2500e-4 + (1000 + 2000) * 1e-6;
    const double tpot_s = 0.0101 + (2500 + 3099) / 2.0 * 1e-6;

    CHECK_NEAR(world.outcomes[0].ttft_s, ttft_s, EXACT);
    CHECK_NEAR(world.outcomes[0].tpot_s, tpot_s, EXACT);
    CHECK_NEAR(world.tally.duration_s, ttft_s + 600 * tpot_s, EXACT);
    CHECK_NEAR(world.tally.energy_j, 0.005 * 100 + (world.tally.duration_s - 0.005) * 500, EXACT);
    CHECK_NEAR(world.outcomes[0].energy_j, world.tally.busy_j, EXACT);
    CU_ASSERT_EQUAL(world.tally.steps, 603);
    CU_ASSERT_EQUAL(world.tally.gap.count, 600);
}

/* The first request's steps end at 20, 30.1, 40.2 and 50.3 ms. */
static void an_arrival_joins_the_step_after_the_one_under_way(void)
{
    start(1e6);
    add(0, 100, 50, "");
    add(0.045, 200, 1, "");
    play();
    CHECK_NEAR(world.outcomes[1].queue_s, 0.0053, EXACT);
    CHECK_NEAR(world.outcomes[1].ttft_s, 0.0053 + 0.0301, EXACT);
    CHECK_NEAR(world.outcomes[0].latency_s, 0.020 + 49 * 0.0101 + 0.020, EXACT);
    CU_ASSERT(isnan(world.outcomes[1].tpot_s));
}

static void an_engine_that_does_not_mix_stalls_its_decodes(void)
{
    start(1e6);
    world.model.policy.mixes_prefill = world.model.policy.chunks_prefill = false;
    add(0, 100, 50, "");
    add(0.045, 3000, 1, "");
    play();
    CHECK_NEAR(world.outcomes[1].ttft_s, 0.0053 + 0.310, EXACT);
    CHECK_NEAR(world.tally.gap.max_s, 0.310 + 0.0101, EXACT);
}

static void ten_requests_make_2560_tokens_with_or_without_preemption(void)
{
    const double pools[] = {1e6, 1500, 1500};

    for (size_t i = 0; i < WTL_LENGTH(pools); i++) {
        start(pools[i]);
        world.model.policy.reserves_output = i == 2;
        for (int j = 0; j < 10; j++)
            add(0, 100, 256, "");
        play();
        CU_ASSERT_EQUAL(world.tally.output_tokens, 2560);
        CU_ASSERT_EQUAL(world.tally.gap.count, 2550);
        CU_ASSERT_EQUAL(world.tally.preemptions > 0, i == 1);
        CU_ASSERT_EQUAL(world.tally.prefill_tokens > 1000, i == 1);
        CHECK_BETWEEN(world.tally.peak_cache_share, 0, 1);
    }
}

static void a_request_that_can_never_fit_is_rejected_and_misses_the_slo(void)
{
    start(1000);
    world.spec.slo.ttft_s = 0.05;
    add(0, 900, 102, "");
    add(1, 900, 101, "");
    add(9, 100, 1, "");
    play();
    CU_ASSERT(world.outcomes[0].rejected && !world.outcomes[1].rejected);
    CU_ASSERT_EQUAL(world.tally.completed, 2);
    CU_ASSERT_EQUAL(world.tally.within_slo, 1);
}

static void prefixes_are_reused_until_they_are_evicted(void)
{
    start(650);
    add(0, 350, 1, "abc");
    add(1, 350, 1, "abd");
    add(2, 300, 1, "abc");   /* all but the last token */
    add(3, 500, 1, "vwxyz"); /* leaves room for one block: the start of the last prompt */
    add(4, 350, 1, "abc");
    play();
    CU_ASSERT_EQUAL(world.outcomes[0].reused_tokens, 0);
    CU_ASSERT_EQUAL(world.outcomes[1].reused_tokens, 200);
    CHECK_NEAR(world.outcomes[1].ttft_s, 0.025, EXACT);
    CU_ASSERT_EQUAL(world.outcomes[2].reused_tokens, 299);
    CU_ASSERT_EQUAL(world.outcomes[4].reused_tokens, 100);
}

static void a_shared_prefix_is_stored_once(void)
{
    start(1000);
    for (int i = 0; i < 4; i++)
        add(0.1 * i, 510, 100, "abcde");
    play();
    CHECK_BETWEEN(world.outcomes[3].queue_s, 0, 0.011);
    CU_ASSERT_EQUAL(world.tally.preemptions, 0);
}

static void routers_choose_by_turn_load_or_prefix(void)
{
    const int third_goes_to[] = {
        [WTL_ROUTER_LEAST_LOADED] = 1, [WTL_ROUTER_ROUND_ROBIN] = 0, [WTL_ROUTER_PREFIX] = 0};

    for (size_t router = 0; router < WTL_LENGTH(third_goes_to); router++) {
        start(1e6);
        world.spec.pool.replicas = 2;
        world.spec.router = (enum wtl_router)router;
        add(0, 250, 1000, "ab");
        add(1, 100, 1, "x");
        add(2, 250, 1, "ab");
        play();
        CU_ASSERT_EQUAL(world.outcomes[1].replica, 1);
        CU_ASSERT_EQUAL(world.outcomes[2].replica, third_goes_to[router]);
    }
}

static void a_client_sends_its_next_request_when_the_last_one_ends(void)
{
    start(1e6);
    world.spec.clients = 2;
    world.spec.pool.replicas = 2;
    for (int i = 0; i < 6; i++)
        add(0, 100, 3, "");
    play();
    CHECK_NEAR(world.outcomes[5].arrival_s, 2 * 0.0402, EXACT);
    CHECK_NEAR(world.tally.duration_s, 3 * 0.0402, EXACT);
}

static void speculation_yields_several_tokens_a_step(void)
{
    start(1e6);
    world.model.decode_tokens = 2.5;
    add(0, 100, 100, "");
    play();
    CU_ASSERT_EQUAL(world.tally.steps, 1 + 40);
    CU_ASSERT_EQUAL(world.tally.output_tokens, 100);
}

static void overload_leaves_the_backlog_unread(void)
{
    start(1e6);
    world.model.max_running = 1;
    for (int i = 0; i < MAX_REQUESTS; i++)
        add(0.001 * i, 100, 1, "");
    play();
    CHECK_BETWEEN((double)world.most_held, 1, MAX_REQUESTS / 4.0);
    CHECK_NEAR(world.outcomes[MAX_REQUESTS - 1].ttft_s,
               MAX_REQUESTS * 0.020 - (MAX_REQUESTS - 1) * 0.001, EXACT);
}

/* One at a time and all alike, this is the M/D/1 queue: wait = load * service / (2 (1 - load)). */
static void waiting_follows_queueing_theory(void)
{
    uint64_t seed = 1;
    double time_s = 0;

    start(1e6);
    world.model.max_running = 1;
    for (int i = 0; i < MAX_REQUESTS; i++) {
        add(time_s, 100, 3, "");
        time_s -= log(test_uniform(&seed, 1e-12, 1)) * 0.0402 / 0.5;
    }
    play();
    CHECK_NEAR(wtl_histogram_mean_s(&world.tally.queue), 0.0201, 0.1);
}

static void any_traffic_is_served_in_full(void)
{
    const char *prompts[] = {"", "a", "abc", "abd", "xy"};
    uint64_t seed = 2;

    for (int round = 0; round < 200; round++) {
        double tokens = 0;

        start(test_log_uniform(&seed, 1200, 20000));
        world.model.policy.chunks_prefill = test_pick(&seed, 2) == 1;
        world.model.policy.mixes_prefill = test_pick(&seed, 2) == 1;
        world.model.policy.reserves_output = test_pick(&seed, 2) == 1;
        world.model.token_budget = floor(test_log_uniform(&seed, 64, 4000));
        world.model.decode_tokens = test_pick(&seed, 2) ? 1 : 1.7;
        world.spec.pool.replicas = 1 + (int)test_pick(&seed, 3);
        world.spec.router = (enum wtl_router)test_pick(&seed, 3);
        for (int i = 0; i < 60; i++) {
            add(0.02 * i, floor(test_uniform(&seed, 300, 700)),
                floor(test_log_uniform(&seed, 1, 500)), prompts[test_pick(&seed, 5)]);
            tokens += world.requests[i].output_tokens;
        }
        play();
        CU_ASSERT_EQUAL(world.tally.output_tokens, tokens);
        CHECK_BETWEEN(world.tally.peak_cache_share, 0, 1);
    }
}

static void percentiles_are_within_a_bucket_of_the_truth(void)
{
    struct wtl_histogram *histogram = &world.tally.ttft;

    start(0);
    CU_ASSERT(isnan(wtl_histogram_quantile_s(histogram, 0.5)));
    for (int i = 1; i <= 10000; i++)
        wtl_histogram_add(histogram, i * 1e-3, 1);
    CHECK_NEAR(wtl_histogram_quantile_s(histogram, 0.5), 5, 0.004);
    CHECK_NEAR(wtl_histogram_quantile_s(histogram, 0.99), 9.9, 0.004);
    CHECK_NEAR(wtl_histogram_quantile_s(histogram, 1), 10, EXACT);
    CHECK_NEAR(wtl_histogram_mean_s(histogram), 5.0005, EXACT);
}

TEST_MAIN(TEST(a_lone_request_is_chunked_and_then_decoded),
          TEST(an_arrival_joins_the_step_after_the_one_under_way),
          TEST(an_engine_that_does_not_mix_stalls_its_decodes),
          TEST(ten_requests_make_2560_tokens_with_or_without_preemption),
          TEST(a_request_that_can_never_fit_is_rejected_and_misses_the_slo),
          TEST(prefixes_are_reused_until_they_are_evicted), TEST(a_shared_prefix_is_stored_once),
          TEST(routers_choose_by_turn_load_or_prefix),
          TEST(a_client_sends_its_next_request_when_the_last_one_ends),
          TEST(speculation_yields_several_tokens_a_step), TEST(overload_leaves_the_backlog_unread),
          TEST(waiting_follows_queueing_theory), TEST(any_traffic_is_served_in_full),
          TEST(percentiles_are_within_a_bucket_of_the_truth))
