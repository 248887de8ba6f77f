#include "cli/launch/resolve.h"

#include "base/approx.h"
#include "workloads/arch/lower/lower.h"

#include <stdio.h>
#include <string.h>

#define NUMBER(name, otherwise) wtl_facts_number(facts, name, otherwise)
#define SET(name, value) wtl_facts_set_number(facts, name, value)
#define IS(name, values) wtl_facts_is(facts, name, values)

double wtl_layer_weights_gib(const struct wtl_arch *arch, const struct wtl_query *query)
{
    struct wtl_lowering how;
    struct wtl_stage stage;
    struct wtl_weights weights;

    wtl_lowering_init(&how, arch);
    wtl_serving_precision(arch, wtl_weights_dtype(query->dtype), WTL_UNSET, WTL_UNSET, 0,
                          &how.precision);
    wtl_arch_span(arch, 0, arch->layers, &stage);
    wtl_stage_weights(&how, &stage, &weights);
    return (weights.part_bytes[WTL_PART_MIXER] + weights.part_bytes[WTL_PART_MLP] +
            weights.part_bytes[WTL_PART_EXPERTS] / query->dp) /
           query->tp / query->pp / WTL_GIB;
}

/* A server names its model by a Hub name, or by a path on another machine. */
static const struct wtl_arch *find_model(struct wtl_context *context, struct wtl_query *query,
                                         const char *name)
{
    const struct wtl_arch *arch = NULL;
    char last[WTL_LOCATOR_SIZE];

    if (!name || wtl_query_set_key(query, WTL_KEY_model, name, NULL) != WTL_OK)
        return NULL;
    if (wtl_context_arch(context, query, WTL_KEY_model, &arch, NULL) == WTL_OK)
        return arch;
    wtl_copy_string(last, sizeof last, name);
    for (size_t length = strlen(last); length > 1 && last[length - 1] == '/';)
        last[--length] = '\0';

    const char *slash = strrchr(last, '/');

    return slash && slash[1] ? find_model(context, query, slash + 1) : NULL;
}

static void resolve_layout(struct wtl_facts *facts)
{
    if (wtl_facts_get(facts, "copies"))
        SET(IS("dp_attention", "1") ? "dp" : "replicas", NUMBER("copies", NAN));
    else if (IS("dp_attention", "1") && !wtl_facts_get(facts, "dp"))
        SET("dp", NUMBER("stage_gpus", 1));

    const double dp = NUMBER("dp", 1);

    if (wtl_facts_get(facts, "stage_gpus"))
        SET("tp", NUMBER("stage_gpus", NAN) / dp / NUMBER("cp", 1));
    if (IS("expert_parallel", "1"))
        SET("ep", NUMBER("tp", 1) * dp * NUMBER("cp", 1));
    if (wtl_facts_get(facts, "rank_running"))
        SET("max_running", NUMBER("rank_running", NAN) * dp);
    if (wtl_facts_get(facts, "replica_budget"))
        SET("token_budget", floor(NUMBER("replica_budget", NAN) / dp));
    if (NUMBER("total_context", 0) > 0)
        SET("max_model_len", floor(NUMBER("total_context", NAN) / NUMBER("max_running", 1)));
}

static void resolve_graphs(struct wtl_facts *facts)
{
    const double tokens =
        NUMBER("graph_steps", NAN) * NUMBER("rank_running", NAN) * (1 + NUMBER("draft_tokens", 0));

    if (tokens < NUMBER("usual_graph_tokens", 0) && !IS("cuda_graph", "0") &&
        !wtl_facts_get(facts, "engine.graphs.tokens"))
        SET("engine.graphs.tokens", tokens);
}

static void resolve_offload(struct wtl_facts *facts, const struct wtl_arch *arch,
                            struct wtl_query *query)
{
    static const char *const sizes[] = {"tp", "pp", "dp", "dtype"};
    const double on_host = 1 - NUMBER("gpu_layers", INFINITY) / arch->layers;

