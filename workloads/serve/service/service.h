/* A service: a replica together with the requests that it serves and the way that it generates.
 *
 * Every mode comes down to two kinds of step, one that only decodes and one that has prompt tokens,
 * and to how many of each there are. Counts here are for one micro-batch: one dp rank's share of
 * one of the steps in flight in a pipeline. Energies are for the whole replica. */
#ifndef WTL_WORKLOADS_SERVE_SERVICE_SERVICE_H
#define WTL_WORKLOADS_SERVE_SERVICE_SERVICE_H

#include "workloads/query/keys/serve_choices.h"
#include "workloads/serve/replica/memo.h"
#include "workloads/serve/replica/prepare.h"

/* A stated batch can exceed the token budget, which its user would then have raised. Prompts keep
 * this share of it. */
#define WTL_LEAST_ROOM_SHARE 0.25
/* How much the share of drafted tokens that is accepted varies between requests. It follows from
 * the 99th percentiles of TPOT in InferenceX's runs of DeepSeek-R1 with MTP. */
#define WTL_ACCEPTANCE_CV 0.14

/* Lengths that are not said to be equal are taken to differ at least as much as in the usual
 * benchmarks, which draw them uniformly from 80 to 100% of a limit. */
#define WTL_UNSTATED_CV 0.064

/* The mean request. */
struct wtl_request {
    double prompt;    /* tokens to prefill: the input, less what is cached */
    double cached;    /* tokens of context that need no prefill */
    double shared;    /* of those, the ones that all requests have in common */
    double prompt_cv; /* coefficients of variation */
    double steps_cv;
    double spread_steps; /* standard deviation of its decode steps, which scatters a closed loop */
    double tokens;       /* that it counts for in throughput and in energy per token */
    double steps;        /* decode steps */
    double first_steps;  /* of those, before any output appears */
    double later_tokens; /* output after that */
    double q_len;        /* tokens that a decode step runs for it */
    double context;      /* mean over all decode steps, of which long requests have more */
    double final_context;
};

struct wtl_draft {
    enum wtl_speculation kind;
    double depth, width;
    double gain;              /* tokens from each verification; 1 without speculation */
    struct wtl_replica model; /* for WTL_SPECULATION_MODEL */
    double weight_bytes;      /* on each GPU */
};

struct wtl_service {
    struct wtl_replica replica;
    struct wtl_request request;
    struct wtl_draft draft;
    struct wtl_work tower; /* on one request's images */
    double tower_launch_s;
    struct wtl_memo memo;  /* closed, unless the caller opens it */
    double front_s;        /* a request's time outside the engine's steps */
    double front_serial_s; /* the part of it in which the front end serves no other */
};

enum wtl_status wtl_service_prepare(struct wtl_service *service, struct wtl_context *context,
                                    const struct wtl_query *query, struct wtl_replica_spec spec,
                                    struct wtl_error *err);

/* What the vision tower makes of one of the query's images; nothing if there is none. */
struct wtl_image wtl_query_image(const struct wtl_query *query, const struct wtl_arch *arch);

/* Every request first waits for the cache of so many tokens to come from host memory. */
void wtl_service_add_swap(struct wtl_service *service, double tokens);

static inline const struct wtl_policy *wtl_service_policy(const struct wtl_service *service)
{
    return &service->replica.policy;
}

/* What a request with that context takes on the fullest GPU, beside the weights. */
double wtl_service_request_bytes(const struct wtl_service *service, double context);

/* Whole requests with that context that fit on one dp rank. A lone request may take more than the
 * engine's usual share of memory, as its user would allow. */
double wtl_service_fitting(const struct wtl_service *service, double context);

/* What the prefix that all requests share takes of the pool, once for all of them. */
double wtl_service_shared_bytes(const struct wtl_service *service);

/* The context that a running request holds on average, when requests start at different times. */
double wtl_service_resident(const struct wtl_service *service);

/* --- Steps (steps.c) --- */

enum wtl_use {
    WTL_USE_PREFILL,
    WTL_USE_KV_READ,
    WTL_USE_NEXT_TOKEN,
    WTL_USE_COMMUNICATION,
    WTL_USE_IDLE,
    WTL_USE_COUNT
};

/* What time goes to: enum wtl_bound, and then these. */
enum {
    WTL_WAIT_HOST = WTL_BOUND_COUNT,
    WTL_WAIT_OFFLOAD,
    WTL_WAIT_PIPELINE,
    WTL_WAIT_ARRIVALS,
    WTL_CAUSE_COUNT
};

/* Every member adds. */
struct wtl_totals {
    double time_s;
    double cycles; /* of the core clock */
    double floor_s;
    double late_s; /* as in struct wtl_step */
    double unfamiliar_s;
    double attention_s, experts_s;
    double cause_s[WTL_CAUSE_COUNT];
    double use_j[WTL_USE_COUNT];
};

void wtl_totals_add(struct wtl_totals *sum, const struct wtl_totals *part, double weight);
/* The same, with the energy of computing all put to that use. */
void wtl_totals_add_as(struct wtl_totals *sum, const struct wtl_totals *part, double weight,
                       enum wtl_use use);
void wtl_totals_add_wait(struct wtl_totals *sum, const struct wtl_replica *replica, int cause,
                         double time_s);
double wtl_totals_energy_j(const struct wtl_totals *totals);

/* Times and causes of one step; its energy is idle, communication, or else of the given use. */
struct wtl_totals wtl_totals_of(const struct wtl_replica *replica, const struct wtl_work *work,
                                const struct wtl_step *step, double in_flight, enum wtl_use use);

/* Watts of the whole replica while it waits within a step. */
double wtl_waiting_w(const struct wtl_replica *replica, const struct wtl_step *step);

/* Joules, over the whole replica, of one part of a step's work. */
double wtl_part_j(const struct wtl_replica *replica, const struct wtl_cost *part,
                  const struct wtl_step *step, double in_flight);

struct wtl_shape {
    double decoding;      /* sequences */
    double prompt_tokens; /* 0 in a decode step */
    double in_flight;
    double peer_tokens; /* the dp ranks' mean prompt tokens, if that is less; else 0 */
    struct wtl_head_start head_start;
};

struct wtl_costed {
    struct wtl_shape shape;
    struct wtl_totals totals;
    struct wtl_step step;
    struct wtl_work context; /* attention of the decoding sequences */
};

/* `rows` is NULL, or receives the step's operators. */
void wtl_service_decode(const struct wtl_service *service, double sequences, double in_flight,
                        struct wtl_cost *rows, struct wtl_costed *out);

/* `decode` is a decode step of a similar batch, needed only if shape->decoding is above 0. */
void wtl_service_prefill(const struct wtl_service *service, const struct wtl_shape *shape,
                         const struct wtl_costed *decode, struct wtl_cost *rows,
                         struct wtl_costed *out);

/* --- Speculation (draft.c) --- */

enum wtl_status wtl_draft_prepare(struct wtl_service *service, struct wtl_context *context,
                                  const struct wtl_query *query,
                                  const struct wtl_replica_spec *spec, struct wtl_error *err);
double wtl_draft_cache_bytes(const struct wtl_service *service, double context);
void wtl_draft_add_decode(const struct wtl_service *service, double sequences,
                          struct wtl_work *work);
void wtl_draft_add_prefill(const struct wtl_service *service, const struct wtl_group *prompts,
                           struct wtl_work *work);

#endif
