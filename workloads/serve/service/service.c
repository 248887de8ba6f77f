#include "workloads/serve/service/service.h"

#include "base/approx.h"
#include "model/device/device.h"

/* A step falls in a request with a chance proportional to its length, so the mean position over
 * all steps is E[O^2] / (2 E[O]) = O (1 + cv^2) / 2. */
static double mean_position(const struct wtl_query *query)
{
    const double cv = wtl_or(query->output_cv, 0);

    return query->output_tokens * (1 + cv * cv) / 2;
}

/* The first token comes with the prompt. */
static void generate_tokens(struct wtl_request *request, const struct wtl_query *query,
                            const struct wtl_draft *draft)
{
    const double drafted = draft->depth * draft->width;

    request->later_tokens = query->output_tokens - 1;
    /* The last step overshoots the output by (gain - 1) / 2 tokens on average. */
    request->steps = wtl_min((request->later_tokens + (draft->gain - 1) / 2) / draft->gain,
                             request->later_tokens);
    request->q_len = 1 + drafted;
    request->context = query->input_tokens + wtl_max(mean_position(query), 1) + drafted;
    request->final_context = query->input_tokens + query->output_tokens + drafted;
}

/* Each block takes a fixed number of passes, and appears when they are done. A prompt that the
 * layers attend to across (a video model's text) is in their cost already. Under a bidirectional
 * mask nothing can be cached, so every pass runs the prompt and the whole output. */
static void generate_blocks(struct wtl_request *request, const struct wtl_query *query,
                            const struct wtl_arch *arch)
{
    const double block = wtl_or(arch->block_tokens, query->output_tokens);
    const double blocks = wtl_ceil(query->output_tokens / block);
    const struct wtl_layer *layer = &arch->kinds[0];
    const double prefix = layer->cross_tokens > 0 ? 0 : query->input_tokens;

    request->q_len = block;
    request->steps = blocks * arch->passes;
    request->first_steps = arch->passes;
    request->later_tokens = blocks > 1 ? query->output_tokens - 1 : 0;
    request->final_context = prefix + blocks * block;
    request->context = request->final_context - (blocks - 1) * block / 2;
    if (layer->mask == WTL_MASK_BIDIRECTIONAL)
        request->q_len = request->context = request->final_context;
    if (layer->mask == WTL_MASK_BIDIRECTIONAL || prefix == 0)
        request->prompt = request->cached = 0;
    if (arch->block_tokens == 0)
        request->steps_cv = 0;
}

/* The last token is always run again, for its logits. */
static double uncached_tokens(const struct wtl_query *query)
{
    return wtl_max(query->input_tokens - wtl_max(query->input_tokens * query->prefix_hit_rate,
                                                 query->shared_prefix_tokens),
                   1);
}

static struct wtl_request request_of(const struct wtl_query *query, const struct wtl_arch *arch,
                                     const struct wtl_draft *draft)
{
    const double prompt = uncached_tokens(query);
    struct wtl_request request = {
        .prompt = prompt,
        .cached = query->input_tokens - prompt,
        .shared = wtl_min(query->shared_prefix_tokens, query->input_tokens - prompt),
        .prompt_cv = query->input_cv,
        .steps_cv = wtl_or(query->output_cv, 0),
        .tokens = query->output_tokens,
    };

    if (arch->generation == WTL_GENERATION_AUTOREGRESSIVE)
        generate_tokens(&request, query, draft);
    else if (arch->generation == WTL_GENERATION_DIFFUSION)
        generate_blocks(&request, query, arch);
    else
        request.tokens = request.context = request.final_context = query->input_tokens;
    return request;
}

/* Only clients need unequal lengths to drift apart; a queue of unstated spread is a batch job. */
static double spread_steps(const struct wtl_service *service, const struct wtl_query *query)
{
    const struct wtl_request *request = &service->request;
    const bool assumed =
        isnan(query->output_cv) && query->mode == WTL_MODE_CONTINUOUS && request->first_steps == 0;
    const double cv = assumed ? WTL_UNSTATED_CV * (1 - service->replica.engine->scheduler.bunching)
                              : request->steps_cv;

    return request->steps * wtl_norm2(cv, WTL_ACCEPTANCE_CV * (1 - 1 / service->draft.gain));
}

