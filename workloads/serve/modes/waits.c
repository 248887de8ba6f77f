/* What the requests of a run in waves wait for: the front end, steps under way, others' prompts and
 * a free slot. The sum of a request's waits is known from the run's totals, by Little's law, so
 * these estimates only divide it between TTFT and TPOT. */
#include "workloads/serve/modes/waves.h"
#include "workloads/serve/service/lengths.h"

/* The first requests of a narrow window find no prompts before them. */
double wtl_waves_busy_share(const struct wtl_waves *run)
{
    const struct wtl_wave *wave = &run->later;
    const double others = wave->size - 1;

    if (wave->count <= 0 || others <= 0)
        return 0;

    const double steps = wtl_max(wtl_steps_with_prompts(run, others),
                                 run->share * wave->steps * others / wave->size);
    const double edge = wtl_togetherness(run) * run->lag_steps / (2 * wave->window);

    return wtl_min(steps / wave->window, 1) * wtl_max(1 - edge, 0);
}

/* The front end's time f ends within some step, which is the k-th, where k = f / t + 1/2 for decode
 * steps of t; a step with prompts mostly covers all that is left of it. The steps that were
 * scheduled by then follow. If every client is away at once, the engine just waits for f. */
struct wtl_lag wtl_waves_lag(const struct wtl_waves *run)
{
    const struct wtl_service *service = run->service;
    const struct wtl_wave *wave = &run->later;
    const double front_s = service->front_s;

    if (run->lag_steps <= 0)
        return (struct wtl_lag){0, front_s,
                                run->load.clients < run->slots.running + 1 ? front_s : 0};

    const double busy = wtl_waves_busy_share(run);
    const double prompts_s =
        wave->time_s * (run->share > 0 || wave->count <= 0
                            ? 1
                            : wave->steps / wtl_steps_with_prompts(run, wave->size));
    const double step_s = wtl_mix(run->decode_s, prompts_s, busy);
    const double decodes = wtl_max(1, front_s / run->decode_s + 0.5);
    const double covering = busy > 0 ? (1 - pow(1 - busy, decodes)) / busy : decodes;
    const double steps = wtl_max(covering, front_s / step_s + 0.5) +
                         wtl_steps_waited(&service->replica.engine->scheduler);
    const double others_run = wtl_min((wave->window - 1) / run->lag_steps, 1);

    return (struct wtl_lag){others_run * steps, wtl_mix(front_s, steps * step_s, others_run),
                            (1 - others_run) * front_s};
}

/* The mean wait of a burst's requests, which the front end may pass on more slowly than the engine
 * takes them. */
static double burst_mean_s(const struct wtl_waves *run, double size, double lead_s)
{
    const struct wtl_service *service = run->service;
    const double rest = lead_s > 0 ? size - 1 : size;
    const double by_engine_s =
        lead_s + rest / size * wtl_burst_mean_s(&run->chunking, &run->prompt_times, rest);
    const double by_front_s = (size - 1) / 2 * service->front_serial_s +
                              wtl_burst_mean_s(&run->chunking, &run->prompt_times, 1);

    return service->front_s + wtl_max(by_engine_s, by_front_s);
}

/* The wait for prompts that earlier steps had no room for: a slotted M/G/1 queue with few sources.
 * At equal lengths, requests that once took turns keep doing so. */
static double overflow_wait_s(const struct wtl_waves *run)
{
    const struct wtl_request *request = &run->service->request;
    const struct wtl_wave *wave = &run->later;
    const double each = request->prompt / run->chunking.step_tokens;
    const double load = wtl_min((wave->size - 1) * each / wave->window, 1);
    const double regular = run->narrowest / wave->window;
    const double variance =
        (run->load.spread_steps > 0 ? 1 - regular * regular * wtl_togetherness(run) : 0) +
        request->prompt_cv * request->prompt_cv;

    return run->share * wave->time_s * each * variance / 2 * load * wtl_min(load + each, 1) /
           (1 - load + 1 / sqrt(wave->size));
}

