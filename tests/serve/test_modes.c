#include "tests/serve/ask.h"

#define JOB "batch=32 input_tokens=1024 output_tokens=256 "
#define TIGHT "tp=2 memory_utilization=0.93 "
#define NO_FRONT "engine.server.request=0 engine.server.prompt_token=0 "

static void a_static_batch_stays_above_the_hardware_floors(void)
{
    const union wtl_values v = ask(LARGE JOB "mode=static");

    CHECK_BETWEEN(v.ttft_ms, 1133, 2.5 * 1133);
    CHECK_BETWEEN(v.tpot_ms, 11.1, 2.5 * 11.1);
    CHECK_NEAR(v.latency_s, (v.ttft_ms + 255 * v.tpot_ms) / 1e3, 1e-9);
    CHECK_NEAR(v.tokens_per_s, 32 * 256 / v.latency_s, 1e-9);
    CHECK_NEAR(rows_of("prefill", NULL).time_s, v.ttft_ms / 1e3, 1e-6);
    CHECK_NEAR(rows_of("decode step", NULL).time_s, v.tpot_ms / 1e3, 1e-6);
}

static void a_static_batch_is_the_sum_of_its_steps(void)
{
    const char *setup = "gpu=h100-sxm model=llama-3.1-8b engine=torch-graph batch=8";
    union wtl_values step = ask("kind=step %s q_len=512", setup);
    double time_ms = step.latency_ms, energy_j = step.energy_j;

    for (int context = 513; context < 512 + 200; context++) {
        step = ask("kind=step %s kv_len=%d", setup, context);
        time_ms += step.latency_ms;
        energy_j += step.energy_j;
    }

    const union wtl_values v =
        ask("kind=infer %s mode=static input_tokens=512 output_tokens=200", setup);

    CHECK_NEAR(v.latency_s, time_ms / 1e3, 0.01);
    CHECK_NEAR(v.energy_per_request_j, energy_j / 8, 0.01);
}

static void one_output_token_has_no_tpot(void)
{
    const char *const modes[] = {"mode=static", "mode=continuous", "mode=rate rate=1"};

    for (size_t i = 0; i < WTL_LENGTH(modes); i++) {
        const union wtl_values v = ask(LARGE JOB "output_tokens=1 %s", modes[i]);

        CHECK_NEAR(v.latency_s, v.ttft_ms / 1e3, 1e-12);
        CU_ASSERT(isnan(v.tpot_ms));
    }
}

/* It also waits for its first step to be scheduled, which nothing hides on an idle engine. */
static void a_lone_client_is_a_static_batch_of_one(void)
{
    const char *lone = SMALL NO_FRONT "engine.host.step=2ms engine.host.overlap=1";
    const union wtl_values alone = ask("%s mode=static", lone);
    const union wtl_values loop = ask("%s", lone);
    const union wtl_values rare = ask("%s mode=rate rate=1e-5", lone);

    CHECK_NEAR(loop.ttft_ms, alone.ttft_ms + 2, 1e-6);
    CHECK_NEAR(loop.tpot_ms, alone.tpot_ms, 1e-6);
    CHECK_NEAR(rare.ttft_ms, alone.ttft_ms + 2, 0.01);
    CHECK_NEAR(rare.tpot_ms, alone.tpot_ms, 0.01);
}

static void a_closed_loop_obeys_littles_law_and_suffers_others_prompts(void)
{
    const double step_ms = ask(LARGE JOB "mode=static").tpot_ms;
    const union wtl_values v = ask(LARGE JOB NO_FRONT);

    CHECK_NEAR(v.tokens_per_s, 32 * 256 / v.latency_s, 1e-9);
    CU_ASSERT(v.tpot_ms > 1.2 * step_ms);
    CU_ASSERT(ask(LARGE JOB NO_FRONT "requests=32").ttft_ms > 2 * v.ttft_ms);
}

static void requests_beyond_the_cache_wait(void)
{
    const union wtl_values some = ask(LARGE JOB TIGHT "requests=1e6");
    const union wtl_values more = ask(LARGE JOB TIGHT "batch=64 requests=1e6");

    CHECK_CONTAINS(answer.message, "the rest wait");
    CU_ASSERT(some.oom == 0 && some.running < 32 && more.running == some.running);
    CHECK_BETWEEN(some.running * 1152, some.kv_capacity_tokens - 1152, some.kv_capacity_tokens);
    CHECK_NEAR(more.tokens_per_s, some.tokens_per_s, 0.001);
    CU_ASSERT(more.ttft_ms > 2 * some.ttft_ms);
    CU_ASSERT(ask(LARGE JOB TIGHT "engine.scheduler.reserves_output=1").running * 1280 <=
              some.kv_capacity_tokens);
}

