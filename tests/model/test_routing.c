/* The closed forms against tokens that are really drawn. */
#include "model/op/routing.h"

#include <math.h>

#include "tests/support/check.h"

enum { EXPERTS = 128, TOP_K = 4, BATCHES = 300 };

struct drawn {
    double touched, busiest_slots;
};

/* Popularity is exponential, which is a gamma distribution whose deviation equals its mean. */
static void draw_batch(uint64_t *seed, bool popular, int tokens, int *loads)
{
    double below[EXPERTS], total = 0;

    for (int e = 0; e < EXPERTS; e++) {
        total += popular ? -log(test_uniform(seed, 1e-12, 1)) : 1;
        below[e] = total;
    }
    for (int token = 0; token < tokens; token++) {
        bool chosen[EXPERTS] = {false};

        for (int count = 0; count < TOP_K;) {
            const double point = test_uniform(seed, 0, total);
            int e = 0;

            while (e < EXPERTS - 1 && below[e] < point)
                e++;
            count += !chosen[e];
            loads[e] += !chosen[e];
            chosen[e] = true;
        }
    }
}

static struct drawn draw(bool popular, int tokens, int ep)
{
    struct drawn mean = {0};
    uint64_t seed = 16;

    for (int batch = 0; batch < BATCHES; batch++) {
        int loads[EXPERTS] = {0};
        double ranks[EXPERTS] = {0}, busiest = 0;

        draw_batch(&seed, popular, tokens, loads);
        for (int e = 0; e < EXPERTS; e++) {
            mean.touched += (loads[e] > 0) / (double)BATCHES;
            ranks[e % ep] += loads[e];
            busiest = fmax(busiest, ranks[e % ep]);
        }
        mean.busiest_slots += busiest / BATCHES;
    }
    return mean;
}

static struct wtl_moe layer(double popularity_cv, double tokens, double ep)
{
    return (struct wtl_moe){.tokens = tokens,
                            .experts = EXPERTS,
                            .top_k = TOP_K,
                            .ep = ep,
                            .popularity_cv = popularity_cv};
}

static void touched_experts_and_the_busiest_rank_are_those_of_a_draw(void)
{
    for (int popular = 0; popular <= 1; popular++)
        for (int tokens = 8; tokens <= 512; tokens *= 4)
            for (int ep = 2; ep <= 32; ep *= 4) {
                const struct wtl_moe moe = layer(popular, tokens, ep);
                const struct drawn drawn = draw(popular, tokens, ep);

                CHECK_NEAR(wtl_moe_experts_touched(&moe), drawn.touched, 0.03);
                CHECK_NEAR(wtl_moe_busiest_load(&moe).slots, drawn.busiest_slots, 0.12);
            }
}

/* Counted in vLLM, in Nemotron 3 Nano with its routers skewed: data/traces/vllm/README.md. */
static void touched_experts_are_those_of_a_skewed_router(void)
{
    static const struct {
        double popularity_cv, tokens, touched;
    } counted[] = {{0.36, 8, 40.4},  {0.36, 32, 96.5}, {0.87, 8, 37.1},
                   {0.87, 32, 79.9}, {1.49, 8, 30.7},  {1.49, 32, 57.4}};

    for (size_t i = 0; i < sizeof counted / sizeof *counted; i++) {
        struct wtl_moe moe = layer(counted[i].popularity_cv, counted[i].tokens, 1);

        moe.top_k = 6;
        CHECK_NEAR(wtl_moe_experts_touched(&moe), counted[i].touched, 0.12);
    }
}

static void tokens_that_are_alike_touch_fewer_experts(void)
{
    double before = EXPERTS;

    for (int tenths = 0; tenths <= 10; tenths++) {
        const struct wtl_moe one = layer(wtl_popularity_cv(tenths / 10.0, EXPERTS, TOP_K), 1, 1);
        const struct wtl_moe many = layer(one.popularity_cv, 32, 1);

        CHECK_NEAR(wtl_moe_experts_touched(&one), TOP_K, 1e-12);
        CHECK_BETWEEN(wtl_moe_experts_touched(&many), TOP_K, before);
        before = wtl_moe_experts_touched(&many);
    }
}

static void a_balancer_helps_only_with_what_popularity_causes(void)
{
    for (int popular = 0; popular <= 1; popular++) {
        struct wtl_moe moe = layer(popular, 4096, 16);
        const double plain = wtl_moe_busiest_load(&moe).slots;

        moe.placed = true;
        CHECK_BETWEEN(wtl_moe_busiest_load(&moe).slots, popular ? 4096.0 * TOP_K / 16 : plain,
                      popular ? 0.9 * plain : plain);
    }
}

static void an_unknown_routing_is_refused(void)
{
    struct wtl_moe moe = {0};
    struct wtl_error err;

    REQUIRE_OK(wtl_moe_set_routing(&moe, "gamma_1.5", &err), &err);
    CHECK_NEAR(moe.popularity_cv, 1.5, 0);
    CHECK_FAILS(wtl_moe_set_routing(&moe, "gamma_", &err), &err, "gamma_1");
    CHECK_FAILS(wtl_moe_set_routing(&moe, "zipf", &err), &err, "is unknown");
}

TEST_MAIN(TEST(touched_experts_and_the_busiest_rank_are_those_of_a_draw),
          TEST(touched_experts_are_those_of_a_skewed_router),
          TEST(tokens_that_are_alike_touch_fewer_experts),
          TEST(a_balancer_helps_only_with_what_popularity_causes),
          TEST(an_unknown_routing_is_refused))