/* Tokens that must fit in one step. */
static double whole_tokens(const struct wtl_query *query, const struct wtl_replica_spec *spec)
{
    const double prompt = uncached_tokens(query);

    if (spec->arch->generation != WTL_GENERATION_AUTOREGRESSIVE)
        return prompt;

    const struct wtl_policy policy = wtl_replica_policy(spec);

    return wtl_policy_chunk(&policy, prompt, 0, true);
}

void wtl_service_add_swap(struct wtl_service *service, double tokens)
{
    const struct wtl_replica *replica = &service->replica;

    if (tokens > 0 && !replica->device->gpu.unified_memory)
        service->front_s += wtl_stage_cache_bytes(&replica->how, &replica->fullest, tokens) /
                            wtl_replica_host_bytes_per_s(replica);
}

struct wtl_image wtl_query_image(const struct wtl_query *query, const struct wtl_arch *arch)
{
    const double usual_pixels = 1024;
    const int tower = wtl_arch_find_side(arch, WTL_READS_IMAGES);

    if (tower == WTL_ARCH_UNSET)
        return (struct wtl_image){0};
    return wtl_image_of(&arch->sides[tower],
                        wtl_or(query->width, wtl_or(query->height, usual_pixels)),
                        wtl_or(query->height, wtl_or(query->width, usual_pixels)));
}

static void prepare_tower(struct wtl_service *service, const struct wtl_query *query)
{
    struct wtl_replica *replica = &service->replica;
    const struct wtl_image image = wtl_query_image(query, replica->how.arch);

    service->tower = (struct wtl_work){0};
    if (query->images <= 0 || image.tiles <= 0)
        return;

    const int side = wtl_arch_find_side(replica->how.arch, WTL_READS_IMAGES);

    service->tower_launch_s = replica->how.arch->sides[side].layers *
                              replica->engine->tower_layer_s * replica->engine->slowdown /
                              replica->device->cluster.host_speed;
    wtl_replica_add_side(replica, side, query->images * image.tiles, image.tile_patches,
                         query->images * image.features, &service->tower);
    if (replica->engine->text_only) {
        const double bytes = wtl_replica_side_bytes(replica);

        replica->memory.weight_bytes += bytes;
        replica->memory.pool_bytes -= bytes;
        replica->memory.limit_bytes -= bytes;
    }
}

static enum wtl_status prepare(struct wtl_service *service, struct wtl_context *context,
                               const struct wtl_query *query, struct wtl_replica_spec spec,
                               struct wtl_error *err)
{
    const struct wtl_engine *engine = spec.engine;
    struct wtl_replica *replica = &service->replica;

    spec.served = query->mode == WTL_MODE_CONTINUOUS || query->mode == WTL_MODE_RATE;
    spec.whole_tokens = whole_tokens(query, &spec);
    spec.context = context;
    WTL_TRY(wtl_replica_prepare(replica, &spec, err));
    spec.context = NULL; /* a draft may run a model of its own making */
    WTL_TRY(wtl_draft_prepare(service, context, query, &spec, err));
    replica->memory.pool_bytes -= service->draft.weight_bytes;
    replica->memory.limit_bytes -= service->draft.weight_bytes;
    prepare_tower(service, query);
    service->memo = (struct wtl_memo){0};
    service->request = request_of(query, spec.arch, &service->draft);
    service->request.spread_steps = spread_steps(service, query);
    service->front_s = wtl_replica_request_s(replica, query->input_tokens);
    service->front_serial_s =
        spec.served ? wtl_replica_host_scale(replica) * wtl_front_end_serial_s(&engine->front_end)
                    : 0;
    wtl_service_add_swap(service, query->prefix_on_host ? service->request.cached : 0);
    return WTL_OK;
}

