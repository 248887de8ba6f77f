/* An instance: the dp ranks of a replica that step together. Ranks that share experts exchange
 * tokens in every layer, so they are one instance; the ranks of a dense model are one each.
 *
 * An instance's step is made of micro-batches, one for each rank and each slot in the pipeline, and
 * lasts as long as the busiest takes. Requests and prompts are dealt evenly among L of them, so of
 * x prompts that arrive at random the busiest has
 *
 *     E[ceil(X / L)] = max(1, x / L + (L - 1) / 2L)
 *
 * The modes count requests, tokens and steps for one instance. Energies are the whole replica's. */
#ifndef WTL_WORKLOADS_SERVE_SERVICE_INSTANCE_H
#define WTL_WORKLOADS_SERVE_SERVICE_INSTANCE_H

#include "workloads/serve/service/service.h"

/* In one instance; and the instances of a replica. */
int wtl_instance_ranks(const struct wtl_replica *replica);
int wtl_instances(const struct wtl_replica *replica);

/* The share of its decoding sequences that take part in a step with prompts. Where an engine does
 * not mix the two, the micro-batches that have no prompt still decode. */
double wtl_instance_mixed_share(const struct wtl_service *service);

/* Prompt tokens that one micro-batch has room for beside so many running requests of its own. */
double wtl_prompt_room(const struct wtl_service *service, double running);

/* How prompts fill an instance's steps. */
struct wtl_chunking {
    double chunks;       /* steps that one prompt takes */
    double chunk_tokens; /* in each of them */
    double room_tokens;  /* in one micro-batch */
    double step_tokens;  /* in all of a step's micro-batches */
};

struct wtl_chunking wtl_chunking_of(const struct wtl_service *service, double running);

/* The micro-batches that so many sequences make. */
double wtl_micro_batches(const struct wtl_replica *replica, double sequences);

void wtl_instance_decode(const struct wtl_service *service, double sequences,
                         struct wtl_costed *out);

/* A step that has prompts, as a mean over such steps. */
struct wtl_prompt_step {
    double decoding; /* sequences that take part */
    double tokens;   /* of prompts */
    bool packed;     /* they came together, so their number does not vary */
    struct wtl_head_start head_start;
};

/* `decode` is a decode step of a similar batch, needed only if some sequences take part. */
void wtl_instance_prompts(const struct wtl_service *service, const struct wtl_chunking *chunking,
                          struct wtl_prompt_step step, const struct wtl_costed *decode,
                          struct wtl_costed *out);

/* The mean time until a prompt is done, of so many that are queued at once. `times` has the time
 * of a step by its prompt tokens. */
struct wtl_curve;
double wtl_burst_mean_s(const struct wtl_chunking *chunking, const struct wtl_curve *times,
                        double prompts);

#endif