/* From a request's arrival, or from when it gets a slot, until its prompt is done. Its first token
 * is late if the step that follows has prompts too. */
static void wait_for_prompts(const struct wtl_waves *run, const struct wtl_lag *lag,
                             struct wtl_outcome *out)
{
    const struct wtl_service *service = run->service;
    const struct wtl_wave *opening = &run->opening, *later = &run->later;
    const double followed = 1 - (1 - run->lead / opening->size) / opening->steps;
    const double opening_s =
        burst_mean_s(run, opening->size, run->lead_s) + followed * opening->late_s;
    const double last_s = service->front_s + wtl_max(run->lead_s + opening->steps * opening->time_s,
                                                     opening->size * service->front_serial_s);
    const double first_share = opening->size / run->requests;

    out->prompt_s = opening_s;
    out->prompt_p99_s = wtl_mix(last_s, 2 * opening_s - last_s, wtl_min(0.01 / first_share, 1));
    if (first_share >= 1)
        return;

    const double group = 1 + (later->size - 1) / later->window;
    const double lead_s = run->lag_steps > 0 && run->share == 0 ? run->lead_s / later->window : 0;
    const double own_s = lead_s + (1 - lead_s / wtl_or(run->lead_s, 1) / group) *
                                      wtl_burst_mean_s(&run->chunking, &run->prompt_times, group);
    const double queue_s = overflow_wait_s(run);
    const double scattered_s =
        lag->time_s + queue_s + own_s + wtl_waves_busy_share(run) * later->late_s;
    const double later_s =
        wtl_mix(scattered_s, wtl_min(scattered_s, opening_s), run->narrowest / later->window);
    const double unlucky_s =
        later_s +
        wtl_norm2(own_s * (wtl_p99_factor(service->request.prompt_cv) - 1),
                  queue_s * (log(100) - 1) + (wtl_waves_busy_share(run) > 0.01
                                                  ? (1 - wtl_waves_busy_share(run)) * later->time_s
                                                  : 0));

    out->prompt_s = wtl_mix(later_s, opening_s, first_share);
    out->prompt_p99_s = wtl_max(first_share > 0.01 ? out->prompt_p99_s : 0, unlucky_s);
}

/* A request's TPOT varies with the number of others' prompts that fall within its lifetime. That is
 * binomial among the other slots, and its lifetime is shorter when it is unlucky in length. The
 * first of a burst sits through all the other prompts. */
static double step_p99_s(const struct wtl_waves *run, double step_s, double longest_s)
{
    const struct wtl_request *request = &run->service->request;
    const double cv2 = request->steps_cv * request->steps_cv;
    const double others = wtl_max(1, run->slots.running - 1);
    const double variance = (wtl_min(run->load.spread_steps, 1) * (1 - wtl_togetherness(run)) +
                             request->prompt_cv * request->prompt_cv) *
                            (1 + cv2) / others;
    const double usual_s =
        step_s + wtl_max(step_s - run->decode_s, 0) * WTL_NORMAL_P99 * sqrt(variance);
    const double exposed = wtl_max(1 - 0.01 * run->requests / run->opening.size, 0);
    const double stalls =
        run->opening.count * (run->opening.steps + run->lead - run->chunking.chunks);
    const double stall_s = wtl_max(run->opening.time_s - run->share * run->decode_s, 0);
    const double first_s = run->decode_s + exposed * stalls * stall_s * (1 + cv2) / request->steps;

    return wtl_max(step_s, wtl_min(wtl_max(usual_s, first_s), longest_s)) *
           wtl_acceptance_p99_factor(run->service);
}

/* TPOT is a mean over requests, in which a short one counts as much as a long one. Short ones have
 * more of their steps in the opening burst, and none in the fast steps at the end. */