/* Where what overflows goes to the host, that is the fewest layers with which the batch fits. */
enum wtl_status wtl_service_prepare(struct wtl_service *service, struct wtl_context *context,
                                    const struct wtl_query *query, struct wtl_replica_spec spec,
                                    struct wtl_error *err)
{
    WTL_TRY(prepare(service, context, query, spec, err));
    if (query->placement < WTL_PLACEMENT_MANAGED || spec.device->gpu.unified_memory)
        return WTL_OK;

    const struct wtl_replica *replica = &service->replica;
    const double layers = spec.arch->layers;
    const double short_bytes =
        wtl_ceil((double)query->batch / replica->dp) *
            wtl_service_request_bytes(service, service->request.final_context) -
        replica->memory.pool_bytes;
    struct wtl_weights weights;

    if (short_bytes <= 0)
        return WTL_OK;
    wtl_stage_weights(&replica->how, &replica->fullest, &weights);

    const double movable_bytes = weights.part_bytes[WTL_PART_MIXER] +
                                 weights.part_bytes[WTL_PART_MLP] +
                                 weights.part_bytes[WTL_PART_EXPERTS] * (1 - spec.offload.experts);

    spec.offload.weights = wtl_min(
        wtl_ceil(layers * (spec.offload.weights + short_bytes / wtl_max(movable_bytes, 1))) /
            layers,
        1);
    return prepare(service, context, query, spec, err);
}

/* Activations that the token budget does not bound grow with the batch. */
static double extra_bytes(const struct wtl_service *service, double context)
{
    const struct wtl_replica *replica = &service->replica;
    const struct wtl_request *request = &service->request;
    double tokens = replica->how.arch->generation == WTL_GENERATION_DIFFUSION ? request->q_len : 0;

    if (replica->token_budget >= WTL_NO_BUDGET)
        tokens = wtl_max(tokens, request->prompt);
    return wtl_draft_cache_bytes(service, context) +
           (tokens > 0 ? wtl_replica_activation_bytes(replica, tokens, 1) : 0);
}

double wtl_service_request_bytes(const struct wtl_service *service, double context)
{
    return wtl_replica_cache_bytes(&service->replica, context) + extra_bytes(service, context);
}

/* Only the layers that keep every token keep an old prefix, for others to share. */
double wtl_service_shared_bytes(const struct wtl_service *service)
{
    const double shared = service->request.shared;

    if (shared <= 0)
        return 0;
    return wtl_replica_cache_bytes(&service->replica, WTL_MAX_TOKENS + shared) -
           wtl_replica_cache_bytes(&service->replica, WTL_MAX_TOKENS);
}

static double fitting_in(const struct wtl_service *service, double pool_bytes, double context)
{
    const double shared_bytes = wtl_service_shared_bytes(service);
    const double cached = wtl_replica_sequences_in(&service->replica, pool_bytes, context);

    if (shared_bytes > 0 && cached >= 1)
        return wtl_max((pool_bytes - shared_bytes) /
                           (wtl_service_request_bytes(service, context) - shared_bytes),
                       0);
    if (cached <= 0 || extra_bytes(service, context) <= 0)
        return cached;
    return wtl_min(cached, pool_bytes / wtl_service_request_bytes(service, context));
}

double wtl_service_fitting(const struct wtl_service *service, double context)
{
    const struct wtl_replica_memory *memory = &service->replica.memory;
    const double usual = floor(fitting_in(service, memory->pool_bytes, context));

    return usual >= 1 ? usual : fitting_in(service, memory->limit_bytes, context) >= 1;
}

double wtl_service_resident(const struct wtl_service *service)
{
    const struct wtl_request *request = &service->request;

    /* Long requests hold their larger reservations for longer. */
    const double final_context =
        wtl_max(request->final_context,
                2 * request->context - request->prompt - request->cached - request->q_len);

    return wtl_policy_held_tokens(wtl_service_policy(service), request->context, final_context);
}
