/* A batch of images or clips, made in lock step:
 *
 *     time = prompt's encoders + blocks x (steps x passes x transformer + VAE's decoder)
 *
 * A whole clip is one block. A streamed one has many, each of which attends to itself and to a
 * cache of earlier frames; up to pp of them share a pipeline. Guidance runs the transformer with
 * and without the prompt: as one batch, as two passes, or on twice the GPUs. Every GPU of a stage
 * runs the encoders and the decoder whole, as in xDiT 0.4.5. At a rate, requests are served one at
 * a time and wait rho cv^2 / (2 (1 - rho)) of that time, by Kingman's formula for a fixed service.
 *
 * Left out: the scheduler's arithmetic, the pass that writes a finished block to the cache, and
 * turning frames into a file. */
#include "workloads/serve/pictures.h"

#include "base/approx.h"
#include "model/device/device.h"
#include "workloads/query/pools.h"
#include "workloads/serve/explain.h"

enum phase { ENCODERS, DENOISING, DECODER, PHASES };

/* Copies of a frame's last activations that a decoder holds at its peak. */
#define DECODER_COPIES 8.0

struct job {
    struct wtl_replica replica;
    double width, height, frames, steps, prompt_tokens;
    enum wtl_guiding guiding;
    double requests, sequences; /* on one dp rank; sequences count guidance in the batch */
    double tokens;              /* of a whole picture */
    double blocks, in_flight;
    double q_len, mean_cached, most_cached;
};

static double latent_frames(const struct wtl_picture_model *model, double frames)
{
    const double latent = floor((frames - 1) / wtl_or(model->vae_frames, 1)) + 1;

    return wtl_ceil(latent / model->patch_frames);
}

static void set_blocks(struct job *job, const struct wtl_query *query)
{
    const struct wtl_arch *arch = job->replica.how.arch;
    const struct wtl_picture_model *model = &arch->picture;
    const double pixels = (double)model->vae_pixels * model->patch;
    const double area = wtl_ceil(job->width / pixels) * wtl_ceil(job->height / pixels);
    const double each = wtl_or(model->vae_frames, 1) * model->patch_frames;
    const double all = latent_frames(model, job->frames);
    const double block = wtl_min(wtl_ceil(wtl_or(query->block_frames, INFINITY) / each), all);

    job->tokens = area * all;
    job->blocks = wtl_ceil(all / block);
    job->in_flight = wtl_min(job->blocks, job->replica.pp);
    job->q_len = area * block + (arch->kinds[0].cross_tokens > 0 ? 0 : job->prompt_tokens);

    const double last = (job->blocks - 1) * block;
    const double kept = query->cache_frames == WTL_UNSET
                            ? last
                            : wtl_min(wtl_ceil(query->cache_frames / each), last);

    /* Block i finds min(i x block, kept): the first `growing` find less than all. */
    const double growing = wtl_ceil(kept / block);

    job->most_cached = area * kept;
    job->mean_cached =
        area * (block * growing * (growing - 1) / 2 + kept * (job->blocks - growing)) / job->blocks;
}

static enum wtl_status prepare(struct job *job, struct wtl_context *context,
                               const struct wtl_query *query, struct wtl_error *err)
{
    struct wtl_replica_spec spec;

    WTL_TRY(wtl_replica_spec_of_query(context, query, WTL_KEY_gpu, &spec, err));

    const struct wtl_picture_model *model = &spec.arch->picture;

    if (query->frames > 1 && model->vae_frames == 0)
        return wtl_fail(err, WTL_INVALID, "%s makes only images; leave frames out",
                        spec.arch->name);
    if (query->images > 0 || query->turns > 1 || wtl_is_disaggregated(query))
        return wtl_fail(err, WTL_INVALID,
                        "%s makes pictures from a prompt, without images, turns or a prefill pool",
                        spec.arch->name);
    if (query->mode == WTL_MODE_RATE && isnan(query->rate))
        return wtl_fail(err, WTL_INVALID, "mode rate needs rate, in requests a second");
    if (!spec.cp_method_given)
        spec.cp_method =
            spec.arch->kinds[0].heads % (spec.tp * spec.cp) == 0 ? WTL_CP_ULYSSES : WTL_CP_RING;
    spec.cp_method_given = true;
    WTL_TRY(wtl_replica_prepare(&job->replica, &spec, err));
    job->width = wtl_or(query->width, model->width);
    job->height = wtl_or(query->height, model->height);
    job->frames = wtl_or(query->frames, model->frames);
    job->steps = wtl_or(query->steps, model->steps);
    job->prompt_tokens =
        wtl_query_given(query, WTL_KEY_input_tokens) ? query->input_tokens : model->prompt_tokens;
    job->guiding =
        (enum wtl_guiding)(query->guidance == WTL_UNSET ? model->guidance : query->guidance);
    job->requests = query->mode == WTL_MODE_RATE ? 1 : wtl_ceil((double)query->batch / query->dp);
    job->sequences = job->requests * (job->guiding == WTL_GUIDING_BATCHED ? 2 : 1);
    set_blocks(job, query);
    return WTL_OK;
}

