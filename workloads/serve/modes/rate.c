/* Open arrivals: what the steady state of queue.h means for a request's times, and for a second's
 * energy.
 *
 *     TTFT = front end + the step in progress + steps already scheduled
 *            + earlier prompts (Pollaczek-Khinchine) + a free slot (Erlang) + its own steps
 *
 * With a decode step of a + b n, the number decoding is negative binomial. Its parameter is the
 * feedback g = b (n - 1) / t(n): the variance is (n - 1) / (1 - g), and nothing decodes with
 * probability (1 - g)^(a / b + 1). The parts of TTFT vary independently, so their 99th
 * percentiles' excesses add in quadrature. */
#include "base/approx.h"
#include "workloads/serve/modes/tails.h"

#define MOST_FEEDBACK 0.99

/* b, as the chord from a single sequence. */
static double slope_s(const struct wtl_queue *queue, const struct wtl_queue_state *state)
{
    const double sequences = wtl_max(state->sequences, 2), single_s = queue->single.totals.time_s;

    return wtl_max(
        (wtl_curve_time_s(&queue->decode_times, wtl_min(sequences, queue->slots)) - single_s) /
            (sequences - 1),
        1e-6 * single_s);
}

static double mean_decoding(const struct wtl_queue *queue, const struct wtl_queue_state *state)
{
    return state->rate * queue->service->request.steps * state->step_s;
}

/* Requests that hold a slot: those, and the ones whose prompts are under way. */
static double mean_running(const struct wtl_queue *queue, const struct wtl_queue_state *state)
{
    return mean_decoding(queue, state) + state->prompt_share * state->chunks;
}

static double feedback(const struct wtl_queue *queue, const struct wtl_queue_state *state)
{
    const double slope = slope_s(queue, state), others = mean_decoding(queue, state);

    return wtl_min(slope * others / (queue->single.totals.time_s + slope * others), MOST_FEEDBACK);
}

/* The share of the time between prompts in which something decodes. Regular arrivals overlap less,
 * and so leave less idle time. */
static double decoding_share(const struct wtl_queue *queue, const struct wtl_queue_state *state)
{
    if (queue->service->request.steps <= 0)
        return 0;

    const double random = -expm1(queue->single.totals.time_s / slope_s(queue, state) *
                                 log1p(-feedback(queue, state)));
    const double regular = wtl_min(mean_decoding(queue, state), 1);

    return wtl_mix(regular, random, queue->slots > 1 ? wtl_min(state->arrival_cv2, 1) : 0);
}

/* (ca^2 + cs^2) / 2, and less for regular arrivals at a light load. */
static double variability(double arrival_cv2, double service_cv2, double load)
{
    const double sum = arrival_cv2 + service_cv2, regular = wtl_max(1 - arrival_cv2, 0);

    if (sum <= 0 || load <= 0)
        return 0;
    return sum / 2 *
           (regular > 0 ? exp(-2 * (1 - load) * regular * regular / (3 * load * sum)) : 1);
}

/* A birth-death chain in which n run on average, of c slots. Arrivals over departures are 1 at n
 * and the load at c, and a power law between. So, as in Stirling's form of Erlang's C formula,
 *
 *     a = ln load / ln(n / c)        D = a (c ln(c / n) - c + n)
 *     P(under c) / P(c) = Phi(sqrt(2 D)) sqrt(2 pi c / a) e^D - 1/2
 *     P(c or more) / P(c) = 1 / (1 - load)
 */
static double full_chance(double slots, double occupied, double load)
{
    if (occupied <= 0 || slots <= 1)
        return load;

    const double power = log(load) / log(occupied);
    const double depth = power * slots * (occupied - 1 - log(occupied));
    const double under = erfc(-sqrt(depth)) / 2 * sqrt(2 * M_PI * slots / power) * exp(depth) - 0.5;

    return 1 / (1 + under * (1 - load));
}

/* Where the cache sets the slots, what they hold varies with the contexts too, as if there were
 * 1 + cv^2 times fewer. A running request is at a uniform point of its output. */
static double varying_slots(const struct wtl_queue *queue)
{
    const struct wtl_request *request = &queue->service->request;
    const double input = request->prompt + request->cached, made = request->context - input;
    const double made_cv2 = 4 * (1 + request->steps_cv * request->steps_cv) / 3 - 1;
    const double variance =
        input * input * request->prompt_cv * request->prompt_cv + made * made * made_cv2;

    return queue->memory_bound
               ? queue->slots / (1 + variance / (request->context * request->context))
               : queue->slots;
}

/* Once every slot is taken, the queue drains at the highest rate less the arrivals. */
static struct wtl_wait wait_for_slot(const struct wtl_queue *queue,
                                     const struct wtl_queue_state *state)
{
    const double cv = queue->service->request.steps_cv;
    const double load = state->rate / queue->max_rate;
    const double occupied =
        queue->slots > 1 ? wtl_min(mean_running(queue, state) / queue->slots, load) : load;
    const double chance = full_chance(queue->instances * varying_slots(queue), occupied, load);

    return (struct wtl_wait){chance *
                                 variability(state->arrival_cv2 * queue->instances, cv * cv, load) /
                                 (queue->instances * (queue->max_rate - state->rate)),
                             chance, 1};
}

