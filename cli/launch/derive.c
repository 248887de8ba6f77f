#include "cli/launch/derive.h"

#include "base/approx.h"
#include "cli/common/predictions.h"
#include "cli/launch/resolve.h"
#include "cli/launch/table.h"
#include "workloads/serve/conversations.h"
#include "workloads/serve/service/lengths.h"
#include "workloads/serve/service/service.h"
#include "workloads/train/memory/memory.h"

#include <stdio.h>
#include <string.h>

#define SET(name, value) wtl_facts_set_number(facts, name, value)
#define SET_IF(condition, name, value) SET(name, (condition) ? (double)(value) : NAN)
#define TEXT(name, value) wtl_facts_set(facts, name, value)

/* An NVLink domain of more than a server's GPUs is a rack of trays. */
enum { TRAY_GPUS = 4, CONTEXT_STEP = 256 };

static const char *repository_of(struct wtl_arena *arena, const char *model)
{
    const char *name =
        wtl_node_get_text(wtl_node_get(wtl_launch_table(arena, "repositories"), "models"), model);

    return name ? name : model;
}

static void add_keys(const struct wtl_query *query, struct wtl_facts *facts)
{
    static const char *const counts[] = {"pp|dp|cp|ep|vpp", NULL};
    struct wtl_text value = {0};

    for (enum wtl_key key = wtl_query_next_given(query, 0); key < WTL_KEY_COUNT;
         key = wtl_query_next_given(query, (int)key + 1)) {
        const struct wtl_field *field = &wtl_query_table.fields[key];

        wtl_text_clear(&value);
        wtl_add_key_value(&value, query, key);
        if (value.length &&
            (wtl_choice_find(counts, field->name) != 0 || wtl_field_number(field, query) > 1))
            TEXT(field->name, value.data);
    }
    facts->failed |= value.failed;
    wtl_text_free(&value);
    SET("tp", query->tp);
    TEXT("model", repository_of(facts->arena, query->model));
    TEXT("drafter", *query->draft_model ? repository_of(facts->arena, query->draft_model) : NULL);
    if (query->clock_limit_mhz > 0) {
        char range[WTL_WORD_SIZE];

        (void)snprintf(range, sizeof range, "0,%.0f", query->clock_limit_mhz);
        TEXT("clock_limit_mhz", range);
    }
}

static void add_nodes(const struct wtl_device *device, int gpus, struct wtl_facts *facts)
{
    int each =
        device->cluster.gpus_per_node > WTL_SERVER_GPUS ? TRAY_GPUS : device->cluster.gpus_per_node;

    while (gpus % each != 0)
        each--;
    SET("node_gpus", each);
    SET("nodes", gpus / (double)each);
    SET_IF(gpus > each, "several_nodes", 1);
    SET_IF(gpus > each, "server_nodes", gpus / (double)each);
}

/* Room for nearly every request, within what the model and the cache allow. */
static double longest_request(const struct wtl_service *service, const struct wtl_query *query)
{
    const double least = ceil(wtl_longest_context_tokens(query));
    const double spread =
        wtl_max(wtl_p99_factor(query->input_cv), wtl_p99_factor(query->output_cv));
    const struct wtl_replica *replica = &service->replica;
    double tokens = wtl_min(wtl_round_up(least * spread + 1, CONTEXT_STEP),
                            wtl_or(replica->how.arch->max_context, INFINITY));

    while (tokens > least &&
           wtl_replica_sequences_in(replica, replica->memory.pool_bytes, tokens) < 1)
        tokens -= wtl_max(CONTEXT_STEP, floor(tokens / 16));
    return wtl_max(tokens, least);
}

static void add_formats(const struct wtl_replica *replica, const struct wtl_query *query,
                        struct wtl_facts *facts)
{
    const enum wtl_dtype dtype = replica->how.precision.matrices.dtype;
    const enum wtl_dtype stored = (enum wtl_dtype)replica->how.arch->dtype;
    char note[WTL_MESSAGE_SIZE];

    TEXT("dtype", NULL);
    if (!wtl_dtype_is_quantised(dtype) && query->dtype != WTL_UNSET)
        TEXT("float_type", wtl_dtype_name(dtype));
    /* vLLM and SGLang quantise to FP8 as they load. Other formats come with their checkpoints. */
    if (dtype == WTL_FP8 && !wtl_dtype_is_quantised(stored))
        TEXT("dtype", "fp8");
    (void)snprintf(note, sizeof note, "It needs a checkpoint that is stored as %s",
                   wtl_dtype_name(dtype));
    if (dtype != stored && (wtl_dtype_is_quantised(dtype) || wtl_dtype_is_quantised(stored)))
        TEXT("checkpoint_note", note);
    if (replica->how.precision.kv == WTL_FP8)
        TEXT("kv_dtype", "fp8");
}

static void add_speculation(const struct wtl_draft *draft, const struct wtl_query *query,
                            struct wtl_facts *facts)
{
    const bool drafts = draft->kind != WTL_SPECULATION_NONE;

