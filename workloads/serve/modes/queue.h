/* An instance under open arrivals, in the steady state.
 *
 * Requests arrive at a rate L, each with c chunks of prompt and S decode steps. A step that only
 * decodes n sequences takes t(n), and one with x chunks takes u(n, x). Then
 *
 *     chunks in a step that has any     x = L c u + P(none came in the last step), if they fit
 *     share of the time in such steps   p = L c u / x
 *     time between a request's steps    1 / T = m p / u + (1 - p) / t(n)
 *     sequences that it meets           n = 1 + L S T   (itself, and the others by Little's law)
 *
 * where m is 1 if decoding goes on beside prompts. The last is exact when t is a line, for the
 * number decoding is then negative binomial. Both x and n are bracketed, by an empty and by a full
 * engine, so a solution always exists. t and u are curves through a few steps, which are costed
 * again near the solution.
 *
 * Arrivals that are not Poisson change the others met by the peakedness z = 1 + (ca^2 - 1) / (1 +
 * cs^2) (Eckberg), and the waits as in Kraemer and Langenbach-Belz's formula. */
#ifndef WTL_WORKLOADS_SERVE_MODES_QUEUE_H
#define WTL_WORKLOADS_SERVE_MODES_QUEUE_H

#include "workloads/serve/modes/modes.h"
#include "workloads/serve/service/curve.h"
#include "workloads/serve/service/instance.h"

struct wtl_queue {
    const struct wtl_service *service;
    double instances;
    double share;           /* m, with one chunk in a step */
    double slots;           /* requests that can run */
    bool memory_bound;      /* the cache sets that */
    double max_rate;        /* of one instance */
    double captured;        /* sequences in the largest step that replays a graph */
    double least_sequences; /* 1, or past the graphs if the queue is trapped there */
    struct wtl_chunking chunking;
    struct wtl_curve decode_times; /* by sequences */
    struct wtl_curve prompt_times; /* by prompt tokens, without the decoding sequences' part */
    double sequence_s;             /* that part, for each */

    /* The last steps costed, and the sequences in that decode step. */
    struct wtl_costed single, decode, prefill;
    double decode_sequences;
};

struct wtl_queue_state {
    double rate; /* of one instance */
    double arrival_cv2;
    double bunching;     /* of arrivals within a step, over Poisson's */
    double sequences;    /* n */
    double chunks;       /* x */
    double decode_s;     /* t */
    double prompts_s;    /* u */
    double prompt_share; /* p */
    double step_s;       /* T */
};

/* `saturated` is the service under an endless queue. */
void wtl_queue_start(struct wtl_queue *queue, const struct wtl_service *service,
                     const struct wtl_outcome *saturated);

/* m */
double wtl_queue_mixed_share(const struct wtl_queue *queue, const struct wtl_queue_state *state);

/* For a rate on the whole replica, below its highest. It costs no step. */
struct wtl_queue_state wtl_queue_solve(const struct wtl_queue *queue, double rate,
                                       double arrival_cv);

/* Costs the steps of that state. Returns whether the curves were off there. */
bool wtl_queue_refine(struct wtl_queue *queue, const struct wtl_queue_state *state);

/* Solves and refines in turn. */
struct wtl_queue_state wtl_queue_settle(struct wtl_queue *queue, double rate, double arrival_cv);

/* --- What a state means for requests (rate.c) --- */

/* Sets only the times of `out`. */
void wtl_queue_times(const struct wtl_queue *queue, const struct wtl_queue_state *state,
                     struct wtl_outcome *out);

/* Sets all of `out`, for one second. */
void wtl_queue_outcome(const struct wtl_queue *queue, const struct wtl_queue_state *state,
                       struct wtl_outcome *out);

#endif
