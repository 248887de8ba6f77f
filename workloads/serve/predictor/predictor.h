/* A replica's step, tabulated once so that each call takes a fraction of a microsecond.
 *
 * The tables hold work, which adds over tokens, head and mixers. The host and the power limit then
 * act on the sum, as in the full model. Time and energy never fall as tokens are added. */
#ifndef WTL_WORKLOADS_SERVE_PREDICTOR_PREDICTOR_H
#define WTL_WORKLOADS_SERVE_PREDICTOR_PREDICTOR_H

#include "model/device/device.h"
#include "workloads/serve/predictor/counts.h"
#include "workloads/serve/predictor/mixers.h"
#include "workloads/serve/predictor/throttle.h"

/* Immutable, and independent of what it was made from. */
struct wtl_predictor {
    struct wtl_replica replica; /* for its host, pipeline and memory; it points at these three */
    struct wtl_device device;
    struct wtl_engine engine;
    struct wtl_arch arch;

    struct wtl_counts counts;
    struct wtl_mixers mixers;
    struct wtl_throttle throttle;
    double waiting_w; /* of all its GPUs */

    double decode_width; /* tokens that a decode runs, */
    double decode_gain;  /* and yields on average */

    double pool_bytes;  /* for the cache, on each GPU */
    double state_bytes; /* a sequence's cache is this, plus bytes * min(tokens, reach) for each: */
    struct {
        double reach, bytes;
    } growth[WTL_MAX_KINDS + 1];
    int growth_count;

    struct wtl_arena arena;
};

/* For the replica that a query describes. Under speculation, a decode drafts and verifies. */
enum wtl_status wtl_predictor_new(struct wtl_context *context, const struct wtl_query *query,
                                  struct wtl_predictor **out, struct wtl_error *err);
void wtl_predictor_free(struct wtl_predictor *predictor);

/* The batch is the whole replica's, and `in_flight` such steps (1 to pp) share its pipeline. An
 * empty one takes no time. */
struct wtl_step_estimate wtl_predict_sequences(const struct wtl_predictor *predictor,
                                               const struct wtl_sequences *sequences,
                                               double in_flight);
struct wtl_step_estimate wtl_predict_sums(const struct wtl_predictor *predictor,
                                          const struct wtl_sums *sums);

/* wtl_predict_sequences(), like `wattline step`, deals one batch evenly to the data-parallel ranks.
 * Here each has its own. They share the experts, pad their decodes to the most that any has, and
 * wait for the slowest. */
struct wtl_step_estimate wtl_predict_ranks(const struct wtl_predictor *predictor,
                                           const struct wtl_sequences *ranks, double in_flight);

/* What each early token of a sequence takes of pool_bytes. */
double wtl_predictor_token_bytes(const struct wtl_predictor *predictor);

/* What a sequence takes of pool_bytes. */
double wtl_predictor_cache_bytes(const struct wtl_predictor *predictor, double tokens);

#endif
