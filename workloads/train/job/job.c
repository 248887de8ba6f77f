#include "workloads/train/job/job.h"

#include <math.h>
#include <string.h>

/* NF4 with its scales quantised too (Dettmers et al., arXiv:2305.14314). */
#define QLORA_BITS 4.127

/* A noised block sees the clean blocks before it, and so does a clean one: two triangles of
 * s^2 / 2 pairs, where a causal mask over all 2 s tokens would keep 2 s^2. */
#define BLOCK_DIFFUSION_DENSITY 0.5

static const struct {
    double master, state, scratch;
} optimizer_bytes[] = {
    [WTL_OPTIMIZER_ADAMW] = {4, 8, 0},
    [WTL_OPTIMIZER_ADAMW_BF16_MOMENTS] = {4, 4, 0},
    [WTL_OPTIMIZER_ADAMW_NO_MASTER] = {0, 8, 0},
    [WTL_OPTIMIZER_ADAMW_BF16] = {0, 4, 0},
    [WTL_OPTIMIZER_ADAMW_8BIT] = {0, 2, 0},
    [WTL_OPTIMIZER_ADAFACTOR] = {4, 0, 0},
    [WTL_OPTIMIZER_LION] = {4, 4, 0},
    [WTL_OPTIMIZER_SGD] = {4, 4, 0},
    [WTL_OPTIMIZER_MUON] = {4, 4, 0},
    /* The root of every second moment at once (torch.optim.adam, _multi_tensor_adam). */
    [WTL_OPTIMIZER_ADAMW_FOREACH] = {0, 4, 2},
};

static int given_or(int value, int fallback)
{
    return value == WTL_UNSET ? fallback : value;
}

static enum wtl_status choose_sharding(struct wtl_job *job, struct wtl_error *err)
{
    const struct wtl_query *query = job->query;
    const bool streamed = query->offload_parameters != WTL_STORE_GPU;

    job->zero = given_or(query->zero, streamed ? 3 : job->framework->defaults.zero);
    if (streamed && job->zero < 3)
        return wtl_fail(err, WTL_INVALID, "offload_parameters needs zero 3, not zero %d",
                        job->zero);
    job->optimizer_store =
        (enum wtl_store)(query->offload_optimizer != WTL_STORE_GPU ? query->offload_optimizer
                                                                   : query->offload_parameters);
    return WTL_OK;
}

/* Why the layers' matrices cannot be trained in their format; NULL if they can. */
static const char *untrainable(const struct wtl_job *job)
{
    const struct wtl_precision *matrices = &job->how.precision.matrices;

    if (!wtl_dtype_is_quantised(matrices->dtype))
        return NULL;
    if (!wtl_dtype_is_quantised(matrices->activation))
        return "weights that are only stored in it take no gradient";
    if (wtl_gpu_peak_flops(&job->device->gpu, matrices->activation) <= 0)
        return "the GPU cannot multiply in it";
    return NULL;
}

/* Weights that are kept narrower than they are used are widened for each use. */
static void freeze_in(struct wtl_job *job, enum wtl_dtype dtype, double bits)
{
    struct wtl_model_precision *precision = &job->how.precision;
    const struct wtl_precision used = precision->matrices;

    if (wtl_dtype_bits(dtype) > wtl_dtype_bits(used.dtype))
        job->frozen_bits = wtl_dtype_bits(dtype);
    else if (wtl_dtype_bits(dtype) < wtl_dtype_bits(used.dtype))
        wtl_arch_precision(job->arch, (int)dtype, (int)used.activation, WTL_UNSET, bits, precision);
}

static enum wtl_status choose_attention(struct wtl_job *job, struct wtl_error *err)
{
    const int dtype = job->query->attention_dtype;

    if (dtype == WTL_UNSET || dtype == WTL_BF16 || dtype == WTL_FP16)
        return WTL_OK;
    if (dtype != WTL_FP8 || wtl_gpu_peak_flops(&job->device->gpu, WTL_FP8) <= 0)
        return wtl_fail(err, WTL_INVALID, "cannot train attention in %s on %s; try bf16",
                        wtl_dtype_name((enum wtl_dtype)dtype), job->device->gpu.name);
    job->how.recipe.fp8_attention = true;
    return WTL_OK;
}

