#include "workloads/serve/modes/queue.h"

#include "base/approx.h"

enum { MOST_REFINEMENTS = 3 };
#define ACCURATE 0.02  /* a curve that predicts a costed step this well is not refined again */
#define TOLERANCE 1e-7 /* of a root; a fit differentiates it */
#define MOST_SHARE 0.9999
#define MOST_FEEDBACK 0.9
#define REACH_SD 3.0 /* how far above its mean a batch strays, within minutes */

static void add_prompt_knot(struct wtl_queue *queue, struct wtl_prompt_step step)
{
    wtl_instance_prompts(queue->service, &queue->chunking, step, &queue->decode, &queue->prefill);
    wtl_curve_add(&queue->prompt_times, step.tokens,
                  wtl_max(queue->prefill.totals.time_s - step.decoding * queue->sequence_s,
                          queue->prefill.totals.time_s / 100));
}

/* The largest batch that replays a graph. */
static double captured_sequences(const struct wtl_service *service)
{
    return wtl_micro_batches(&service->replica, INFINITY) *
           floor(wtl_replica_graph_tokens(&service->replica, false) / service->request.q_len);
}

/* Steps past the graphs can take several times as long, so no line may join one to a captured step.
 */
static void add_captured_knot(struct wtl_queue *queue)
{
    struct wtl_costed costed;

    queue->captured = captured_sequences(queue->service);
    if (queue->captured <= 1 || queue->captured >= queue->slots)
        return;
    wtl_instance_decode(queue->service, queue->captured, &costed);
    wtl_curve_add(&queue->decode_times, queue->captured, costed.totals.time_s);
}

void wtl_queue_start(struct wtl_queue *queue, const struct wtl_service *service,
                     const struct wtl_outcome *saturated)
{
    const struct wtl_request *request = &service->request;
    const double instances = wtl_instances(&service->replica);

    queue->service = service;
    queue->instances = instances;
    queue->share = request->steps > 0 ? wtl_instance_mixed_share(service) : 0;
    queue->slots = saturated->running / instances;
    queue->memory_bound = saturated->memory_bound;
    queue->max_rate = saturated->requests / saturated->totals.time_s / instances;
    queue->chunking = wtl_chunking_of(service, 1);
    queue->chunking.step_tokens = wtl_chunking_of(service, queue->slots).step_tokens;
    queue->decode_times = queue->prompt_times = (struct wtl_curve){0};
    queue->sequence_s = queue->captured = 0;
    queue->decode_sequences = queue->least_sequences = 1;
    if (request->steps > 0) {
        wtl_instance_decode(service, 1, &queue->single);
        queue->decode = queue->single;
        wtl_curve_add(&queue->decode_times, queue->slots, saturated->decode.totals.time_s);
        wtl_curve_add(&queue->decode_times, 1, queue->single.totals.time_s);
        add_captured_knot(queue);
        queue->sequence_s = saturated->decode.context.cost.time_s / queue->slots;
    }
    if (request->prompt <= 0)
        return;

    const double most_tokens = wtl_min(queue->chunking.step_tokens, queue->slots * request->prompt);

    if (request->steps <= 0 && most_tokens > queue->chunking.chunk_tokens)
        wtl_curve_add(&queue->prompt_times,
                      queue->slots * request->prompt / saturated->prefill_steps,
                      saturated->prefill.totals.time_s);
    else if (most_tokens > 2 * queue->chunking.chunk_tokens)
        add_prompt_knot(queue, (struct wtl_prompt_step){.tokens = most_tokens, .packed = true});
    add_prompt_knot(queue, (struct wtl_prompt_step){.tokens = queue->chunking.chunk_tokens});
}

/* Each chunk of a step falls on any of its micro-batches, and the others go on decoding. */
double wtl_queue_mixed_share(const struct wtl_queue *queue, const struct wtl_queue_state *state)
{
    const struct wtl_service *service = queue->service;
    const double own = wtl_policy_mixed_share(wtl_service_policy(service));
    const double batches = wtl_micro_batches(&service->replica, INFINITY);

    return queue->share > own ? wtl_mix(own, 1, pow(1 - 1 / batches, state->chunks)) : queue->share;
}

struct solver {
    const struct wtl_queue *queue;
    struct wtl_queue_state state;
    double most_chunks;
};

static double prompts_time_s(const struct wtl_queue *queue, const struct wtl_queue_state *state)
{
    const double time_s =
        wtl_curve_time_s(&queue->prompt_times, state->chunks * queue->chunking.chunk_tokens) +
        wtl_queue_mixed_share(queue, state) * (state->sequences - 1) * queue->sequence_s;

    return wtl_max(time_s, queue->share * state->decode_s);
}

/* Steps with prompts vary, as the power e of their tokens. Those vary with the prompts' lengths and
 * number, and the number also with the step before: by the share g = e L c u / x of its variation.
 * The longest of several side by side hardly varies. */