static double passes_of(const struct job *job)
{
    return job->guiding == WTL_GUIDING_SEQUENTIAL ? 2 : 1;
}

static double groups_of(const struct job *job)
{
    return job->guiding == WTL_GUIDING_PARALLEL ? 2 : 1;
}

static bool fits(const struct job *job, struct wtl_result *result)
{
    const struct wtl_replica *replica = &job->replica;
    const struct wtl_arch *arch = replica->how.arch;
    const double element_bytes = wtl_dtype_bytes(replica->how.precision.base);
    const double cache_bytes = job->sequences * passes_of(job) * job->most_cached * 2 *
                               arch->hidden * wtl_dtype_bytes(replica->how.precision.kv) *
                               replica->fullest.layers / replica->how.sharding.tp /
                               replica->how.sharding.cp;
    const double decoder_bytes = DECODER_COPIES * job->width * job->height *
                                 wtl_or(arch->picture.vae_frames, 1) * arch->picture.vae_channels *
                                 element_bytes * (arch->picture.vae_fp32 ? 2 : 1);
    const double room_gib = replica->device->gpu.usable_memory_bytes / WTL_GIB;

    wtl_explain_memory(
        replica, 0,
        wtl_max(wtl_replica_activation_bytes(replica, job->sequences * job->q_len, 0),
                decoder_bytes),
        cache_bytes, result);
    result->value.oom = result->value.memory_gib > room_gib;
    if (result->value.oom == 0)
        return true;
    result->bound = "memory capacity";
    wtl_result_warn(result,
                    "does not fit: it needs %s GiB on each GPU, which has %s; try dtype fp8, "
                    "offload_weights, or a smaller batch",
                    wtl_number(result->value.memory_gib, 3).text, wtl_number(room_gib, 3).text);
    return false;
}

/* Returns how often it runs, one after another. */
static double add_work(const struct job *job, enum phase phase, struct wtl_work *work)
{
    const struct wtl_replica *replica = &job->replica;
    const struct wtl_arch *arch = replica->how.arch;
    const struct wtl_batch batch = {
        {{job->sequences, job->q_len, job->q_len + job->mean_cached, false}}, 1};
    const double rounds = job->blocks / job->in_flight;
    struct wtl_op_list list;

    if (phase == ENCODERS) {
        for (int i = 0; i < arch->side_count; i++)
            if (arch->sides[i].input == WTL_READS_PROMPT)
                wtl_replica_add_side(replica, i, job->requests, job->prompt_tokens, 0, work);
        return job->guiding == WTL_GUIDING_NONE ? 1 : 2;
    }
    if (phase == DENOISING) {
        wtl_replica_add_tokens(replica, &batch, work);
        wtl_replica_add_context(replica, batch.groups, work);
        return rounds * job->steps * passes_of(job);
    }
    wtl_lower_decoder(&replica->how,
                      job->requests * job->width * job->height * job->frames / job->blocks,
                      replica->engine->decoder_passes, &list);
    wtl_replica_add_list(replica, &list, 1, work);
    return rounds;
}

/* Returns the phase's time. */
static double run(const struct job *job, enum phase phase, struct wtl_totals *totals,
                  struct wtl_result *result)
{
    static const char *const names[PHASES] = {"text encoders", "denoising", "VAE decoder"};
    const struct wtl_replica *replica = &job->replica;
    const struct wtl_load load = {
        .tokens = job->sequences * job->q_len, .sequences = job->sequences, .has_prefill = true};
    const double in_flight = phase == ENCODERS ? 1 : job->in_flight;
    struct wtl_cost rows[WTL_ROW_COUNT] = {{0}};
    struct wtl_work work = {.rows = result->detailed ? rows : NULL};
    const double times = add_work(job, phase, &work);
    struct wtl_step step;

    if (work.cost.time_s <= 0)
        return 0;
    wtl_replica_run(replica, &work, &load, in_flight, &step);