    for (size_t i = 0; i < WTL_LENGTH(sizes); i++)
        if (wtl_facts_get(facts, sizes[i]))
            (void)wtl_query_set(query, sizes[i], wtl_facts_get(facts, sizes[i]), NULL);
    if (NUMBER("offload_gib", 0) > 0)
        SET("offload_weights",
            wtl_min(NUMBER("offload_gib", 0) / wtl_layer_weights_gib(arch, query), 1));
    if (on_host > 0)
        SET("offload_weights", on_host);
    if (NUMBER("cpu_expert_layers", 0) > 0)
        SET("offload_experts", wtl_min(NUMBER("cpu_expert_layers", 0) / arch->layers, 1));
    if (on_host > 0 || NUMBER("cpu_expert_layers", 0) > 0)
        SET("cpu_compute", 1);
}

static void resolve_recomputation(struct wtl_facts *facts)
{
    const char *modules = wtl_facts_get(facts, "recompute_modules");

    if (IS("recompute", "full") && IS("recompute_method", "block"))
        SET("recompute_layers", NUMBER("recompute_count", 1) * NUMBER("vpp", 1));
    if (!IS("recompute", "selective") || !modules)
        return;
    if (strcmp(modules, "core_attn") == 0)
        wtl_facts_set(facts, "framework.selective", "attention");
    else if (wtl_has_suffix(modules, "moe") || strstr(modules, "moe "))
        wtl_facts_set(facts, "framework.selective", "experts");
}

static void resolve_job(struct wtl_facts *facts, const struct wtl_arch *arch)
{
    const double replica = NUMBER("tp", 1) * NUMBER("pp", 1) * NUMBER("cp", 1);
    const double layers = NUMBER("model.layers", arch ? (double)arch->layers : NAN);
    const double gpus = NUMBER("nodes", 1) * NUMBER("node_gpus", NAN);

    if (!wtl_facts_get(facts, "gpus"))
        SET("gpus", wtl_or(gpus, replica * NUMBER("shards", NAN) * NUMBER("shard_copies", 1)));
    if (NUMBER("shard_copies", 1) > 1)
        SET("shard_gpus",
            NUMBER("gpus", NAN) / replica * NUMBER("cp", 1) / NUMBER("shard_copies", 1));
    if (wtl_facts_get(facts, "chunk_layers"))
        SET("vpp", round(layers / NUMBER("pp", 1) / NUMBER("chunk_layers", NAN)));
    if (wtl_facts_get(facts, "rank_batch") && NUMBER("pp", 1) == 1)
        SET("micro_batch", NUMBER("rank_batch", NAN));
    if (!wtl_facts_get(facts, "global_batch"))
        SET("global_batch", NUMBER("gpus", NAN) / replica * NUMBER("accumulation", 1) *
                                NUMBER("rank_batch", NUMBER("micro_batch", NAN)));
    if (wtl_facts_get(facts, "sharded") && !IS("framework", "deepspeed"))
        SET("zero", NUMBER("sharded", NAN));
    /* DeepSpeed keeps fp32 state, whichever optimizer the Trainer names. */
    if (IS("framework", "deepspeed") && IS("optimizer", "adamw-foreach|adamw-bf16"))
        wtl_facts_set(facts, "optimizer", NULL);
    if (IS("liger", "1")) {
        SET("fused_kernels", 1);
        SET("tiled_loss", 1);
    }
    if (wtl_facts_get(facts, "capacity_factor"))
        SET("drop_tokens", 1);
    if (IS("dispatcher", "deepep") && IS("flex_backend", "hybridep"))
        wtl_facts_set(facts, "dispatcher", "hybridep");
    if (IS("dtype", "fp8") && IS("fp8_recipe", "blockwise|mxfp8"))
        wtl_facts_set(facts, "dtype", "fp8-block");
    if (NUMBER("ep", 1) > 1 && IS("etp_follows_tp", "1") && !wtl_facts_get(facts, "etp"))
        SET("etp", NUMBER("tp", 1));
    resolve_recomputation(facts);
}

/* A script that states the model's shape needs no name; one that is named needs no shape. */
static void resolve_shape(struct wtl_facts *facts, bool named)
{
    const bool shaped = !named && wtl_facts_get(facts, "model.hidden");

    if (shaped) {
        wtl_facts_set(facts, "model", wtl_facts_get(facts, "base_model"));
        if (IS("model.rope", "1"))
            SET("model.learned_positions", 0);
        if (IS("grouped_queries", "1"))
            SET("model.kv_heads", NUMBER("query_groups", 1));
        if (!wtl_facts_get(facts, "model.intermediate"))
            SET("model.intermediate", IS("model.gated", "1")
                                          ? floor(NUMBER("model.hidden", 0) * 8 / 3 / 64) * 64
                                          : 4 * NUMBER("model.hidden", 0));
    }
    for (size_t i = facts->count; !shaped && i-- > 0;)
        if (strncmp(facts->items[i].name, "model.", strlen("model.")) == 0)
            wtl_facts_set(facts, facts->items[i].name, NULL);
}