/* A checkpoint in a format that cannot be trained is widened: for good or, under adapters, for each
 * use. */
static enum wtl_status choose_precision(struct wtl_job *job, struct wtl_error *err)
{
    const struct wtl_query *query = job->query;
    struct wtl_model_precision *precision = &job->how.precision;
    const double bits = wtl_weights_bits(query->dtype, query->weight_bits);
    const bool fp4_recipe = query->dtype == WTL_MXFP4 && !job->adapters;
    const int activation = given_or(query->activation_dtype, fp4_recipe ? WTL_MXFP4 : WTL_UNSET);

    wtl_arch_precision(job->arch, wtl_weights_dtype(query->dtype), activation, WTL_UNSET, bits,
                       precision);

    if (job->adapters && query->frozen_dtype != WTL_UNSET)
        freeze_in(job, (enum wtl_dtype)query->frozen_dtype, bits);

    const char *reason = untrainable(job);

    if (query->finetune == WTL_FINETUNE_QLORA && precision->matrices.weight_bits >= 8)
        wtl_arch_precision(job->arch, WTL_INT4, (int)precision->base, WTL_UNSET,
                           bits > 0 ? bits : QLORA_BITS, precision);
    else if (reason && job->adapters)
        precision->matrices.activation = precision->base;
    else if (reason && query->dtype != WTL_UNSET)
        return wtl_fail(err, WTL_INVALID,
                        "cannot train in %s on %s: %s; try dtype bf16, or finetune qlora",
                        wtl_dtype_name(precision->matrices.dtype), job->device->gpu.name, reason);
    else if (reason)
        wtl_arch_precision(job->arch, (int)precision->base, WTL_UNSET, WTL_UNSET, 0, precision);
    precision->kv = precision->base;
    precision->quantize_tables = false;
    return wtl_device_check_precision(job->device, &precision->matrices, err);
}

static void choose_bytes(struct wtl_job *job)
{
    const struct wtl_query *query = job->query;
    const double weight = wtl_dtype_bytes(job->how.precision.base);

    job->optimizer =
        (enum wtl_optimizer)given_or(query->optimizer, job->framework->defaults.optimizer);

    const double master = optimizer_bytes[job->optimizer].master;
    const int usual = master > 0 ? job->framework->defaults.grad_dtype : WTL_GRAD_BF16;

    job->bytes = (struct wtl_parameter_bytes){
        .weight = weight,
        .gradient = given_or(query->grad_dtype, usual) == WTL_GRAD_FP32 ? 4 : weight,
        .master = weight < master ? master : 0,
        .state = optimizer_bytes[job->optimizer].state,
        .scratch = optimizer_bytes[job->optimizer].scratch,
    };
}

static enum wtl_status choose_batch(struct wtl_job *job, struct wtl_error *err)
{
    const struct wtl_arch *arch = job->arch;

    job->block_diffusion = arch->generation == WTL_GENERATION_DIFFUSION && arch->block_tokens > 0 &&
                           arch->common.mask == WTL_MASK_BLOCK_CAUSAL;
    job->cp_method =
        (enum wtl_context_split)given_or(job->query->cp_method, job->framework->defaults.cp_method);
    if (job->cp_method == WTL_SPLIT_BLOCK && !job->block_diffusion && job->layout.cp > 1)
        return wtl_fail(err, WTL_INVALID,
                        "cp_method block needs a block-diffusion model, which %s is not; try ring, "
                        "all-gather or ulysses",
                        arch->name);

    const double tokens = job->layout.seq_len * (job->block_diffusion ? 2.0 : 1.0);

    job->mask_density =
        job->query->mask_density * (job->block_diffusion ? BLOCK_DIFFUSION_DENSITY : 1);
    job->batch.count = 1;
    job->batch.groups[0] = (struct wtl_group){job->layout.micro_batch, tokens, tokens, false};
    return WTL_OK;
}

