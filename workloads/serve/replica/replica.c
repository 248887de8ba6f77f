/* Preparing a replica: its layout, and how its engine lowers the model. */
#include "workloads/serve/replica/replica.h"

#include "base/approx.h"
#include "base/hash.h"
#include "model/device/device.h"
#include "workloads/arch/layer.h"
#include "workloads/query/context.h"

enum { MAX_GPUS = 1 << 20, HOST_GPUS = 8 };

static int or_one(int value)
{
    return value > 0 ? value : 1;
}

static int nodes_spanned(const struct wtl_device *device, int gpus)
{
    return (gpus + device->cluster.gpus_per_node - 1) / device->cluster.gpus_per_node;
}

/* Without attention DP every GPU has every token already. The kernels that dispatch need whole
 * experts, and only DeepEP's can run beside another half of the batch. */
static enum wtl_dispatch dispatch_of(const struct wtl_replica_spec *spec,
                                     const struct wtl_sharding *sharding)
{
    if (spec->dp <= 1 || sharding->ep == 1)
        return WTL_DISPATCH_GATHER;

    const enum wtl_span span = nodes_spanned(spec->device, sharding->ep) > 1 ? WTL_SPAN_NETWORK
                               : sharding->ep > HOST_GPUS                    ? WTL_SPAN_RACK
                                                                             : WTL_SPAN_HOST;
    const enum wtl_dispatch usual = wtl_engine_dispatches[spec->engine->dispatch[span]];

    if (usual == WTL_DISPATCH_ALL_TO_ALL)
        return usual;
    if (sharding->etp > 1)
        return WTL_DISPATCH_GATHER;
    return usual == WTL_DISPATCH_GATHER && spec->overlap_dispatch ? WTL_DISPATCH_DEEPEP : usual;
}

static enum wtl_status set_layout(struct wtl_replica *replica, const struct wtl_replica_spec *spec,
                                  struct wtl_error *err)
{
    struct wtl_sharding *sharding = &replica->how.sharding;

    sharding->tp = or_one(spec->tp);
    sharding->cp = or_one(spec->cp);
    sharding->ep = or_one(spec->ep);
    replica->pp = or_one(spec->pp);
    replica->dp = or_one(spec->dp);
    if ((double)sharding->tp * sharding->cp * replica->pp * replica->dp > MAX_GPUS)
        return wtl_fail(err, WTL_INVALID, "tp x cp x pp x dp is more than the limit of %d GPUs",
                        MAX_GPUS);

    const int stage_gpus = sharding->tp * sharding->cp * replica->dp;

    if (wtl_arch_experts(spec->arch) == 0)
        sharding->ep = 1;
    if (stage_gpus % sharding->ep != 0)
        return wtl_fail(err, WTL_INVALID,
                        "ep %d does not divide the %d GPUs of tp x cp x dp that it spreads the "
                        "experts over; try ep %d, or raise tp or dp",
                        sharding->ep, stage_gpus, stage_gpus);
    replica->gpus = stage_gpus * replica->pp;
    sharding->etp = wtl_arch_experts(spec->arch) > 0 ? stage_gpus / sharding->ep : 1;
    sharding->dispatch = dispatch_of(spec, sharding);
    sharding->placed = spec->eplb && sharding->ep > 1;
    sharding->redundant_experts = sharding->placed ? spec->engine->redundant_experts : 0;
    sharding->cp_method =
        spec->cp_method_given ? (enum wtl_cp_method)spec->cp_method : WTL_CP_ALL_GATHER;
    sharding->tp_nodes = nodes_spanned(spec->device, sharding->tp);
    sharding->cp_nodes = nodes_spanned(spec->device, sharding->tp * sharding->cp);
    sharding->ep_nodes = nodes_spanned(spec->device, stage_gpus);
    sharding->etp_nodes = nodes_spanned(spec->device, sharding->etp);
    return wtl_lowering_check(&replica->how, replica->pp, err);
}

/* DeepSeek-V3's scheme (its report, section 2.1.2) steers every batch towards even loads. Where the
 * experts have biases too, the router's is an ordinary weight. */
static bool has_balancing_bias(const struct wtl_arch *arch)
{
    for (int kind = 0; kind < arch->kind_count; kind++)
        if (arch->kinds[kind].mlp == WTL_MLP_EXPERTS)
            return arch->kinds[kind].router_bias && !arch->kinds[kind].mlp_bias;
    return false;
}

/* A shared expert takes what all tokens have in common (Dai et al., DeepSeekMoE, arXiv:2401.06066).
 * Without one, some routed experts must, and most tokens choose those. */
static double likeness_of(const struct wtl_arch *arch, const struct wtl_engine *engine)
{
    if (has_balancing_bias(arch))
        return engine->balanced_likeness;
    for (int kind = 0; kind < arch->kind_count; kind++)
        if (arch->kinds[kind].mlp == WTL_MLP_EXPERTS && arch->kinds[kind].shared_intermediate > 0)
            return engine->routing_likeness;
    return engine->unshared_likeness;
}