    TEXT("speculation", drafts
                            ? wtl_choice_name(wtl_query_table.fields[WTL_KEY_speculation].choices,
                                              (int)draft->kind)
                                  .text
                            : NULL);
    SET_IF(drafts, "draft_tokens", query->draft_tokens);
    SET_IF(drafts, "draft_width", query->draft_width);
    SET_IF(drafts, "verified_tokens", 1 + query->draft_tokens * query->draft_width);
    if (draft->kind == WTL_SPECULATION_HEAD) {
        TEXT("drafter", "EAGLE_HEAD");
        TEXT("note", "EAGLE_HEAD is the checkpoint of a head for this model");
    }
}

/* vLLM sizes its graphs by its limit on requests, and short prompts would then run outside them. */
static bool shrinks_graphs(const struct wtl_service *service, double rank_running)
{
    const double graph_steps = 2;

    return service->replica.engine->graph_prefill_tokens == 0 &&
           graph_steps * rank_running * service->request.q_len <
               wtl_replica_graph_tokens(&service->replica, true);
}

enum wtl_status wtl_derive_server(struct wtl_context *context, const struct wtl_query *query,
                                  const char *role, struct wtl_facts *facts, struct wtl_error *err)
{
    const bool prefills = role && strcmp(role, "prefill") == 0;
    const bool closed = query->mode == WTL_MODE_CONTINUOUS || query->mode == WTL_MODE_STATIC;
    const double running =
        wtl_or(query->max_running, closed && !prefills ? (double)query->batch : NAN);
    const bool coupled = query->dp > 1 && query->ep > 1;
    struct wtl_replica_spec spec;
    struct wtl_service service;

    WTL_TRY(wtl_replica_spec_of_query(context, query, WTL_KEY_gpu, &spec, err));
    WTL_TRY(wtl_service_prepare(&service, context, query, spec, err));
    add_keys(query, facts);
    add_nodes(spec.device, service.replica.gpus, facts);
    add_formats(&service.replica, query, facts);
    add_speculation(&service.draft, query, facts);
    TEXT("software", spec.engine->software.name);
    TEXT("role", role);
    SET("stage_gpus", query->tp * query->dp * query->cp);
    SET_IF(query->dp > 1, "dp_attention", 1);
    SET_IF(query->ep > 1, "expert_parallel", 1);
    SET_IF(coupled && query->overlap_dispatch, "overlap_dispatch", 1);
    if (coupled &&
        (query->overlap_dispatch || service.replica.how.sharding.dispatch >= WTL_DISPATCH_DEEPEP))
        TEXT("exchange", service.replica.how.sharding.dispatch >= WTL_DISPATCH_ONE_SIDED &&
                                 !query->overlap_dispatch
                             ? "nvlink"
                         : prefills ? "throughput"
                                    : "latency");
    SET_IF(query->eplb, "redundant_experts",
           wtl_round_up(wtl_arch_experts(spec.arch) * (1 + spec.engine->redundant_experts),
                        query->ep) -
               wtl_arch_experts(spec.arch));
    SET("max_running", running);
    SET("rank_running", ceil(running / query->dp));
    SET_IF(shrinks_graphs(&service, ceil(running / query->dp)), "engine.graphs.tokens",
           spec.engine->graph_tokens);
    SET_IF(query->token_budget > 0, "replica_budget", (double)query->token_budget * query->dp);
    SET("max_model_len", wtl_or(query->max_model_len, longest_request(&service, query)));
    SET("total_context", wtl_facts_number(facts, "max_model_len", NAN) * wtl_or(running, 1));
    /* An engine that does not chunk refuses a prompt beyond its budget. */
    if (!service.replica.policy.chunks_prefill && service.replica.token_budget < WTL_NO_BUDGET &&
        query->input_tokens >= service.replica.token_budget)
        SET("token_budget", ceil(service.replica.token_budget));
    SET_IF(service.replica.policy.chunks_prefill, "chunks", 1);
    SET_IF(query->offload_weights > 0 && !query->cpu_compute, "offload_gib",
           round(1e3 * query->offload_weights * wtl_layer_weights_gib(spec.arch, query)) / 1e3);
    SET("whole_offload_gib", ceil(wtl_facts_number(facts, "offload_gib", NAN)));
    SET("gpu_layers", query->offload_weights > 0
                          ? floor((1 - query->offload_weights) * spec.arch->layers)
                          : spec.arch->layers + 1);
    SET_IF(query->offload_experts > 0, "cpu_expert_layers",
           ceil(query->offload_experts * spec.arch->layers));
    return facts->failed ? wtl_fail_no_memory(err) : WTL_OK;
}

static void add_recomputation(const struct wtl_job *job, struct wtl_facts *facts)
{
    const struct wtl_query *query = job->query;
    const bool experts = wtl_arch_experts(job->arch) > 0;
    char modules[WTL_WORD_SIZE];

    (void)snprintf(modules, sizeof modules, "layernorm%s%s",
                   job->arch->common.latent.kv_rank > 0 ? " mla_up_proj" : "",
                   !experts                                  ? ""
                   : job->selective == WTL_SELECTIVE_EXPERTS ? " moe"
                                                             : " moe_act");
    if (job->full_share > 0) {
        TEXT("recompute", "full");
        TEXT("recompute_method", job->full_share < 1 ? "block" : "uniform");
        SET("recompute_count",
            job->full_share < 1 ? ceil((double)query->recompute_layers / job->layout.vpp) : 1);
    } else if (job->recompute == WTL_RECOMPUTE_SELECTIVE) {
        TEXT("recompute_modules",
             job->selective == WTL_SELECTIVE_ATTENTION ? "core_attn" : modules);
    } else {
        TEXT("recompute", "none");
    }
}