static double prompts_cv2(const struct wtl_queue *queue, const struct wtl_queue_state *state,
                          double during)
{
    if (wtl_micro_batches(&queue->service->replica, queue->slots) > 1)
        return 0;

    const double tokens = state->chunks * queue->chunking.chunk_tokens;
    const double more = wtl_min(2 * tokens, wtl_max(queue->chunking.step_tokens, tokens));
    const double power = wtl_clamp((wtl_curve_time_s(&queue->prompt_times, more) -
                                    wtl_curve_time_s(&queue->prompt_times, tokens)) /
                                       state->prompts_s,
                                   0, 1);
    const double cv = queue->service->request.prompt_cv;
    const double carried = power * wtl_min(during / state->chunks, MOST_FEEDBACK);

    return power * power * (cv * cv + 1 - 1 / state->chunks) / state->chunks /
           (1 - carried * carried);
}

/* A step of length t is followed by one with prompts with probability 1 - e^(-L t), which makes a
 * two-state chain. For a t that is gamma, the mean of e^(-L t) is (1 + L t cv^2)^(-1 / cv^2).
 * Arrivals that are more regular coincide less. */
static double excess_chunks(void *self, double chunks)
{
    struct solver *solver = self;
    struct wtl_queue_state *state = &solver->state;

    state->chunks = chunks;
    state->prompts_s = prompts_time_s(solver->queue, state);

    const double during = state->rate * solver->queue->chunking.chunks * state->prompts_s;
    const double between = state->rate * state->decode_s;
    const double first = between > 1e-9 ? between / -expm1(-between) : 1;
    const double cv2 = wtl_max(prompts_cv2(solver->queue, state, during), 1e-9);
    const double none = exp(-log1p(during * cv2) / cv2);
    const double others = wtl_max(during + none * first - 1, 0) * state->bunching;
    const double room = solver->most_chunks - 1;
    const double fitted = others > 0 && room > 0 ? others * room / wtl_norm4(others, room) : 0;

    state->prompt_share = wtl_min(during / chunks, MOST_SHARE);
    return wtl_max(1 + fitted, during) - chunks;
}

/* Of `mean` requests that run on average, those that one more meets. */
static double others_met(const struct wtl_queue *queue, const struct wtl_queue_state *state,
                         double mean)
{
    const double cv = queue->service->request.steps_cv;
    const double peaked = (state->arrival_cv2 - 1) / (1 + cv * cv);

    return wtl_min(mean + peaked * mean / (mean + fabs(peaked)), queue->slots - 1);
}

static double step_interval_s(const struct wtl_queue *queue, const struct wtl_queue_state *state,
                              double prompt_share)
{
    const double mixed = prompt_share > 0
                             ? wtl_queue_mixed_share(queue, state) * prompt_share / state->prompts_s
                             : 0;
    const double full_s = queue->slots / (queue->max_rate * queue->service->request.steps);

    return wtl_min(1 / (mixed + (1 - prompt_share) / state->decode_s),
                   wtl_max(full_s, state->decode_s));
}

static void solve_prompts(struct solver *solver)
{
    if (solver->queue->service->request.prompt > 0)
        (void)wtl_root(excess_chunks, solver, 1, solver->most_chunks, TOLERANCE);
}

static double excess_sequences(void *self, double sequences)
{
    struct solver *solver = self;
    const struct wtl_queue *queue = solver->queue;
    struct wtl_queue_state *state = &solver->state;

    state->sequences = sequences;
    state->decode_s = wtl_curve_time_s(&queue->decode_times, sequences);
    solve_prompts(solver);

    const double mean = state->rate * queue->service->request.steps *
                        step_interval_s(queue, state, state->prompt_share);
    const double others = others_met(queue, state, mean);

    state->step_s = step_interval_s(queue, state, state->prompt_share * wtl_min(others / mean, 1));
    return 1 + others - sequences;
}

struct wtl_queue_state wtl_queue_solve(const struct wtl_queue *queue, double rate,
                                       double arrival_cv)
{
    const struct wtl_chunking *chunking = &queue->chunking;
    /* Dealt evenly to k instances, arrivals have gaps that are sums of k. They still bunch, since a
     * router sends several to the one that is behind. */
    struct solver solver = {
        .queue = queue,
        .state = {.rate = rate / queue->instances,
                  .arrival_cv2 = arrival_cv * arrival_cv / queue->instances,
                  .bunching = wtl_min(arrival_cv * arrival_cv, 1),
                  .sequences = 1},
        .most_chunks =
            chunking->chunks > 0
                ? wtl_clamp(chunking->step_tokens / chunking->chunk_tokens, 1, queue->slots)
                : 1,
    };

    if (queue->service->request.steps <= 0) {
        solve_prompts(&solver);
        return solver.state;
    }

    const bool stays_captured = queue->least_sequences < queue->captured &&
                                queue->captured < queue->slots &&
                                excess_sequences(&solver, queue->captured) < 0;

    (void)wtl_root(excess_sequences, &solver, queue->least_sequences,
                   stays_captured ? queue->captured : queue->slots, TOLERANCE);
    return solver.state;
}

