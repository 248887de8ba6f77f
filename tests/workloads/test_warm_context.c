/* A context remembers devices, profiles and work. None of that may show: after any other query,
 * every key gives the answer that a fresh context gives, to the last bit. */
#include "model/learned/calibration.h"
#include "tests/support/check.h"
#include "workloads/query/evaluate.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static const char *const bases[] = {
    "kind=kernel gpu=h100-sxm op=all_reduce ranks=16 bytes=1e7",
    "kind=kernel gpu=h100-sxm op=moe tokens=64 hidden=2048 intermediate=768 experts=128 top_k=8",
    "kind=step gpu=h100-sxm model=qwen3-30b-a3b dp=16 ep=16 batch=64 q_len=1 kv_len=900",
    "kind=infer gpu=h100-sxm model=qwen3-30b-a3b dp=16 ep=16 batch=64 input_tokens=900",
    "kind=infer gpu=h100-sxm model=llama-3.1-8b batch=8 input_tokens=900 disaggregated=1",
    "kind=train gpu=h100-sxm model=qwen3-30b-a3b gpus=32 ep=8 global_batch=64 seq_len=4096",
    "kind=train gpu=h100-sxm model=llama-3.1-8b gpus=16 framework=torchtitan global_batch=64",
    "kind=train gpu=h100-sxm model=gemma-2-9b gpus=16 tp=2 pp=2 global_batch=64 seq_len=2048",
    "kind=infer gpu=h200-sxm model=deepseek-v2-lite tp=2 batch=24 input_tokens=300",
};

/* Text has no range to draw from. */
static const char *const texts[] = {
    "gpu=b200",
    "prefill_gpu=b200",
    "model=mixtral-8x7b",
    "cluster=cloud-ethernet",
    "backend=torch",
    "backend=my-own",
    "engine=sglang",
    "engine_version=0.5",
    "framework=nemo",
    "routing=power_law_1.2",
    "routing=balanced",
    "gpu.sms=80",
    "model.hidden=4096",
    "engine.host.step=9ms",
    "gpu.architecture=cdna3",
    "cluster.gpus_per_node=4",
};

static struct wtl_calibration *calibration;
static struct wtl_context *warm;
static struct wtl_query base, query;
static struct wtl_result remembered, fresh;
static struct wtl_error err;
static int answered;

static void set_all(struct wtl_query *target, const char *settings)
{
    char name[WTL_WORD_SIZE], value[WTL_WORD_SIZE];

    for (int used; sscanf(settings, " %63[^=]=%63s%n", name, value, &used) == 2; settings += used)
        REQUIRE_OK(wtl_query_set(target, name, value, &err), &err);
}

static void check_query(const char *changed)
{
    struct wtl_context *context;

    REQUIRE_OK(wtl_evaluate(warm, &base, &remembered, &err), &err);
    REQUIRE_OK(wtl_context_new(calibration, &context, &err), &err);

    const enum wtl_status status = wtl_evaluate(context, &query, &fresh, &err);

    wtl_context_free(context);
    CU_ASSERT_EQUAL(wtl_evaluate(warm, &query, &remembered, &err), status);
    answered += status == WTL_OK;
    for (int i = 0; status == WTL_OK && i < WTL_RESULT_COUNT; i++)
        if (!isnan(fresh.value.at[i]) && remembered.value.at[i] != fresh.value.at[i]) {
            printf("%s leaves %s stale\n", changed, wtl_result_fields[i].name);
            CU_FAIL("a remembered answer differs");
        }
}

static void check_key(enum wtl_key key)
{
    const struct wtl_field *field = &wtl_query_table.fields[key];
    const double values[] = {0, 0.5, 1, 2, 4, 500};

    for (size_t i = 0; field->type != WTL_FIELD_TEXT && i < WTL_LENGTH(values); i++) {
        wtl_query_copy(&query, &base);
        if (wtl_query_set_number(&query, key, values[i], &err) == WTL_OK)
            check_query(field->name);
    }
}

static void every_key_answers_alike_in_a_warm_context(void)
{
    REQUIRE_OK(wtl_calibration_load_shipped(&calibration, &err), &err);
    REQUIRE_OK(wtl_context_new(calibration, &warm, &err), &err);
    for (size_t b = 0; b < WTL_LENGTH(bases); b++) {
        wtl_query_init(&base);
        set_all(&base, bases[b]);
        for (enum wtl_key key = 0; key < WTL_KEY_COUNT; key++)
            if (key != WTL_KEY_kind && wtl_key_applies(key, (enum wtl_kind)base.kind))
                check_key(key);
        for (size_t i = 0; i < WTL_LENGTH(texts); i++) {
            wtl_query_copy(&query, &base);
            set_all(&query, texts[i]);
            check_query(texts[i]);
        }
    }
    CU_ASSERT(answered > 500);
    wtl_context_free(warm);
    wtl_calibration_free(calibration);
}

TEST_MAIN(TEST(every_key_answers_alike_in_a_warm_context))
