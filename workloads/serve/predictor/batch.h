/* A mixed batch as a scheduler sees it, and what one step over it takes. */
#ifndef WTL_WORKLOADS_SERVE_PREDICTOR_BATCH_H
#define WTL_WORKLOADS_SERVE_PREDICTOR_BATCH_H

#include <stddef.h>
#include <stdint.h>

/* One new token is a decode, more are a prefill or a chunk of one, and none sits the step out. */
struct wtl_sequence {
    uint32_t new_tokens;
    uint32_t cached_tokens;
};

/* Every stride-th of `count` sequences, from the first on. */
struct wtl_sequences {
    const struct wtl_sequence *items;
    size_t count;
    size_t stride;
};

/* A context includes the new tokens. Every member is finite and not negative. */
struct wtl_sums {
    double decodes;
    double decode_context;
    double prefills;
    double prefill_tokens;
    double prefill_context;
    double prefill_products; /* new x context */
    double prefill_squares;  /* new x new */
};

static inline void wtl_sums_add_prefills(struct wtl_sums *sums, double count, double new_tokens,
                                         double context)
{
    sums->prefills += count;
    sums->prefill_tokens += count * new_tokens;
    sums->prefill_context += count * context;
    sums->prefill_products += count * new_tokens * context;
    sums->prefill_squares += count * new_tokens * new_tokens;
}

static inline void wtl_sums_add(struct wtl_sums *sums, double count, struct wtl_sequence sequence)
{
    const double context = (double)sequence.new_tokens + sequence.cached_tokens;

    if (sequence.new_tokens > 1) {
        wtl_sums_add_prefills(sums, count, sequence.new_tokens, context);
    } else if (sequence.new_tokens == 1) {
        sums->decodes += count;
        sums->decode_context += count * context;
    }
}

struct wtl_step_estimate {
    double time_s;
    double energy_j;  /* all the replica's GPUs */
    double spare_s;   /* the head start that the host gains; if negative, what one could save */
    double holding_s; /* as in struct wtl_pace */
};

#endif
