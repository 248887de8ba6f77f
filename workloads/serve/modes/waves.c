#include "workloads/serve/modes/waves.h"

/* A step with no more chunks than this stands for one with a single prompt. */
#define NEARLY_ALONE 1.5

static double burst_steps(const struct wtl_chunking *chunking, double tokens)
{
    return wtl_max(chunking->chunks, wtl_ceil(tokens / chunking->step_tokens - 1e-9));
}

static double window_of(const struct wtl_waves *run, double waves)
{
    const double spread = run->load.spread_steps;

    if (spread <= 0 || run->narrowest >= run->cycle)
        return run->narrowest;
    if (isinf(waves))
        return run->cycle;

    const double open = sqrt(run->narrowest * run->narrowest +
                             4 * M_PI * spread * spread * wtl_max(1, WTL_TYPICAL_WAVE * waves));

    return wtl_max(run->narrowest, open * run->cycle / wtl_norm4(open, run->cycle));
}

/* Sets all that follows from the number of slots, short of costing a step. */
static void shape_cycle(struct wtl_waves *run, double running)
{
    const struct wtl_request *request = &run->service->request;
    const struct wtl_chunking *chunking = &run->chunking;
    const bool refills_at_once = !run->load.returns || run->load.clients >= running + 1;

    run->chunking = wtl_chunking_of(run->service, running);
    run->lag_steps = refills_at_once || running <= 1 || request->steps <= 0
                         ? 0
                         : 1 + wtl_steps_planned_ahead(&run->service->replica.engine->scheduler);
    run->lead = run->load.returns && running >= 2 && chunking->chunks == 1 && request->steps > 0;
    run->cycle = wtl_max(request->steps + run->share * chunking->chunks + run->lag_steps, 1);
    run->narrowest = wtl_clamp(run->share * (burst_steps(chunking, running * request->prompt) +
                                             (refills_at_once ? 0 : run->lead)),
                               1, run->cycle);
    run->later.window = window_of(run, run->load.requests / running);
}

static void shape_opening(struct wtl_waves *run)
{
    const struct wtl_request *request = &run->service->request;
    const double size = run->slots.admitted, tokens = (size - run->lead) * request->prompt;
    const double steps = burst_steps(&run->chunking, tokens);
    const double done = (size - 1 - run->lead) / 2 * (1 - run->chunking.chunks / steps) + run->lead;

    run->opening = (struct wtl_wave){
        .count = isfinite(run->load.requests),
        .size = size,
        .steps = steps,
        .step = {.decoding = run->share * wtl_min(done, size * request->steps / 2 / steps),
                 .tokens = tokens / steps,
                 .packed = true},
    };
}

/* Evicted requests come back with the output that they had made. */
static void shape_later(struct wtl_waves *run)
{
    const struct wtl_request *request = &run->service->request;
    const struct wtl_chunking *chunking = &run->chunking;
    const struct wtl_slots *slots = &run->slots;
    const double fresh = run->requests - run->opening.count * slots->admitted;
    const double evicted = run->opening.count * slots->evicted;
    struct wtl_wave *wave = &run->later;

    if (fresh + evicted <= 0)
        return;
    wave->size = wtl_clamp(fresh + evicted, 1, slots->running);
    wave->count = (fresh + evicted) / wave->size;

    const double tokens =
        (fresh * wtl_slots_prefilled_tokens(run->service, slots) +
         evicted * (request->prompt + request->later_tokens * (1 + slots->progress) / 2)) /
        wave->count;
    const double occasions = wtl_steps_with_prompts(run, wave->size);
    const double packed = wtl_max(tokens / chunking->step_tokens,
                                  wtl_min(burst_steps(chunking, tokens), wave->window));

    wave->steps =
        run->share > 0
            ? wtl_max(occasions, packed)
            : occasions *
                      wtl_mix(wtl_max(tokens / occasions / chunking->step_tokens, chunking->chunks),
                              burst_steps(chunking, tokens / occasions), 1 / occasions) +
                  (run->lag_steps > 0 ? run->lead / wave->window : 0);
    wave->step.tokens = tokens / wave->steps;
    wave->step.packed = wave->window <= run->narrowest;

    const double absent =
        wave->size * (chunking->chunks / wave->steps + run->lag_steps / wave->window);

    wave->step.decoding = run->share * wtl_max(slots->running - absent, 0);
}