static void set_software(struct wtl_lowering *how, const struct wtl_engine *engine)
{
    how->fusion = (struct wtl_fusion){
        .qkv = engine->fuses.qkv,
        .gate_up = engine->fuses.gate_up,
        .norm = engine->fuses.norm,
        .add_norm = engine->fuses.add_norm,
        .rope = engine->fuses.rope,
        .rope_cache = engine->fuses.rope_cache,
        .activation = engine->fuses.activation,
        .quantize = engine->fuses.quantize,
        .attention = engine->fuses.attention,
        .eager_softmax = !engine->fuses.softmax,
        .routing = engine->fuses.routing,
    };
    how->backend = engine->backend;
    how->absorbs_prompts = engine->absorbs_prompts;
    if (isnan(engine->routing_skew))
        how->routing_likeness = likeness_of(how->arch, engine);
    else
        how->routing_skew = engine->routing_skew;
    how->mxfp4_inner_multiple = engine->memory.mxfp4_inner_multiple;
    how->mxfp4_hidden_multiple = engine->memory.mxfp4_hidden_multiple;
    how->precision.quantize_tables |= engine->quantizes_tables;
}

static enum wtl_status set_routing(struct wtl_lowering *how, const char *routing,
                                   struct wtl_error *err)
{
    struct wtl_moe moe = {0};

    if (!routing || !*routing)
        return WTL_OK;
    WTL_TRY(wtl_moe_set_routing(&moe, routing, err));
    how->routing_likeness = 0;
    how->routing_cv = moe.popularity_cv;
    how->routing_skew = moe.skew;
    how->routing_balanced = moe.balanced;
    return WTL_OK;
}

static void count_layers(struct wtl_replica *replica)
{
    const struct wtl_arch *arch = replica->how.arch;

    for (int kind = 0; kind < arch->kind_count; kind++) {
        const int layers = replica->whole.kind_layers[kind];
        const int experts = arch->kinds[kind].mlp == WTL_MLP_EXPERTS ? layers : 0;

        replica->expert_layers += experts;
        replica->shared_expert_layers += arch->kinds[kind].shared_intermediate > 0 ? experts : 0;
        replica->recurrent_layers += wtl_layer_recurs(&arch->kinds[kind]) ? layers : 0;
    }
}

/* Within one generation, a description's address stands for its contents. The rest is every byte
 * of the replica before its limits, so a new member cannot be forgotten. */
uint64_t wtl_replica_tag(const struct wtl_replica *replica, const struct wtl_context *context)
{
    const uint64_t generation = wtl_context_generation(context);

    return wtl_hash_words(wtl_hash_words(1, &generation, sizeof generation), replica,
                          offsetof(struct wtl_replica, token_budget));
}

enum wtl_status wtl_replica_prepare(struct wtl_replica *replica,
                                    const struct wtl_replica_spec *spec, struct wtl_error *err)
{
    const struct wtl_engine *engine = spec->engine;
    const struct wtl_step_limits limits =
        wtl_scheduler_limits(&engine->scheduler, &spec->device->gpu, spec->dp);

    *replica = (struct wtl_replica){
        .device = spec->device,
        .engine = engine,
        .offload = spec->offload,
        .without_graphs = spec->without_graphs,
        .kernel = spec->kernel,
        .served = spec->served,
        .routing_s = engine->routing_s * engine->slowdown *
                     (1 + (has_balancing_bias(spec->arch) ? engine->biased_routing_share : 0)),
        .peer_load = 1,
        .token_budget =
            wtl_max(wtl_or(spec->token_budget, limits.token_budget), spec->whole_tokens),
        .max_sequences = wtl_or(spec->max_sequences, limits.max_sequences),
    };
    replica->policy = wtl_replica_policy(spec);
    wtl_lowering_init(&replica->how, spec->arch);
    replica->how.precision = spec->precision;
    replica->how.caller = spec->caller;
    set_software(&replica->how, engine);
    WTL_TRY(wtl_device_check_precision(spec->device, &spec->precision.matrices, err));
    WTL_TRY(set_layout(replica, spec, err));
    WTL_TRY(set_routing(&replica->how, spec->routing, err));
    if (spec->device->gpu.unified_memory &&
        spec->offload.weights + spec->offload.experts + spec->offload.cache > 0)
        return wtl_fail(err, WTL_INVALID,
                        "%s shares its memory with the host, so there is nowhere to offload to; "
                        "leave the offload keys out",
                        spec->device->gpu.name);
    replica->overlap_dispatch =
        spec->overlap_dispatch && replica->how.sharding.dispatch != WTL_DISPATCH_GATHER;
    wtl_arch_stage(spec->arch, 1, 0, &replica->whole);
    count_layers(replica);
    return wtl_replica_size_memory(replica, spec, err);
}