/* Padding to a capacity is the all-to-all dispatcher's feature. */
static int usual_dispatcher(const struct wtl_job *job)
{
    if (job->query->drop_tokens)
        return WTL_DISPATCHER_ALL_TO_ALL;
    return job->device->cluster.gpus_per_node > WTL_SERVER_GPUS
               ? job->framework->defaults.rack_dispatcher
               : job->framework->defaults.dispatcher;
}

/* A router is trained towards balance, so that is the default. Dropping tokens enforces it. */
static enum wtl_status choose_routing(struct wtl_job *job, struct wtl_error *err)
{
    const struct wtl_query *query = job->query;
    struct wtl_moe routing = {.balanced = true};

    if (*query->routing)
        WTL_TRY(wtl_moe_set_routing(&routing, query->routing, err));
    job->how.routing_balanced = routing.balanced || query->drop_tokens;
    job->how.routing_skew = query->drop_tokens ? 0 : routing.skew;
    job->how.recipe.expert_capacity = query->drop_tokens ? query->capacity_factor : 1;
    job->dispatcher = (enum wtl_dispatcher)given_or(query->dispatcher, usual_dispatcher(job));
    return WTL_OK;
}

static void choose_fusions(struct wtl_job *job)
{
    const struct wtl_framework *framework = job->framework;
    const bool compiled = job->query->compile;
    const bool replaced = compiled || job->query->fused_kernels;

    job->how.fusion = (struct wtl_fusion){
        .qkv = framework->fusion.qkv,
        .gate_up = framework->fusion.gate_up,
        .norm = framework->fusion.norm || replaced,
        .add_norm = framework->fusion.add_norm || compiled,
        .rope = framework->fusion.rope || replaced,
        .activation = framework->fusion.activation || compiled,
        .quantize = true, /* the casts of all three passes are costed apart */
        .attention = framework->fusion.attention,
        .routing = framework->fusion.routing || compiled,
    };
}

static void shard_lowering(struct wtl_job *job)
{
    static const enum wtl_cp_method methods[] = {
        [WTL_SPLIT_RING] = WTL_CP_RING,
        [WTL_SPLIT_ALL_GATHER] = WTL_CP_ALL_GATHER,
        [WTL_SPLIT_ULYSSES] = WTL_CP_ULYSSES,
        [WTL_SPLIT_BLOCK] = WTL_CP_RING,
    };
    static const enum wtl_dispatch dispatches[] = {
        [WTL_DISPATCHER_ALL_TO_ALL] = WTL_DISPATCH_ALL_TO_ALL,
        [WTL_DISPATCHER_ALL_GATHER] = WTL_DISPATCH_GATHER,
        [WTL_DISPATCHER_DEEPEP] = WTL_DISPATCH_DEEPEP,
        [WTL_DISPATCHER_HYBRIDEP] = WTL_DISPATCH_HYBRIDEP,
    };
    const struct wtl_layout *layout = &job->layout;

    job->how.sharding = (struct wtl_sharding){
        .tp = layout->tp,
        .cp = layout->cp,
        .ep = layout->ep,
        .etp = layout->etp,
        .sequence_parallel = layout->tp > 1 && given_or(job->query->sequence_parallel,
                                                        job->framework->defaults.sequence_parallel),
        .cp_method = methods[job->cp_method],
        .dispatch = dispatches[job->dispatcher],
        .tp_nodes = layout->tp_nodes,
        .cp_nodes = layout->cp_nodes,
        .ep_nodes = layout->ep_nodes,
        .etp_nodes = layout->etp_nodes,
    };
}