static void add_wave(struct wtl_waves *run, struct wtl_wave *wave, const struct wtl_costed *costed,
                     struct wtl_outcome *out)
{
    const double steps = wave->count * wave->steps;

    wave->time_s = costed->totals.time_s;
    wave->late_s = costed->totals.late_s;
    wtl_curve_add(&run->prompt_times, wave->step.tokens, wave->time_s);
    wtl_totals_add(&out->totals, &costed->totals, steps);
    run->decoding_s += steps * wave->step.decoding * wave->time_s;
    out->prefill_steps += steps;
}

static double decodes_in(const struct wtl_wave *wave)
{
    return wave->count * wave->steps * wave->step.decoding;
}

/* A request that finds the engine idle starts at once, and the rest of its burst in the next step.
 */
static void add_lead(struct wtl_waves *run, struct wtl_outcome *out)
{
    const double tokens = run->chunking.chunk_tokens;
    const struct wtl_prompt_step *later = &run->later.step;
    struct wtl_costed alone;

    if (run->later.count > 0 && later->tokens <= NEARLY_ALONE * tokens) {
        const double weight = wtl_min(sqrt(tokens / later->tokens), 1);

        run->lead_s = weight * run->later.time_s;
        wtl_totals_add_as(&out->totals, &out->prefill.totals, weight, WTL_USE_PREFILL);
    } else {
        wtl_instance_prompts(run->service, &run->chunking,
                             (struct wtl_prompt_step){.tokens = tokens, .packed = true}, NULL,
                             &alone);
        run->lead_s = alone.totals.time_s;
        wtl_totals_add(&out->totals, &alone.totals, 1);
    }
    wtl_curve_add(&run->prompt_times, tokens, run->lead_s);
}

/* Only the steps with prompts that follow a decode step have one. */
static struct wtl_head_start head_start_of(const struct wtl_waves *run,
                                           const struct wtl_costed *decode)
{
    const struct wtl_wave *wave = &run->later;

    if (run->service->request.steps <= 0 || wave->step.packed || run->slots.running < 2)
        return (struct wtl_head_start){0};
    return (struct wtl_head_start){decode->step.spare_s,
                                   wtl_max(1 - wave->steps / wave->window, 0)};
}

/* Leaves out->prefill as the later waves' step, if there are any. */
static void add_prompts(struct wtl_waves *run, struct wtl_outcome *out)
{
    struct wtl_wave *opening = &run->opening, *later = &run->later;
    struct wtl_costed costed;

    shape_opening(run);
    shape_later(run);
    if (opening->count > 0) {
        struct wtl_costed *step = later->count > 0 ? &costed : &out->prefill;

        wtl_instance_prompts(run->service, &run->chunking, opening->step, &out->decode, step);
        add_wave(run, opening, step, out);
    }
    if (later->count > 0) {
        const double left = run->requests * run->service->request.steps - decodes_in(opening);

        later->step.decoding = wtl_min(later->step.decoding, left / (later->count * later->steps));
        later->step.head_start = head_start_of(run, &out->decode);
        if (opening->count > 0 && later->step.packed &&
            later->step.tokens == opening->step.tokens &&
            later->step.decoding == opening->step.decoding)
            out->prefill = costed;
        else
            wtl_instance_prompts(run->service, &run->chunking, later->step, &out->decode,
                                 &out->prefill);
        add_wave(run, later, &out->prefill, out);
    }
    if (opening->count * run->lead > 0)
        add_lead(run, out);
}

static void add_drain(struct wtl_waves *run, double tokens, struct wtl_outcome *out)
{
    const struct wtl_slots *slots = &run->slots;
    const double waves = run->requests / slots->running;
    const double opening_window = run->share * (run->opening.steps + run->lead - 1);
    const struct wtl_last_wave last = {
        .slots = slots->running,
        .filled = waves + 1 - wtl_ceil(waves - 1e-9),
        .length = waves > 1 && slots->admitted >= run->requests ? 1 - slots->progress : 1,
        .together = wtl_togetherness(run),
        .window_steps = wtl_mix(opening_window, run->later.window - 1, wtl_min(waves - 1, 1)),
        .most_tokens = tokens,
    };

    run->drain = wtl_drain_of(run->service, &last, &out->decode);
    wtl_totals_add(&out->totals, &run->drain.totals, 1);
}

/* A slot that waits for its client's next request makes the batch smaller and the steps more. It
 * saves only its own attention, and the rest is a cost of changing requests, as prefill is. */