static enum wtl_status check_numbers(const struct wtl_facts *facts, struct wtl_error *err)
{
    static const char *const numbers[] = {
        "copies|stage_gpus|rank_running|replica_budget|total_context|offload_gib|cpu_expert_layers",
        "nodes|shards|shard_copies|chunk_layers|rank_batch|accumulation|recompute_count|query_"
        "groups",
        NULL};

    for (size_t i = 0; i < facts->count; i++)
        if (wtl_choice_find(numbers, facts->items[i].name) != WTL_UNSET &&
            isnan(NUMBER(facts->items[i].name, NAN)))
            return wtl_fail(err, WTL_INVALID, "\"%.60s\" stands where a number must (%s)",
                            facts->items[i].value, facts->items[i].name);
    return facts->failed ? wtl_fail_no_memory(err) : WTL_OK;
}

enum wtl_status wtl_facts_resolve(struct wtl_context *context, const char *model,
                                  struct wtl_facts *facts, struct wtl_error *err)
{
    const char *recorded = wtl_facts_get(facts, "model"),
               *float_type = wtl_facts_get(facts, "float_type");
    char titan[WTL_WORD_SIZE];
    struct wtl_query query;

    wtl_query_init(&query);
    if (!recorded && IS("titan_family", "llama3|qwen3") && wtl_facts_get(facts, "titan_flavor")) {
        (void)snprintf(titan, sizeof titan, "%s-%.40s",
                       IS("titan_family", "qwen3") ? "qwen3" : "llama-3.1",
                       wtl_facts_get(facts, "titan_flavor"));
        recorded = titan;
    }

    const struct wtl_arch *arch = find_model(context, &query, model ? model : recorded);
    const bool checkpoint_decides = arch && wtl_dtype_is_quantised((enum wtl_dtype)arch->dtype);

    WTL_TRY(check_numbers(facts, err));
    if (arch && !model)
        wtl_facts_set(facts, "model", query.model);
    /* A server's dtype is that of the activations, whatever the checkpoint's weights are. */
    if (!wtl_facts_get(facts, "dtype") &&
        (!checkpoint_decides || wtl_facts_get(facts, "framework")))
        wtl_facts_set(facts, "dtype", float_type);
    if (wtl_facts_get(facts, "framework")) {
        resolve_shape(facts, model || recorded);
        resolve_job(facts, arch);
    } else {
        resolve_layout(facts);
        resolve_graphs(facts);
        if (arch && wtl_arch_experts(arch) == 0)
            wtl_facts_set(facts, "ep", NULL);
        if (arch)
            resolve_offload(facts, arch, &query);
        if (wtl_facts_get(facts, "drafter") && !IS("speculation", "head|mtp"))
            wtl_facts_set(facts, "draft_model", wtl_facts_get(facts, "drafter"));
        if (IS("speculation", "head") && !wtl_facts_get(facts, "drafter") && arch &&
            arch->mtp_layers > 0)
            wtl_facts_set(facts, "speculation", "mtp");
    }
    return facts->failed ? wtl_fail_no_memory(err) : WTL_OK;
}

void wtl_facts_add_prefill(struct wtl_facts *facts, const struct wtl_facts *prefill)
{
    static const char *const layout[] = {"tp", "pp", "dp", "ep"};
    static const char *const limits[] = {"replicas", "token_budget", "max_running", "power_limit_w",
                                         "clock_limit_mhz"};
    char name[WTL_WORD_SIZE];

    SET("disaggregated", 1);
    for (size_t i = 0; i < WTL_LENGTH(layout); i++) {
        (void)snprintf(name, sizeof name, "prefill_%s", layout[i]);
        SET(name, wtl_facts_number(prefill, layout[i], 1));
    }
    for (size_t i = 0; i < WTL_LENGTH(limits); i++) {
        (void)snprintf(name, sizeof name, "prefill_%s", limits[i]);
        wtl_facts_set(facts, name, wtl_facts_get(prefill, limits[i]));
    }
}