static bool is_off(double predicted_s, double costed_s)
{
    return fabs(predicted_s - costed_s) > ACCURATE * costed_s;
}

/* A step is scheduled before the one ahead of it runs, so that one decodes as often as any does,
 * unless the engine was idle. */
static struct wtl_head_start head_start_of(const struct wtl_queue *queue,
                                           const struct wtl_queue_state *state)
{
    if (queue->service->request.steps <= 0)
        return (struct wtl_head_start){0};

    const double decodes = (1 - state->prompt_share) * state->prompts_s;
    const double by_count = decodes / (decodes + state->prompt_share * state->decode_s);

    return (struct wtl_head_start){queue->decode.step.spare_s,
                                   -expm1(1 - state->sequences) * by_count};
}

/* A batch that varies is costed half way between two whole ones, which gives it the mean padding
 * and lets nearby rates share the work. */
bool wtl_queue_refine(struct wtl_queue *queue, const struct wtl_queue_state *state)
{
    const struct wtl_service *service = queue->service;
    bool off = false;

    if (service->request.steps > 0) {
        const double batches = wtl_micro_batches(&service->replica, state->sequences);
        const double each = floor(state->sequences / batches) + 0.5;
        const double sequences =
            wtl_min(state->sequences > batches ? each * batches : wtl_ceil(batches), queue->slots);
        const double predicted_s = wtl_curve_time_s(&queue->decode_times, sequences);

        if (sequences != queue->decode_sequences) {
            wtl_instance_decode(service, sequences, &queue->decode);
            wtl_curve_add(&queue->decode_times, sequences, queue->decode.totals.time_s);
            queue->decode_sequences = sequences;
            off = is_off(predicted_s, queue->decode.totals.time_s);
        }
    }
    if (service->request.prompt > 0) {
        const struct wtl_prompt_step step = {
            .decoding = wtl_queue_mixed_share(queue, state) * (state->sequences - 1),
            .tokens = round(state->chunks * queue->chunking.chunk_tokens),
            .head_start = head_start_of(queue, state),
        };

        add_prompt_knot(queue, step);
        off = off || is_off(state->prompts_s, queue->prefill.totals.time_s);
    }
    return off;
}

static struct wtl_queue_state converge(struct wtl_queue *queue, double rate, double arrival_cv)
{
    struct wtl_queue_state state = wtl_queue_solve(queue, rate, arrival_cv);
    bool off = true;

    for (int i = 0; i < MOST_REFINEMENTS && off; i++) {
        off = wtl_queue_refine(queue, &state);
        state = wtl_queue_solve(queue, rate, arrival_cv);
    }
    return state;
}

static double growth_to_graphs(const struct wtl_queue *queue, const struct wtl_queue_state *state)
{
    if (state->sequences >= queue->captured)
        return 0;

    const double longer = wtl_curve_time_s(&queue->decode_times, queue->captured) / state->decode_s;

    return wtl_clamp((longer - 1) / (queue->captured / state->sequences - 1), 0, MOST_FEEDBACK);
}

/* A batch that outgrows the graphs slows every step, so more requests stay. That can be a second
 * steady state, which prevails if it is the harder one to leave. A batch's variance is
 * n (T / t) / (1 - g), where t grows as the power g of the batch. */
struct wtl_queue_state wtl_queue_settle(struct wtl_queue *queue, double rate, double arrival_cv)
{
    const struct wtl_service *service = queue->service;

    queue->least_sequences = 1;

    const struct wtl_queue_state state = converge(queue, rate, arrival_cv);

    if (service->request.steps <= 0)
        return state;

    const double beyond = queue->captured + wtl_micro_batches(&service->replica, INFINITY);
    const double reach =
        state.sequences + REACH_SD * sqrt(state.sequences * state.step_s / state.decode_s /
                                          (1 - growth_to_graphs(queue, &state)));

    if (state.sequences >= beyond || reach < beyond || beyond >= queue->slots)
        return state;

    struct wtl_queue trapped = *queue;

    trapped.least_sequences = beyond;
    trapped.decode_times = (struct wtl_curve){0};
    trapped.decode_sequences = beyond;
    wtl_instance_decode(service, beyond, &trapped.decode);
    wtl_curve_add(&trapped.decode_times, 1, queue->single.totals.time_s);
    wtl_curve_add(&trapped.decode_times, beyond, trapped.decode.totals.time_s);
    wtl_curve_add(&trapped.decode_times, queue->slots,
                  wtl_curve_time_s(&queue->decode_times, queue->slots));

    const struct wtl_queue_state slow = converge(&trapped, rate, arrival_cv);

    if ((slow.sequences - beyond) / sqrt(slow.sequences) <=
        wtl_max((beyond - state.sequences) / sqrt(state.sequences), 1))
        return state;
    *queue = trapped;
    return slow;
}