static void add_decodes(struct wtl_waves *run, const struct wtl_lag *lag, struct wtl_outcome *out)
{
    const struct wtl_costed *decode = &out->decode;
    const double running = run->slots.running;
    double tokens = run->requests * run->service->request.steps - decodes_in(&run->opening) -
                    decodes_in(&run->later);

    if (run->load.drains)
        add_drain(run, tokens, out);
    tokens = wtl_max(tokens - run->drain.tokens, 0);

    const double attention = wtl_min(decode->context.cost.time_s / run->decode_s, 1);
    const double empty =
        run->later.count * lag->steps * (1 - wtl_waves_busy_share(run)) * (1 - attention);

    wtl_totals_add(&out->totals, &decode->totals, tokens / running);
    wtl_totals_add_as(&out->totals, &decode->totals, empty, WTL_USE_PREFILL);
    run->decoding_s += tokens * run->decode_s + run->drain.slot_s;
    out->decode_steps = tokens / running + empty + run->drain.steps;
}

static void serve(const struct wtl_service *service, struct wtl_wave_load load, double instances,
                  struct wtl_outcome *out)
{
    const struct wtl_request *request = &service->request;
    const struct wtl_replica *replica = &service->replica;
    struct wtl_waves run = {
        .service = service,
        .load = load,
        .share = request->steps > 0 ? wtl_instance_mixed_share(service) : 0,
    };

    shape_cycle(&run, load.wanted);
    run.slots = wtl_slots_of(service, load.wanted, wtl_togetherness(&run));
    if (run.slots.running < load.wanted)
        shape_cycle(&run, run.slots.running);
    run.requests = isfinite(load.requests) ? load.requests : run.slots.running;
    if (request->steps > 0) {
        wtl_instance_decode(service, run.slots.running, &out->decode);
        run.decode_s = out->decode.totals.time_s;
    }
    if (request->prompt > 0)
        add_prompts(&run, out);

    const struct wtl_lag lag = load.returns ? wtl_waves_lag(&run) : (struct wtl_lag){0};
    const double waves = run.requests / run.slots.running;

    if (request->steps > 0)
        add_decodes(&run, &lag, out);
    if (load.returns)
        wtl_totals_add_wait(&out->totals, replica, WTL_WAIT_HOST,
                            service->front_s + (waves - 1) * lag.idle_s);
    wtl_totals_add_wait(&out->totals, replica, WTL_WAIT_HOST,
                        wtl_max(run.requests * service->front_serial_s - out->totals.time_s, 0));
    run.slot_s =
        run.slots.running * (out->totals.time_s - run.drain.totals.time_s) + run.drain.slot_s;
    wtl_waves_set_times(&run, &lag, out);
    out->requests = instances * run.requests;
    out->running = instances * run.slots.running;
    out->ranks = wtl_clamp(out->running, 1, replica->dp);
    out->resident = wtl_service_resident(service);
    out->memory_bound = run.slots.memory_bound;
}

static double engine_limit(const struct wtl_replica *replica)
{
    return replica->max_sequences * wtl_instance_ranks(replica);
}

void wtl_serve_continuous(const struct wtl_service *service, const struct wtl_traffic *traffic,
                          struct wtl_outcome *out)
{
    const double all = wtl_min(traffic->batch, wtl_or(traffic->requests, traffic->batch));
    const double instances = wtl_min(wtl_instances(&service->replica), all);
    const double clients = all / instances;
    const struct wtl_wave_load load = {
        .clients = clients,
        .requests = wtl_or(traffic->requests / instances, WTL_USUAL_ROUNDS * clients),
        .wanted = traffic->capped ? wtl_min(clients, engine_limit(&service->replica)) : clients,
        .spread_steps = service->request.spread_steps,
        .returns = true,
        .drains = traffic->requests > 0,
    };

    serve(service, load, instances, out);
}

void wtl_serve_offline(const struct wtl_service *service, const struct wtl_traffic *traffic,
                       struct wtl_outcome *out)
{
    const double all = wtl_or(traffic->requests, INFINITY);
    const double instances = wtl_min(wtl_instances(&service->replica), all);
    const struct wtl_wave_load load = {
        .clients = all / instances,
        .requests = all / instances,
        .wanted = wtl_min(all / instances, engine_limit(&service->replica)),
        .spread_steps = service->request.spread_steps,
        .drains = isfinite(all),
    };

    serve(service, load, instances, out);
    out->prompt_s = out->prompt_p99_s = out->latency_s = NAN;
}
