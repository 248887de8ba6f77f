/* What a replica's fullest GPU holds. An engine loads the weights, runs its largest step to find
 * the peak of the activations, and gives the KV cache what is left. Of a total M at utilisation u:
 *
 *     free = M - weights - peak - reserve
 *     pool = free - (1 - u) M      vLLM 0.26, v1/worker/gpu_worker.py
 *          = u M - weights         SGLang 1.0, srt/arg_groups/memory_hook.py
 *          = u free                TensorRT-LLM 1.2, KvCacheConfig in llmapi/llm_args.py
 *
 * The peak is that of a layer or of the sampler, whichever is larger. Left out: rotary tables, the
 * cache's rounding to blocks, and how graphs' memory grows with the model. */
#include "workloads/serve/replica/replica.h"

#include "base/approx.h"
#include "model/device/device.h"
#include "workloads/query/context.h"

/* Pinned copies reach about this share of a PCIe link's rate, the rest being packet overhead. */
#define HOST_LINK_EFFICIENCY 0.8
/* Kernels that read in place reach less: a GB200 is published at 304 of its link's 450 GB/s. */
#define MAPPED_LINK_EFFICIENCY (304.0 / 450)
/* An estimate for pages that fault and migrate one batch at a time. */
#define PAGED_LINK_EFFICIENCY 0.25
/* What is streamed from the host needs room for the layer that runs and the one that arrives. */
#define STAGED_LAYERS 2.0
/* L2 has two partitions, and data that all SMs read is kept in both. */
#define L2_SHARE 0.5

static double staged_share(const struct wtl_stage *stage)
{
    return wtl_min(1, STAGED_LAYERS / stage->layers);
}

static double host_weight_bytes(const struct wtl_offload *offload,
                                const struct wtl_weights *weights)
{
    const double *part = weights->part_bytes;

    return offload->weights * (part[WTL_PART_MIXER] + part[WTL_PART_MLP]) +
           wtl_max(offload->weights, offload->experts) * part[WTL_PART_EXPERTS];
}

/* Stages differ by a layer or a table, so the one with most weights has least room. */
static void place_weights(struct wtl_replica *replica)
{
    replica->memory.weight_bytes = -1;
    for (int index = 0; index < replica->pp; index++) {
        struct wtl_stage stage;
        struct wtl_weights weights = {0};

        wtl_arch_stage(replica->how.arch, replica->pp, index, &stage);
        wtl_stage_weights(&replica->how, &stage, &weights);

        const double on_host = host_weight_bytes(&replica->offload, &weights);
        const bool streamed = !replica->offload.cpu_compute && !replica->offload.in_place;
        const double staged = streamed ? on_host * staged_share(&stage) : 0;
        const double beside =
            index == 0 && !replica->engine->text_only ? wtl_replica_side_bytes(replica) : 0;
        const double on_gpu = weights.bytes - on_host + staged + beside;
        const double share = (double)stage.layers / replica->whole.layers;

        if (on_gpu > replica->memory.weight_bytes) {
            replica->fullest = stage;
            replica->memory.weight_bytes = on_gpu;
            replica->memory.host_weight_bytes = on_host;
        }
        replica->layer_share = wtl_max(replica->layer_share, share);
        replica->last_layer_share = share;
    }
}

double wtl_replica_activation_bytes(const struct wtl_replica *replica, double tokens,
                                    double sequences)
{
    const struct wtl_activations *step = &replica->activations;
    const double sampler_bytes =
        sequences * replica->how.arch->vocab * replica->engine->memory.logit_bytes;

    return tokens * step->kept_token_bytes +
           wtl_max(tokens * step->layer_token_bytes, sampler_bytes);
}

/* With pools in fixed ratios, the one that fills first limits the sequences. A window's pool has
 * ratio r of the full layers' tokens, and states have s times the bytes of the KV pool:
 *
 *     a token takes       (full + r window) (1 + s)
 *     a sequence takes    copies state (1 + s) / s */