static void choose_recipe(struct wtl_job *job)
{
    const struct wtl_query *query = job->query;
    struct wtl_recipe *recipe = &job->how.recipe;

    recipe->adapter_rank = job->adapters ? query->lora_rank : 0;
    recipe->adapts_mlp = query->lora_targets == WTL_LORA_ALL;
    recipe->dora = query->finetune == WTL_FINETUNE_DORA;
    recipe->keeps_gathered = job->framework->memory.gathered_inputs;
    recipe->keeps_noised = job->cp_method == WTL_SPLIT_BLOCK;
    recipe->mask_density = job->mask_density;
    recipe->copies_inputs = job->framework->memory.adapters_copy_inputs;
    recipe->dense_windows = job->framework->dense_windows;
    recipe->frozen_experts = 1 - wtl_job_expert_share(job);
    job->graphed = given_or(query->cuda_graph, job->framework->defaults.cuda_graph);
}

static void choose_recomputation(struct wtl_job *job)
{
    const struct wtl_query *query = job->query;
    const bool full = query->recompute == WTL_RECOMPUTE_FULL;
    const double layers = (double)query->recompute_layers * job->layout.pp;

    job->recompute = full ? WTL_RECOMPUTE_NONE : (enum wtl_recompute)query->recompute;
    job->full_share =
        query->recompute_layers == WTL_UNSET ? full : fmin(layers / job->arch->layers, 1);
}

static enum wtl_status resolve(struct wtl_job *job, struct wtl_error *err)
{
    wtl_lowering_init(&job->how, job->arch);
    job->how.training = true;
    job->how.backend = (enum wtl_backend)job->framework->backend;
    job->how.vocab_multiple = job->framework->vocab_multiple;
    job->selective = (enum wtl_selective)job->framework->selective;
    job->adapters = job->query->finetune != WTL_FINETUNE_FULL;
    job->mtp = job->query->mtp;
    job->tiled_mlp = job->query->tiled_mlp;
    job->drop_tokens = job->query->drop_tokens;
    job->fused_kernels = job->query->fused_kernels;
    job->async_tp = job->query->async_tp;
    job->overlap = job->query->overlap;

    WTL_TRY(choose_sharding(job, err));
    WTL_TRY(wtl_layout_resolve(job->query, job->arch, &job->device->cluster, job->zero,
                               &job->layout, err));
    WTL_TRY(choose_precision(job, err));
    WTL_TRY(choose_attention(job, err));
    WTL_TRY(choose_batch(job, err));
    WTL_TRY(choose_routing(job, err));
    choose_bytes(job);
    choose_fusions(job);
    choose_recipe(job);
    choose_recomputation(job);
    shard_lowering(job);
    return wtl_lowering_check(&job->how, 1, err);
}

enum wtl_status wtl_job_open(struct wtl_context *context, const struct wtl_query *query,
                             struct wtl_job *job, struct wtl_error *err)
{
    const struct wtl_software *profile;

    memset(job, 0, sizeof *job); /* its padding too, since it is hashed */
    job->query = query;
    job->context = context;
    WTL_TRY(wtl_context_device(context, query, WTL_KEY_gpu, &job->device, err));
    WTL_TRY(wtl_context_arch(context, query, WTL_KEY_model, &job->arch, err));
    WTL_TRY(wtl_context_software(context, query, WTL_KEY_framework, &wtl_framework_kind,
                                 query->framework_version, &job->device->gpu, &profile, err));
    job->framework = (const struct wtl_framework *)profile;
    return resolve(job, err);
}

enum wtl_status wtl_job_vary(const struct wtl_job *like, const struct wtl_query *query,
                             struct wtl_job *job, struct wtl_error *err)
{
    memset(job, 0, sizeof *job);
    job->query = query;
    job->context = like->context;
    job->device = like->device;
    job->arch = like->arch;
    job->framework = like->framework;
    return resolve(job, err);
}

void wtl_job_pipeline(const struct wtl_job *job, struct wtl_pipeline *pipeline)
{
    pipeline->schedule = (enum wtl_schedule)job->query->schedule;
    pipeline->stages = job->layout.pp;
    pipeline->chunks = job->layout.vpp;
    pipeline->micro_batches = job->layout.micro_batches;
}

double wtl_job_peak_flops(const struct wtl_job *job)
{
    return wtl_gpu_peak_flops(&job->device->gpu,
                              wtl_device_math_dtype(job->device, &job->how.precision.matrices));
}