static double by_request_s(const struct wtl_waves *run, double step_s)
{
    const struct wtl_request *request = &run->service->request;
    const struct wtl_wave *opening = &run->opening;
    const double cv2 = request->first_steps > 0 ? 0 : request->steps_cv * request->steps_cv;
    const double stall_s = opening->count * opening->size * (opening->steps - 1) / 2 *
                           wtl_max(opening->time_s - run->share * step_s, 0);
    const double damping = 1 + run->share * opening->steps * (1 + cv2) / request->steps;
    const double late_s = run->drain.late_tokens * wtl_max(step_s - run->drain.late_step_s, 0);

    return step_s + (stall_s * cv2 / damping + late_s * wtl_min(2 * cv2, 1) * 0.6) /
                        (run->requests * request->steps);
}

/* Of C clients, y = C / N - 1 wait for each slot, for y cycles. Those of the opening burst wait for
 * y / 2 and for the first requests to end, which at equal lengths takes a whole cycle. A request
 * that was admitted and then evicted waits after its first token. Returns that part, for each
 * request. */
static double wait_for_slots(const struct wtl_waves *run, double cycle_s, struct wtl_outcome *out)
{
    const double cv = run->service->request.steps_cv, running = run->slots.running;
    const double clients = run->load.clients, queued = clients / running - 1;

    if (queued <= 0)
        return 0;

    const double first = wtl_mix(queued / 2 + wtl_max(1 - cv * cv, 0) / 2,
                                 wtl_max(1, (queued + 1) / 2), 1 / (1 + 9 * cv * cv));
    const double waits = run->service->request.steps > 0 ? first : (queued + 1) / 2;
    const double mean_s = cycle_s *
                          ((clients - running) * waits + (run->requests - clients) * queued) /
                          run->requests;
    const double evicted = wtl_min((run->slots.admitted - running) / (run->requests - running), 1);

    out->prompt_s += (1 - evicted) * mean_s;
    if (clients - run->slots.admitted > 0.01 * run->requests)
        out->prompt_p99_s =
            wtl_max(out->prompt_p99_s, cycle_s * wtl_max(waits, queued) +
                                           out->prompt_p99_s * (run->share > 0 ? 0.5 : 1));
    return evicted * mean_s;
}

/* A request's time in its slot is known from the totals. Where decoding goes on beside prompts, its
 * two parts are both estimated, and scaled to that sum. Elsewhere decoding takes what is left. */
void wtl_waves_set_times(const struct wtl_waves *run, const struct wtl_lag *lag,
                         struct wtl_outcome *out)
{
    const struct wtl_request *request = &run->service->request;
    const double cycle_s = run->slot_s / run->requests, own_s = run->decoding_s / run->requests;
    const double longest_s =
        run->share > 0 ? wtl_max(wtl_max(run->opening.time_s, run->later.time_s), run->decode_s)
                       : INFINITY;

    out->prompt_s = out->prompt_p99_s = run->service->front_s;
    if (request->prompt > 0 && run->opening.count > 0)
        wait_for_prompts(run, lag, out);
    else if (request->prompt > 0)
        out->prompt_s = run->share > 0 ? cycle_s - own_s
                                       : run->later.time_s * run->later.steps /
                                             wtl_steps_with_prompts(run, run->later.size) *
                                             (1 - wtl_togetherness(run) / 2);

    const double rest_s = wtl_max(cycle_s - out->prompt_s, own_s);
    const double estimate_s = wtl_mix(rest_s, own_s, run->share);
    const double decoding_s =
        request->steps > 0
            ? wtl_clamp(cycle_s * estimate_s / (out->prompt_s + estimate_s),
                        wtl_min(own_s, request->steps * run->decode_s), request->steps * longest_s)
            : 0;

    out->prompt_s = wtl_max(cycle_s - decoding_s, run->service->front_s);

    const double evicted_s = run->opening.count > 0 ? wait_for_slots(run, cycle_s, out) : 0;

    out->prompt_p99_s = wtl_max(out->prompt_p99_s, out->prompt_s);
    out->latency_s = out->prompt_s + decoding_s + evicted_s;
    if (request->steps > 0) {
        out->step_s = wtl_min(by_request_s(run, decoding_s / request->steps), longest_s) +
                      evicted_s / request->steps;
        out->step_p99_s = step_p99_s(run, out->step_s, longest_s);
    }
}