static void split_pools(struct wtl_replica *replica)
{
    const struct wtl_engine_memory *rules = &replica->engine->memory;
    const struct wtl_arch *arch = replica->how.arch;
    double full_bytes = 0, window_bytes = 0, state_bytes = 0;

    if (rules->window_pool_ratio <= 0 && rules->state_pool_ratio <= 0)
        return;
    for (int kind = 0; kind < arch->kind_count; kind++) {
        const double layers = replica->fullest.kind_layers[kind];
        const double first = layers * wtl_layer_cache_bytes(&replica->how, kind, 1);
        const double each = layers * wtl_layer_cache_bytes(&replica->how, kind, 2) - first;
        const struct wtl_layer_traits traits = wtl_layer_traits_of(&arch->kinds[kind]);

        *(traits.cached_tokens > 0 ? &window_bytes : &full_bytes) += each;
        state_bytes += traits.recurs ? first - each : 0;
    }
    if (full_bytes <= 0)
        return;

    const double s = state_bytes > 0 ? rules->state_pool_ratio : 0;

    if (s > 0 || window_bytes > 0)
        replica->memory.least_token_bytes =
            (full_bytes + rules->window_pool_ratio * window_bytes) * (1 + s);
    if (s > 0)
        replica->memory.least_sequence_bytes = rules->state_copies * state_bytes * (1 + s) / s;
}

static double pool_bytes(const struct wtl_replica *replica, double utilization, double margin_bytes)
{
    const struct wtl_replica_memory *memory = &replica->memory;
    const double total_bytes = replica->device->gpu.usable_memory_bytes;
    const double free_bytes =
        total_bytes - memory->weight_bytes - memory->activation_bytes - memory->reserved_bytes;
    const double unused_bytes = (1 - utilization) * total_bytes + margin_bytes;

    switch (replica->engine->memory.basis) {
    case WTL_MEMORY_STATIC:
        return wtl_min(total_bytes - memory->weight_bytes - unused_bytes, free_bytes);
    case WTL_MEMORY_FREE:
        return wtl_min(utilization * free_bytes, free_bytes) - margin_bytes;
    default:
        return free_bytes - unused_bytes;
    }
}

/* What weighing a replica sets, which takes three lowerings of its model. */
struct weighed {
    uint64_t tag;
    struct wtl_stage fullest;
    double layer_share, last_layer_share;
    struct wtl_activations activations;
    struct wtl_replica_memory memory;
};

static enum wtl_status weigh(struct wtl_replica *replica, struct wtl_context *context,
                             struct wtl_error *err)
{
    struct weighed *last =
        context ? wtl_context_scratch(context, WTL_SCRATCH_WEIGHTS, sizeof *last) : NULL;
    const uint64_t tag = last ? wtl_replica_tag(replica, context) : 0;

    if (context && !last)
        return wtl_fail_no_memory(err);
    if (last && last->tag == tag) {
        replica->fullest = last->fullest;
        replica->layer_share = last->layer_share;
        replica->last_layer_share = last->last_layer_share;
        replica->activations = last->activations;
        replica->memory = last->memory;
        return WTL_OK;
    }
    replica->activations = wtl_step_activations(&replica->how);
    place_weights(replica);
    split_pools(replica);
    if (last)
        *last = (struct weighed){tag,
                                 replica->fullest,
                                 replica->layer_share,
                                 replica->last_layer_share,
                                 replica->activations,
                                 replica->memory};
    return WTL_OK;
}

enum wtl_status wtl_replica_size_memory(struct wtl_replica *replica,
                                        const struct wtl_replica_spec *spec, struct wtl_error *err)
{
    const double stated_utilization = spec->memory_utilization;
    const struct wtl_engine_memory *rules = &replica->engine->memory;
    struct wtl_replica_memory *memory = &replica->memory;
    const bool shares_layers =
        replica->gpus > replica->pp * (replica->expert_layers > 0 ? 1 : replica->dp);
    const double budget = replica->token_budget < WTL_NO_BUDGET ? replica->token_budget : 0;

    WTL_TRY(weigh(replica, spec->context, err));
    memory->reserved_bytes =
        rules->reserved_bytes + (shares_layers ? rules->parallel_reserved_bytes : 0);
    memory->activation_bytes =
        wtl_replica_activation_bytes(replica, budget, wtl_min(replica->max_sequences, budget));
    memory->limit_bytes = pool_bytes(replica, wtl_or(stated_utilization, 1), 0);
    memory->pool_bytes = stated_utilization > 0
                             ? memory->limit_bytes
                             : pool_bytes(replica, rules->utilization,
                                          rules->margin_bytes + rules->margin_token_bytes * budget);
    return WTL_OK;
}

