/* A server: the ranks that step together, each with its own queue and cache, and so a whole replica
 * or one rank of a dense model. Step by step, it does continuous batching, first come first served.
 *
 * Each step decodes every running request and fills what is left of the token budget with
 * prompts. When the cache runs out, the newest request is preempted and later recomputed.
 * Between two events all steps decode the same requests, so they are costed as one run. */
#ifndef WTL_WORKLOADS_SERVE_REPLAY_SERVER_H
#define WTL_WORKLOADS_SERVE_REPLAY_SERVER_H

#include "workloads/serve/predictor/batch.h"
#include "workloads/serve/replay/prefix_cache.h"
#include "workloads/serve/replay/request.h"
#include "workloads/serve/scheduler/policy.h"

/* All that the simulation knows of a server. */
struct wtl_server_model {
    const void *self;
    struct wtl_step_estimate (*step)(const void *self, const struct wtl_sequences *ranks);
    /* Of one sequence. Concave: windows and recurrent layers stop growing. */
    double (*cache_bytes)(const void *self, double tokens);
    /* Optional: see wtl_replica_shared_saving(). */
    double (*shared_saving)(const void *self, double tokens, double sequences);
    size_t ranks;
    double gpus;
    double waiting_w;   /* of them all, between steps */
    bool only_prefills; /* a request leaves with its first token */

    /* Of one rank. */
    double pool_bytes;
    double host_bytes; /* a second tier for prefixes, or 0 */
    double host_bytes_per_s;
    double token_budget;
    int stages;       /* of a pipeline, whose micro-batches share that budget */
    double max_chunk; /* of one prompt in one step */
    size_t max_running;
    struct wtl_policy policy;
    double decode_tokens; /* that a step yields for each request: over 1 with speculation */
    double request_s;     /* from the client to the scheduler and back */
    double prompt_token_s;
    double queued_steps; /* already issued to a busy GPU when a request arrives */

    double block_tokens;
    double prefix_hit_rate; /* for requests whose log says nothing of their prefix */
};

/* What became of a request. */
struct wtl_served {
    int64_t line;
    int replica;
    bool rejected; /* it could never fit in the cache; the times are then NAN */
    double arrival_s;
    double input_tokens;
    double output_tokens; /* generated */
    double reused_tokens; /* of the input, found in the prefix cache */
    double queue_s;       /* from reaching the scheduler to its first step */
    double ttft_s;
    double tpot_s; /* NAN if there was only one token */
    double latency_s;
    double energy_j; /* of its steps, shared by new tokens; idle time is nobody's */
    int preemptions;
};

/* Steps that ran back to back with one batch. */
struct wtl_run {
    double start_s;
    double time_s;
    double steps;
    double energy_j;
    double sequences;
    double prefill_tokens;
    double output_tokens;
    double cache_share; /* of the pool that running requests held */
};

struct wtl_server_listener {
    void *self;
    void (*ran)(void *self, const struct wtl_run *run);
    void (*gap)(void *self, double time_s, double count); /* between a request's decoding steps */
    /* It may take the request's blocks, and leave NULL in their place. */
    enum wtl_status (*ended)(void *self, const struct wtl_served *outcome,
                             struct wtl_arrival *request, double time_s, struct wtl_error *err);
};

struct wtl_rank {
    struct wtl_server *server;
    size_t outstanding;
    double link_free_s; /* when the last cache that is on its way here will have arrived */

    struct wtl_entry *first_waiting, *last_waiting;
    struct wtl_entry **running; /* oldest first */
    struct wtl_sequence *batch; /* what each of them does in the planned run */
    size_t running_count, running_room;
    struct wtl_prefix_cache prefixes, host_prefixes;
    double held_bytes; /* by the running requests, as if they shared nothing */
};

struct wtl_server {
    const struct wtl_server_model *model;
    const struct wtl_server_listener *listener;
    int replica;
    struct wtl_rank *ranks; /* these two are lent, one for each of the model's ranks */
    struct wtl_sequences *batches;
    double clock_s;      /* when the next step can start, or the planned run did */
    double last_step_s;  /* the length of the step before that */
    double head_start_s; /* that the host had to spare in it */
    double shared_bytes; /* saved by each block that is shared */

    /* The planned run. Step i takes first + i * growth, as the contexts grow. */
    double steps; /* 0: there is none */
    struct wtl_step_estimate first, growth;
};

/* Call it once the first five members are set, and the rest are zero. */
void wtl_server_start(struct wtl_server *server);
void wtl_server_free(struct wtl_server *server);

/* Takes over the request, even on failure. Advance its server to its arrival first. */
enum wtl_status wtl_rank_submit(struct wtl_rank *rank, struct wtl_arrival *request,
                                struct wtl_error *err);

/* When its planned run ends, or else its next one starts; infinite if there is nothing to do. */
double wtl_server_next_s(const struct wtl_server *server);
/* Does that. */
enum wtl_status wtl_server_act(struct wtl_server *server, struct wtl_error *err);

/* Whether that comes before a request that arrives at `time_s`. A step that starts at that very
 * instant waits for it. */
static inline bool wtl_server_is_due(const struct wtl_server *server, double time_s)
{
    const double next_s = wtl_server_next_s(server);

    return next_s < time_s || (server->steps > 0 && next_s == time_s);
}

#endif