static void a_finite_queue_pays_for_its_tail(void)
{
    const union wtl_values endless = ask(SMALL "mode=offline");

    CU_ASSERT(isnan(endless.ttft_ms));
    CHECK_NEAR(ask(SMALL "mode=offline requests=1e6").tokens_per_s, endless.tokens_per_s, 0.01);
    CU_ASSERT(ask(SMALL "mode=offline requests=10").tokens_per_s < endless.tokens_per_s / 3);
    CU_ASSERT(ask(SMALL "mode=offline requests=1000 output_cv=1").tokens_per_s <
              ask(SMALL "mode=offline requests=1000").tokens_per_s);
}

static void a_rate_holds_until_it_overloads(void)
{
    const double highest = ask(SMALL "mode=offline").tokens_per_s / 256;
    union wtl_values last = ask(SMALL "mode=rate rate=1e-3");

    for (int tenths = 1; tenths <= 9; tenths++) {
        const union wtl_values v = ask(SMALL "mode=rate rate=%.17g", highest * tenths / 10);

        CHECK_NEAR(v.tokens_per_s, 256 * highest * tenths / 10, 1e-9);
        CHECK_NEAR(v.max_rate, highest, 1e-9);
        CU_ASSERT(v.overloaded == 0 && v.tpot_ms > last.tpot_ms && v.ttft_ms > last.ttft_ms);
        CU_ASSERT(v.energy_per_token_j < last.energy_per_token_j);
        last = v;
    }
    last = ask(SMALL "mode=rate rate=%.17g", 2 * highest);
    CU_ASSERT(last.overloaded == 1 && isnan(last.ttft_ms));
    CHECK_NEAR(last.tokens_per_s, 256 * highest, 1e-9);
    CHECK_CONTAINS(answer.message, "overloaded");
    CU_ASSERT(ask(SMALL "mode=rate replicas=3 rate=%.17g", 2 * highest).overloaded == 0);
    CHECK_FAILS(try_asking(SMALL "mode=rate"), &error, "needs rate");
}

/* With nothing to generate and room for one prompt a step, the engine is an M/D/1 queue, whose mean
 * wait is load / (2 (1 - load)) services. */
static void prompts_alone_queue_as_theory_says(void)
{
    const char *prompts =
        SMALL NO_FRONT "engine.scheduler.queued_steps=0 output_tokens=1 "
                       "input_tokens=4096 token_budget=4096 engine.host.overlap=0";
    const double service_ms = ask("%s mode=static", prompts).ttft_ms;

    CHECK_NEAR(ask("%s mode=rate rate=%.17g", prompts, 500 / service_ms).ttft_ms, 1.5 * service_ms,
               0.001);
    CHECK_NEAR(ask("%s mode=rate rate=%.17g", prompts, 800 / service_ms).ttft_ms, 3 * service_ms,
               0.001);
}

static void varied_lengths_cost_more_than_their_means(void)
{
    const char *long_outputs = SMALL "batch=32 input_tokens=128 output_tokens=4096";

    /* The mean position doubles at a coefficient of variation of 1. */
    CHECK_NEAR(ask("%s output_cv=1", long_outputs).kv_read_j / ask("%s", long_outputs).kv_read_j,
               (128 + 4096.0) / (128 + 2048), 0.05);
    CU_ASSERT(ask(SMALL "mode=static batch=4 input_tokens=16k input_cv=1").ttft_ms >
              1.1 * ask(SMALL "mode=static batch=4 input_tokens=16k").ttft_ms);
}

TEST_MAIN(TEST(a_static_batch_stays_above_the_hardware_floors),
          TEST(a_static_batch_is_the_sum_of_its_steps), TEST(one_output_token_has_no_tpot),
          TEST(a_lone_client_is_a_static_batch_of_one),
          TEST(a_closed_loop_obeys_littles_law_and_suffers_others_prompts),

          TEST(requests_beyond_the_cache_wait), TEST(a_finite_queue_pays_for_its_tail),
          TEST(a_rate_holds_until_it_overloads), TEST(prompts_alone_queue_as_theory_says),
          TEST(varied_lengths_cost_more_than_their_means))
