/* Continuous batching with requests always at hand: a closed loop of clients, or a full queue.
 *
 * N slots serve W waves of requests, each of P prompt tokens in c chunks and S decode steps. The
 * first wave is a burst that fills b steps. Requests that start together end together, apart from
 * the spread s of their lengths in steps, so wave k arrives within a window of
 *
 *     w = sqrt(b^2 + 4 pi s^2 k) steps,   up to the whole cycle of S + c steps
 *
 * (a uniform window of 2 sqrt(pi) s has as many coincidences as a normal one). Equal lengths stay
 * in lock step for ever; varied ones soon arrive at random. Where prompts go first, the burst takes
 * no decode steps, and b is 1 in that sum. A wave's prompts fall into
 *
 *     K = max(b, w (1 - (1 - c / w)^N)) steps
 *
 * One wave stands for all after the first. A client's next request waits for the front end, for the
 * step in progress and for those already scheduled, then for earlier prompts and for its own. With
 * C clients, C - N wait for a slot (Little's law). A run of a stated length also drains.
 *
 * Left out: clients that pause, and the drift that a real network adds to equal lengths. */
#ifndef WTL_WORKLOADS_SERVE_MODES_WAVES_H
#define WTL_WORKLOADS_SERVE_MODES_WAVES_H

#include "workloads/serve/modes/drain.h"
#include "workloads/serve/modes/modes.h"
#include "workloads/serve/modes/slots.h"
#include "workloads/serve/service/curve.h"
#include "workloads/serve/service/instance.h"

/* The load on one instance. */
struct wtl_wave_load {
    double clients;
    double requests;     /* infinite for an endless queue */
    double wanted;       /* slots, within the engine's limit */
    double spread_steps; /* s */
    bool returns;        /* clients send requests through the front end, as their last ones end */
    bool drains;
};

/* The prompts of one wave. */
struct wtl_wave {
    double count;  /* of such waves in the run */
    double size;   /* requests */
    double steps;  /* K */
    double window; /* w */
    struct wtl_prompt_step step;
    double time_s; /* of one such step */
    double late_s; /* by which it delays the tokens of the one before */
};

struct wtl_waves {
    const struct wtl_service *service;
    struct wtl_wave_load load;
    struct wtl_slots slots;
    struct wtl_chunking chunking;
    double share;     /* of the decoding requests that take part in a step with prompts */
    double requests;  /* that the totals cover */
    double lag_steps; /* that a slot stays empty for, at least */
    double cycle;     /* in steps */
    double narrowest; /* the window of equal lengths */
    double lead;      /* 1 if a burst's first request starts alone, on an idle engine */
    struct wtl_wave opening, later;
    struct wtl_curve prompt_times; /* by prompt tokens */
    double lead_s;
    struct wtl_drain drain;
    double decode_s;   /* a step with every slot decoding */
    double slot_s;     /* the sum over requests of their time in a slot */
    double decoding_s; /* the part of that in the steps that gave them tokens */
};

/* 1 in lock step, and 0 once the waves have merged. */
static inline double wtl_togetherness(const struct wtl_waves *run)
{
    return 1 - run->later.window / run->cycle;
}

/* The steps, of a window's, that have a chunk of one of so many prompts. */
static inline double wtl_steps_with_prompts(const struct wtl_waves *run, double prompts)
{
    const double window = run->later.window;
    const double spanned = wtl_mix(1, run->chunking.chunks, run->share);

    if (prompts <= 1 || window <= spanned)
        return wtl_min(prompts * spanned, window);
    return -window * expm1(prompts * log1p(-spanned / window));
}

/* --- What requests wait for (waits.c) --- */

/* How the steps before a returning request's own are spent. */
struct wtl_lag {
    double steps;
    double time_s;
    double idle_s; /* of the engine, for each wave */
};

/* The share of the steps around a later request's arrival that have others' prompts. */
double wtl_waves_busy_share(const struct wtl_waves *run);

struct wtl_lag wtl_waves_lag(const struct wtl_waves *run);

/* Sets the times of `out`, once the run's steps are all counted. */
void wtl_waves_set_times(const struct wtl_waves *run, const struct wtl_lag *lag,
                         struct wtl_outcome *out);

#endif