static double share_on_gpu(const struct wtl_replica *replica)
{
    return 1 - replica->offload.cache *
                   (replica->offload.in_place ? 1 : 1 - staged_share(&replica->fullest));
}

static double pooled_bytes(const struct wtl_replica_memory *memory, double kv_len)
{
    return wtl_max(memory->least_sequence_bytes, memory->least_token_bytes * kv_len);
}

static double sequence_bytes(const struct wtl_replica *replica, double kv_len)
{
    return wtl_max(wtl_stage_cache_bytes(&replica->how, &replica->fullest, kv_len),
                   pooled_bytes(&replica->memory, kv_len));
}

double wtl_replica_cache_bytes(const struct wtl_replica *replica, double kv_len)
{
    return sequence_bytes(replica, kv_len) * share_on_gpu(replica);
}

double wtl_replica_least_cache_bytes(const struct wtl_replica *replica, double kv_len)
{
    const double bytes = pooled_bytes(&replica->memory, kv_len);

    return bytes > 0 ? bytes * share_on_gpu(replica) : 0;
}

double wtl_replica_sequences_in(const struct wtl_replica *replica, double pool_bytes, double kv_len)
{
    const double bytes = sequence_bytes(replica, kv_len);
    const double host_bytes =
        replica->device->cluster.host_memory_bytes - replica->memory.host_weight_bytes;

    if (pool_bytes < 0 || host_bytes < 0)
        return 0;
    if (bytes <= 0)
        return WTL_NO_BUDGET;

    const double on_gpu = pool_bytes / (bytes * share_on_gpu(replica));

    if (replica->offload.cache <= 0)
        return on_gpu;
    return wtl_min(on_gpu, host_bytes / (bytes * replica->offload.cache));
}

double wtl_replica_host_bytes_per_s(const struct wtl_replica *replica)
{
    const struct wtl_cluster *cluster = &replica->device->cluster;

    const double efficiency = replica->offload.paged      ? PAGED_LINK_EFFICIENCY
                              : replica->offload.in_place ? MAPPED_LINK_EFFICIENCY
                                                          : HOST_LINK_EFFICIENCY;

    return wtl_min(efficiency * cluster->host_bytes_per_s,
                   cluster->host_memory_bytes_per_s /
                       wtl_min(replica->gpus, cluster->gpus_per_node));
}

/* Cascade attention reads the prefix once for all. Otherwise every sequence reads it, but all after
 * the first find it in L2 if one layer's part fits there. */
double wtl_replica_shared_saving(const struct wtl_replica *replica, double shared_tokens,
                                 double sequences)
{
    const struct wtl_device *device = replica->device;
    const double later_tokens = shared_tokens * wtl_max(1 - 1 / sequences, 0);

    if (replica->engine->cascades)
        return later_tokens;

    const double layer_bytes =
        wtl_stage_cache_bytes(&replica->how, &replica->fullest, shared_tokens) /
        replica->fullest.layers;
    const double l2_bytes_per_s =
        device->chip.l2_bytes_per_clock * device->gpu.sms * device->clock_hz;

    if (layer_bytes > L2_SHARE * device->gpu.l2_bytes)
        return 0;
    return later_tokens * wtl_max(1 - device->gpu.memory_bytes_per_s / l2_bytes_per_s, 0);
}

/* Every GPU moves its own part of the cache over its own link. */
double wtl_replica_transfer_s(const struct wtl_replica *replica, double link_gbps, double tokens)
{
    return wtl_stage_cache_bytes(&replica->how, &replica->fullest, tokens) /
           wtl_or(link_gbps * WTL_GBPS, replica->device->cluster.network_bytes_per_s);
}