/* The share of the steps' room for prompts that is in use. */
static double prompt_load(const struct wtl_queue *queue, const struct wtl_queue_state *state)
{
    const struct wtl_chunking *chunking = &queue->chunking;
    const double most = wtl_clamp(chunking->step_tokens / chunking->chunk_tokens, 1, queue->slots);

    return wtl_min(state->prompt_share * state->chunks / most, state->rate / queue->max_rate);
}

/* A request most likely arrives during a long step, but the one scheduled behind that is like any
 * other, unless it has the prompts that the first had no room for. `decode_s` counts idle steps. */
static double scheduled_step_s(const struct wtl_queue *queue, const struct wtl_queue_state *state,
                               double decode_s)
{
    const double by_time = state->prompt_share;

    if (by_time <= 0)
        return decode_s;

    const double by_count =
        by_time * state->decode_s / wtl_mix(state->prompts_s, state->decode_s, by_time);
    const double load = prompt_load(queue, state);
    const double left_over = 1 - (1 - load * load) / queue->chunking.chunks;
    const double chance = wtl_mix(by_count, by_time, left_over);

    return wtl_mix(decode_s, state->prompts_s, chance * wtl_min(state->arrival_cv2, 1));
}

/* The rest of a step with prompts, and the prompts that it had no room for. Steps vary with their
 * prompts' lengths; the longest of several side by side varies less than one does. */
static struct wtl_wait wait_for_prompts(const struct wtl_queue *queue,
                                        const struct wtl_queue_state *state, double prompt_cv2)
{
    const struct wtl_chunking *chunking = &queue->chunking;
    const double load = prompt_load(queue, state);
    const double batches = wtl_micro_batches(&queue->service->replica, queue->slots);
    const double blocking = 1 + (chunking->chunks - 1) / batches;
    const double cv2 = prompt_cv2 / state->chunks;
    const double rest_cv2 = 4 * (1 + cv2) / 3 - 1; /* of what is left of a log-normal step */

    return (struct wtl_wait){state->prompt_share * blocking * state->prompts_s *
                                 variability(state->arrival_cv2, cv2, state->prompt_share) /
                                 (1 - load),
                             state->prompt_share, wtl_mix(rest_cv2, 1, load)};
}

/* A first token is late if other prompts arrive during its step. */
static double late_s(const struct wtl_queue *queue, const struct wtl_queue_state *state)
{
    if (state->prompt_share <= 0)
        return 0;
    return -expm1(-state->rate * state->prompts_s * wtl_min(state->arrival_cv2, 1)) *
           queue->prefill.totals.late_s;
}

/* A request shares its steps with those that arrived during the same step as it did, and that is
 * more likely a long one. */
static double own_steps_s(const struct wtl_queue *queue, const struct wtl_queue_state *state)
{
    const struct wtl_chunking *chunking = &queue->chunking;
    const double met_s = wtl_mix(state->decode_s, state->prompts_s, state->prompt_share);
    const double chunks =
        wtl_min(1 + state->rate * met_s * wtl_min(state->arrival_cv2, 1), queue->slots);
    const double tokens = wtl_min(chunks * chunking->chunk_tokens, chunking->step_tokens);
    const double usual_s =
        wtl_curve_time_s(&queue->prompt_times, state->chunks * chunking->chunk_tokens);

    return chunking->chunks *
           (state->prompts_s +
            wtl_max(wtl_curve_time_s(&queue->prompt_times, tokens) - usual_s, 0));
}

/* The prompts that came while a request waited are a backlog that its first steps sit through,
 * less those that come during its last, which it misses. Where prompts go first, that can be one
 * for every other slot. */
static void set_step_times(const struct wtl_queue *queue, const struct wtl_queue_state *state,
                           const struct wtl_prompt_spread *spread, double waited_s,
                           struct wtl_outcome *out)
{
    const double steps = queue->service->request.steps;
    const double met_s = queue->share > 0 && queue->service->replica.pp == 1 ? state->step_s : 0;
    const double backlog_s =
        (state->step_s / state->decode_s - 1) * wtl_max(waited_s - met_s, 0) / steps;
    const bool bounded = queue->share > 0 && state->prompt_share > 0;
    const double full_s =
        bounded ? wtl_curve_time_s(&queue->prompt_times, queue->chunking.step_tokens) +
                      wtl_curve_time_s(&queue->decode_times, queue->slots)
                : INFINITY;

    out->step_s = state->step_s +
                  wtl_min(backlog_s,
                          bounded ? wtl_max(state->prompts_s - state->step_s, 0) / 2
                                  : (queue->slots - 1) * state->prompt_share / state->rate / steps);
    out->step_p99_s =
        wtl_min(out->step_s + wtl_step_p99_extra_s(queue, state, spread, slope_s(queue, state)),
                wtl_max(full_s, out->step_s)) *
        wtl_acceptance_p99_factor(queue->service);
    out->latency_s += steps * out->step_s;
}

