/* A skewed quantity with standard deviation s and skewness k has its 99th percentile at
 *
 *     mean + z s + (z^2 - 1) k s / 6                                        (Cornish and Fisher)
 *
 * A request's TPOT varies with the batch that it meets, and with the prompts that arrive in its
 * lifetime. With m others running, and prompts that stretch its steps from t to T:
 *
 *     batch:   variance = 2/3 m x peakedness, as a mean over a lifetime;           k s = peakedness
 *     stalls:  (s / mean)^2 = (1 + cp^2) (1 + cs^2) (T / t)^2 / m;                 k = 2 s / mean
 *
 * The second is the busy period of an M/G/1 queue, taken to be gamma. cp is the spread of the
 * prompts' times, and cs that of the outputs' lengths: short ones have fewer steps to share a
 * stall.
 */
#include "workloads/serve/modes/tails.h"

#include "workloads/serve/service/lengths.h"

static const double TAIL = 0.01;
static const double SKEW_WEIGHT = (WTL_NORMAL_P99 * WTL_NORMAL_P99 - 1) / 6;
/* With fewer others than this, most of the slowest hundredth meet nobody. */
static const double FEW_OTHERS = 0.05;
/* The prompts that stall a request stay on in its batch. From replays. */
static const double CORRELATION = 0.5;

/* Short prompts share the fixed cost of reading the weights, and in long ones attention grows as
 * the square. A time that goes as length^e is log-normal too, with e times the sigma. */
struct wtl_prompt_spread wtl_prompt_spread(const struct wtl_queue *queue)
{
    const struct wtl_request *request = &queue->service->request;
    const double longer = wtl_p99_factor(request->prompt_cv);

    if (longer <= 1 || request->prompt <= 0)
        return (struct wtl_prompt_spread){0, 0};

    const struct wtl_chunking *chunking = &queue->chunking;
    const struct wtl_costed *step = &queue->prefill;
    const double cv2 = request->prompt_cv * request->prompt_cv;
    const double chunk_s = wtl_curve_time_s(&queue->prompt_times, chunking->chunk_tokens);
    const double linear =
        chunking->chunks > 1
            ? longer
            : wtl_curve_time_s(&queue->prompt_times, longer * chunking->chunk_tokens) / chunk_s;
    const double attention = wtl_clamp(
        (step->totals.attention_s - step->shape.decoding * queue->sequence_s) / step->totals.time_s,
        0, 1);
    const double factor = wtl_max(linear + attention * longer * (longer / (1 + cv2) - 1), 1);
    const double power = log(factor) / log(longer);

    return (struct wtl_prompt_spread){expm1(power * power * log1p(cv2)),
                                      chunking->chunks * chunk_s * (factor - 1)};
}

/* The rest of a step of fixed length is uniform, with cv^2 = 1/3, and a wait with cv^2 = 1 is
 * exponential. Others lie on the line through those two. */
double wtl_wait_p99_extra_s(struct wtl_wait wait)
{
    if (wait.chance <= TAIL)
        return 0;

    const double beyond = TAIL / wait.chance, uniform = 2 * (1 - beyond);
    const double factor = wtl_mix(uniform, wtl_max(-log(beyond), uniform), (3 * wait.cv2 - 1) / 2);

    return wtl_max(wait.mean_s * (factor / wait.chance - 1), 0);
}

/* An expert model's step flattens once most experts are read, so the chord from below overstates
 * its slope. A power law up to the full batch does not. */
static double slope_above_s(const struct wtl_queue *queue, double sequences, double chord_s)
{
    if (queue->slots <= sequences)
        return chord_s;

    const double here_s = wtl_curve_time_s(&queue->decode_times, sequences);
    const double power = log(wtl_curve_time_s(&queue->decode_times, queue->slots) / here_s) /
                         log(queue->slots / sequences);

    return wtl_clamp(power * here_s / sequences, 0, chord_s);
}

double wtl_step_p99_extra_s(const struct wtl_queue *queue, const struct wtl_queue_state *state,
                            const struct wtl_prompt_spread *spread, double chord_s)
{
    const double others = state->sequences - 1, slowed = state->step_s / state->decode_s;

    if (others <= 0)
        return 0;

    const double steps_cv = queue->service->request.steps_cv, lengths = 1 + steps_cv * steps_cv;
    const double peakedness = wtl_max(1 + (state->arrival_cv2 - 1) / lengths, 0);
    const double skew = SKEW_WEIGHT * wtl_min(others / FEW_OTHERS, 1);
    const double more = WTL_NORMAL_P99 * sqrt(2 * others * peakedness / 3) + skew * peakedness;
    const double batch_s = slowed * slope_above_s(queue, wtl_max(state->sequences, 2), chord_s) *
                           wtl_min(more, queue->slots - state->sequences);
    const double cv2 = (1 + spread->cv2) * lengths * slowed * slowed / others;
    /* A busy period ends when every slot is taken. */
    const double most_s = (queue->slots * state->prompt_share / state->rate + spread->p99_extra_s) /
                          wtl_max(queue->service->request.steps / lengths, 1);
    const double stalls_s = wtl_min(
        (state->step_s - state->decode_s) * (WTL_NORMAL_P99 * sqrt(cv2) + 2 * skew * cv2), most_s);

    return sqrt(batch_s * batch_s + stalls_s * stalls_s + 2 * CORRELATION * batch_s * stalls_s);
}
