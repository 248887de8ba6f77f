/* The 99th percentiles of requests' times under open arrivals. */
#ifndef WTL_WORKLOADS_SERVE_MODES_TAILS_H
#define WTL_WORKLOADS_SERVE_MODES_TAILS_H

#include "workloads/serve/modes/queue.h"

/* How the time of a whole prompt varies with its length. */
struct wtl_prompt_spread {
    double cv2;
    double p99_extra_s; /* beyond the mean prompt's */
};

struct wtl_prompt_spread wtl_prompt_spread(const struct wtl_queue *queue);

/* A wait that happens with some chance. */
struct wtl_wait {
    double mean_s;
    double chance;
    double cv2; /* of its length, when it does */
};

/* Beyond its mean. */
double wtl_wait_p99_extra_s(struct wtl_wait wait);

/* Beyond the mean time between a request's steps. `chord_s` is the slope of a decode step from one
 * sequence to the usual batch. */
double wtl_step_p99_extra_s(const struct wtl_queue *queue, const struct wtl_queue_state *state,
                            const struct wtl_prompt_spread *spread, double chord_s);

#endif