void wtl_queue_times(const struct wtl_queue *queue, const struct wtl_queue_state *state,
                     struct wtl_outcome *out)
{
    const struct wtl_service *service = queue->service;
    const struct wtl_request *request = &service->request;
    const struct wtl_wait none = {0};
    const struct wtl_prompt_spread spread = wtl_prompt_spread(queue);
    const double decode_s = decoding_share(queue, state) * state->decode_s;
    const double ahead_s = (1 - state->prompt_share) * decode_s / 2 +
                           wtl_steps_waited(&service->replica.engine->scheduler) *
                               scheduled_step_s(queue, state, decode_s);
    const double own_s = request->prompt > 0 ? own_steps_s(queue, state) : 0;
    const struct wtl_wait prompts =
        request->prompt > 0 ? wait_for_prompts(queue, state, spread.cv2) : none;
    const struct wtl_wait slot = request->steps > 0 ? wait_for_slot(queue, state) : none;
    const double front_load = state->rate * service->front_serial_s;
    const double front_s = service->front_s + service->front_serial_s * state->arrival_cv2 *
                                                  front_load / (2 * (1 - front_load));

    out->prompt_s = out->latency_s =
        front_s + ahead_s + prompts.mean_s + slot.mean_s + own_s + late_s(queue, state);
    out->prompt_p99_s = out->prompt_s + wtl_norm2(wtl_norm2(decode_s / 2, spread.p99_extra_s),
                                                  wtl_norm2(wtl_wait_p99_extra_s(prompts),
                                                            wtl_wait_p99_extra_s(slot)));
    if (request->steps > 0)
        set_step_times(queue, state, &spread, prompts.mean_s + own_s, out);
}

/* The decode steps' number follows from the time that they fill, and their sequences from the
 * tokens that they must make; a mix of two costed steps has the same two sums. */
static void add_decodes(const struct wtl_queue *queue, const struct wtl_queue_state *state,
                        struct wtl_outcome *out)
{
    const double costed = queue->decode_sequences, single_s = queue->single.totals.time_s;
    const double left = wtl_max(state->rate * queue->service->request.steps -
                                    out->prefill_steps * wtl_queue_mixed_share(queue, state) *
                                        (state->sequences - 1),
                                0);
    const double busy_s = decoding_share(queue, state) * wtl_max(1 - out->totals.time_s, 0);
    const double slope = costed > 1 ? (queue->decode.totals.time_s - single_s) / (costed - 1) : 0;
    const double steps = wtl_clamp((busy_s - left * slope) / wtl_max(single_s - slope, 1e-12),
                                   left / wtl_max(costed, state->sequences), left);
    const double larger = costed > 1 ? wtl_min(steps, (left - steps) / (costed - 1)) : 0;

    wtl_totals_add(&out->totals, &queue->single.totals, steps - larger);
    wtl_totals_add(&out->totals, &queue->decode.totals, larger);
    out->decode = queue->decode;
    out->decode_steps = steps;
}

void wtl_queue_outcome(const struct wtl_queue *queue, const struct wtl_queue_state *state,
                       struct wtl_outcome *out)
{
    const struct wtl_service *service = queue->service;

    wtl_outcome_clear(out);
    if (service->request.prompt > 0) {
        out->prefill = queue->prefill;
        out->prefill_steps = state->prompt_share / queue->prefill.totals.time_s;
        wtl_totals_add(&out->totals, &out->prefill.totals, out->prefill_steps);
    }
    if (service->request.steps > 0)
        add_decodes(queue, state, out);

    const struct wtl_totals busy = out->totals;

    if (busy.time_s < 1)
        wtl_totals_add_wait(&out->totals, &service->replica, WTL_WAIT_ARRIVALS, 1 - busy.time_s);
    else
        wtl_totals_add(&out->totals, &busy, 1 / busy.time_s - 1);
    wtl_queue_times(queue, state, out);
    out->requests = state->rate * queue->instances;
    out->max_rate = queue->max_rate * queue->instances;
    out->running = queue->instances * wtl_min(queue->slots, mean_running(queue, state));
    out->ranks = wtl_clamp(queue->instances * queue->slots, 1, service->replica.dp);
    out->resident = wtl_service_resident(service);
}

void wtl_serve_rate(const struct wtl_service *service, const struct wtl_traffic *traffic,
                    struct wtl_outcome *out)
{
    struct wtl_queue queue;

    wtl_serve_offline(service, &(struct wtl_traffic){.mode = WTL_MODE_OFFLINE}, out);
    out->max_rate = out->requests / out->totals.time_s;
    out->overloaded = traffic->rate >= out->max_rate;
    if (out->overloaded)
        return;
    wtl_queue_start(&queue, service, out);

    const struct wtl_queue_state state =
        wtl_queue_settle(&queue, traffic->rate, traffic->arrival_cv);

    wtl_queue_outcome(&queue, &state, out);
}