static void add_training_formats(const struct wtl_job *job, struct wtl_facts *facts)
{
    const enum wtl_dtype dtype = job->how.precision.matrices.activation;
    const bool has_mx = job->device->gpu.fp4_flops > 0;

    TEXT("float_type", wtl_dtype_name(job->how.precision.base));
    TEXT("dtype", wtl_dtype_is_quantised(dtype) ? wtl_dtype_name(dtype) : NULL);
    TEXT("fp8_recipe", dtype == WTL_FP8         ? "tensorwise"
                       : dtype != WTL_FP8_BLOCK ? NULL
                       : has_mx                 ? "mxfp8"
                                                : "blockwise");
    TEXT("optimizer", wtl_choice_name(wtl_optimizer_choices, (int)job->optimizer).text);
    TEXT("grad_dtype", job->bytes.gradient > job->bytes.weight
                           ? "fp32"
                           : wtl_dtype_name(job->how.precision.base));
}

static void add_experts(const struct wtl_job *job, struct wtl_facts *facts)
{
    const bool experts = wtl_arch_experts(job->arch) > 0;

    SET_IF(experts, "etp", job->layout.etp);
    SET_IF(experts, "grouped_gemm", 1);
    TEXT("dispatcher",
         experts ? wtl_choice_name(wtl_dispatcher_choices, (int)job->dispatcher).text : NULL);
    TEXT("flex_backend", experts && job->dispatcher == WTL_DISPATCHER_HYBRIDEP ? "hybridep" : NULL);
    SET_IF(experts && job->query->drop_tokens, "capacity_factor", job->query->capacity_factor);
}

enum wtl_status wtl_derive_job(struct wtl_context *context, const struct wtl_query *query,
                               struct wtl_facts *facts, struct wtl_error *err)
{
    struct wtl_job job;
    const struct wtl_layout *layout = &job.layout;

    WTL_TRY(wtl_job_open(context, query, &job, err));
    wtl_train_choose_modules(&job);

    const double copies = wtl_or(layout->dp * layout->cp / (double)query->shard_gpus, 1);

    add_keys(query, facts);
    add_nodes(job.device, layout->gpus, facts);
    add_recomputation(&job, facts);
    add_training_formats(&job, facts);
    add_experts(&job, facts);
    TEXT("software", job.framework->software.name);
    TEXT("cp_method", layout->cp > 1
                          ? wtl_choice_name(wtl_context_split_choices, (int)job.cp_method).text
                          : NULL);
    TEXT("offload_optimizer", wtl_choice_name(wtl_store_choices, (int)job.optimizer_store).text);
    TEXT("pipeline", layout->pp == 1 ? NULL
                     : layout->vpp > 1 && query->schedule == WTL_SCHEDULE_1F1B
                         ? "interleaved"
                         : wtl_choice_name(wtl_schedule_choices, query->schedule).text);
    SET("pp", layout->pp);
    SET("zero", job.zero);
    SET("seq_len", layout->seq_len);
    SET("micro_batch", layout->micro_batch);
    SET("global_batch", layout->global_batch);
    SET("accumulation", layout->micro_batches);
    SET("rank_batch", layout->micro_batch * (layout->pp > 1 ? layout->micro_batches : 1));
    SET("shards", job.zero > 0 ? layout->dp / copies : 1);
    SET_IF(copies > 1 || job.zero == 0, "shard_copies", job.zero > 0 ? copies : layout->dp);
    SET_IF(copies > 1 && job.zero > 0, "optimizer_instances", copies);
    SET_IF(layout->vpp > 1, "chunk_layers",
           ceil((double)job.arch->layers / layout->pp / layout->vpp));
    SET("sequence_parallel", job.how.sharding.sequence_parallel);
    SET("overlap", query->overlap);
    SET_IF(query->overlap && job.zero > 0, "overlap_gather", 1);
    SET("cuda_graph", job.graphed);
    SET_IF(query->fused_kernels && query->tiled_loss, "liger", 1);
    SET_IF(job.adapters, "lora_rank", query->lora_rank);
    TEXT("lora_targets",
         job.adapters ? wtl_choice_name(wtl_lora_targets_choices, query->lora_targets).text : NULL);
    SET_IF(job.zero >= 2 && layout->gpus > 1, "sharded", job.zero);
    /* Megatron needs one connection to order tp and cp transfers before Blackwell, and FSDP more.
     */
    SET_IF(layout->tp * layout->cp > 1 && job.zero < 2 &&
               job.device->gpu.mma != WTL_MMA_TENSOR_MEMORY,
           "connections", 1);
    return facts->failed ? wtl_fail_no_memory(err) : WTL_OK;
}