    const struct wtl_totals part = wtl_totals_of(
        replica, &work, &step, in_flight, phase == ENCODERS ? WTL_USE_PREFILL : WTL_USE_NEXT_TOKEN);

    wtl_totals_add(totals, &part, times);
    if (result->detailed)
        wtl_explain_step(replica, names[phase], rows, &step, in_flight, times, result);
    return times * step.time_s;
}

/* Returns the wait in the queue, and adds the time between requests. */
static double queue_s(const struct job *job, const struct wtl_query *query,
                      struct wtl_totals *totals, struct wtl_result *result)
{
    const double service_s = totals->time_s;
    const double max_rate = (double)query->replicas * query->dp / service_s;
    const double load = query->rate / max_rate;

    if (query->mode != WTL_MODE_RATE)
        return 0;
    result->value.max_rate = max_rate;
    result->value.overloaded = load >= 1;
    if (load >= 1) {
        wtl_result_warn(result,
                        "overloaded: the queue grows without end above %s requests a second; the "
                        "answer is for that rate",
                        wtl_number(max_rate, 3).text);
        return 0;
    }
    wtl_totals_add_wait(totals, &job->replica, WTL_WAIT_ARRIVALS, service_s * (1 / load - 1));
    return service_s * load / (1 - load) * query->arrival_cv * query->arrival_cv / 2;
}

static void set_rates(const struct job *job, const struct wtl_query *query,
                      const struct wtl_totals *totals, struct wtl_result *result)
{
    const double requests = query->mode == WTL_MODE_RATE ? query->dp : query->batch;
    const double energy_j = groups_of(job) * wtl_totals_energy_j(totals);
    union wtl_values *value = &result->value;

    value->running = requests;
    value->requests_per_s = query->replicas * requests / totals->time_s;
    value->tokens_per_s = requests * job->tokens / totals->time_s;
    value->tokens_per_s_per_gpu = value->tokens_per_s / result->gpus;
    value->total_gpus = query->replicas * result->gpus;
    value->power_w = value->peak_power_w = energy_j / totals->time_s / result->gpus;
    value->energy_per_request_j = energy_j / requests;
    value->energy_per_token_j = value->energy_per_request_j / job->tokens;
    if (job->frames > 1)
        value->frames_per_s = requests * job->frames / totals->time_s;
    result->roofline.latency_s = totals->floor_s;
    result->roofline.power_w = job->replica.device->power_limit_w;
}

static void explain(const struct job *job, struct wtl_result *result)
{
    wtl_result_add_detail(result, "Setup", "picture", "%s x %s x %s frames: %s latent tokens",
                          wtl_number(job->width, 9).text, wtl_number(job->height, 9).text,
                          wtl_number(job->frames, 9).text, wtl_number(job->tokens, 9).text);
    wtl_result_add_detail(
        result, "Setup", "steps", "%s, with guidance %s", wtl_number(job->steps, 9).text,
        wtl_choice_name(wtl_query_table.fields[WTL_KEY_guidance].choices, (int)job->guiding).text);
    if (job->blocks > 1)
        wtl_result_add_detail(result, "Setup", "blocks", "%s of %s tokens, after up to %s cached",
                              wtl_number(job->blocks, 9).text, wtl_number(job->q_len, 9).text,
                              wtl_number(job->most_cached, 9).text);
    wtl_explain_setup(&job->replica, result);
}

enum wtl_status wtl_infer_pictures(struct wtl_context *context, const struct wtl_query *query,
                                   struct wtl_result *result, struct wtl_error *err)
{
    struct job job;
    struct wtl_totals totals = {0};

    WTL_TRY(prepare(&job, context, query, err));
    result->gpus = job.replica.gpus * groups_of(&job);
    result->basis.work = "infer/pictures";
    wtl_explain_subject(&job.replica, result);
    wtl_warn_of_model(job.replica.how.arch, 0, result);
    if (!fits(&job, result))
        return WTL_OK;

    const double encoders_s = run(&job, ENCODERS, &totals, result);
    const double denoising_s = run(&job, DENOISING, &totals, result);
    const double blocks_s = denoising_s + run(&job, DECODER, &totals, result);
    const double start_s = queue_s(&job, query, &totals, result) + encoders_s;

    result->value.latency_s = start_s + blocks_s;
    result->value.ttft_ms = 1e3 * (start_s + blocks_s * job.in_flight / job.blocks);
    set_rates(&job, query, &totals, result);
    wtl_explain_totals(&job.replica, &totals, result);
    explain(&job, result);
    return WTL_OK;
}
