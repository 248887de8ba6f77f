/* `infer` in closed form against a replay of the same seeded traffic: within 5% on throughput and
 * TPOT, and 15% on mean TTFT, up to half of the highest rate. It prints what it finds. */
#include "model/learned/calibration.h"
#include "tests/support/check.h"
#include "workloads/query/evaluate.h"
#include "workloads/query/keys/serve_choices.h"
#include "workloads/serve/replay/playback.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHAT " input_tokens=1024 output_tokens=256"
#define VARIED " input_cv=0.5 output_cv=0.5"

/* clang-format off */
static const struct service {
    double slack, busy_slack; /* times the tolerances; the second is at 80% and offline */
    const char *keys;
} services[] = {
    {1, 1, "gpu=h100-sxm model=llama-3.1-8b" CHAT},
    {1, 1, "gpu=h100-sxm model=llama-3.1-8b input_cv=0.8 output_cv=0.8" CHAT},
    {1, 1.2, "gpu=h100-sxm model=llama-3.1-70b tp=4 input_tokens=4096 output_tokens=128" VARIED},
    {1, 1.5, "gpu=a100-sxm-80gb model=llama-3.1-8b engine=trtllm input_tokens=256 output_tokens=512" VARIED},
    {1, 1, "gpu=l40s model=llama-3.1-8b engine=sglang" CHAT VARIED},
    {1, 1.2, "gpu=h100-sxm model=llama-3.1-8b speculation=head acceptance_rate=0.7" CHAT VARIED},
    {1, 1.2, "gpu=h100-sxm model=llama-3.1-70b tp=2" CHAT VARIED},
    {1, 1, "gpu=h100-sxm model=llama-3.1-70b pp=4 input_tokens=256 output_tokens=256" VARIED},
    {1, 1.3, "gpu=h100-sxm model=llama-3.1-8b prefill_replicas=1" CHAT VARIED},
    {1, 1, "gpu=h100-sxm model=llama-3.1-8b shared_prefix_tokens=768 turns=4 think_time_s=1" CHAT VARIED},
    {1, 1, "gpu=h200-sxm model=qwen3-30b-a3b dp=2 ep=2" CHAT},
    {1, 1.2, "gpu=h100-sxm model=llama-3.1-70b tp=2 pp=2" CHAT VARIED},
    {1.5, 1.5, "gpu=b200 model=deepseek-v3 dp=8 ep=8" CHAT VARIED},

    /* Near saturation the closed form is further off for these, as docs/serving.md says. */
    {1, 2.5, "gpu=h200-sxm model=qwen3-30b-a3b prefix_hit_rate=0.5 input_tokens=2048" VARIED},
    {1.5, 5.5, "gpu=h200-sxm model=qwen3-235b-a22b dp=4 ep=4 dtype=fp8 engine=sglang" CHAT VARIED},
};
/* clang-format on */

static struct {
    struct wtl_calibration *calibration;
    struct wtl_context *context;
    struct wtl_query query;
    struct wtl_result result;
    struct wtl_playback playback;
    struct wtl_error err;
    const struct service *service;
    double slack;
} world;

static void evaluate(enum wtl_mode mode, double requests)
{
    world.query.mode = (int)mode;
    world.query.requests = mode == WTL_MODE_RATE ? NAN : requests;
    REQUIRE_OK(wtl_evaluate(world.context, &world.query, &world.result, &world.err), &world.err);
}

static void check(const char *what, double closed, double replayed, double tolerance)
{
    printf("  %s %+5.1f%%", what, 100 * (closed / replayed - 1));
    CHECK_NEAR(closed, replayed, tolerance * world.slack);
}

static void compare(const char *label, enum wtl_mode mode, double requests, bool busy)
{
    const union wtl_values *closed = &world.result.value;
    struct wtl_playback *playback = &world.playback;
    const struct wtl_tally *tally = &playback->tally;

    world.slack = busy ? world.service->busy_slack : world.service->slack;
    evaluate(mode, requests);
    memset(playback, 0, sizeof *playback);
    wtl_query_copy(&playback->query, &world.query);
    playback->query.requests = requests;
    playback->spec.seed = 5;
    REQUIRE_OK(wtl_playback_open(playback, world.context, &world.err), &world.err);
    REQUIRE_OK(wtl_replay(&playback->spec, &playback->tally, &world.err), &world.err);
    wtl_playback_close(playback);
    printf("  %-12s", label);
    check("tokens/s", closed->tokens_per_s, tally->output_tokens / tally->duration_s, 0.05);
    check("energy", closed->energy_per_token_j, tally->energy_j / tally->output_tokens, 0.10);
    if (mode != WTL_MODE_OFFLINE) {
        check("TPOT", closed->tpot_ms, 1e3 * wtl_histogram_mean_s(&tally->tpot), 0.05);
        check("TTFT", closed->ttft_ms, 1e3 * wtl_histogram_mean_s(&tally->ttft), 0.15);
    }
    printf("\n");
}

static void compare_service(const char *keys)
{
    static const struct {
        const char *label;
        double load;
    } loads[] = {{"20% load", 0.2}, {"50% load", 0.5}, {"80% load", 0.8}};
    const double requests = 30000;
    char key[64], value[64];
    int length = 0;

    printf("%s\n", keys);
    wtl_query_init(&world.query);
    world.query.kind = WTL_KIND_INFER;
    for (; sscanf(keys, " %63[^=]=%63s%n", key, value, &length) == 2; keys += length)
        REQUIRE_OK(wtl_query_set(&world.query, key, value, &world.err), &world.err);
    world.query.batch = 32;
    if (world.query.output_cv > 0)
        compare("32 clients", WTL_MODE_CONTINUOUS, requests / 4, false);
    if (world.query.turns == 1)
        compare("offline", WTL_MODE_OFFLINE, requests / 2, true);
    world.query.rate = 1e-3;
    evaluate(WTL_MODE_RATE, 0);

    const double max_rate = world.result.value.max_rate;

    for (size_t i = 0; i < WTL_LENGTH(loads); i++) {
        world.query.rate = loads[i].load * max_rate;
        compare(loads[i].label, WTL_MODE_RATE, requests, loads[i].load > 0.5);
    }
}

static void the_closed_form_agrees_with_the_simulation(void)
{
    REQUIRE_OK(wtl_calibration_open(NULL, &world.calibration, &world.err), &world.err);
    REQUIRE_OK(wtl_context_new(world.calibration, &world.context, &world.err), &world.err);
    for (size_t i = 0; i < WTL_LENGTH(services); i++) {
        world.service = &services[i];
        compare_service(services[i].keys);
    }
    wtl_context_free(world.context);
    wtl_calibration_free(world.calibration);
}

TEST_MAIN(TEST(the_closed_form_agrees_with_the_simulation))
