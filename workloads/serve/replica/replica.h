/* A replica: one copy of a model on tp x cp x pp x dp GPUs, run by an engine.
 *
 * Once prepared it is immutable, and nothing below allocates or can fail. It points at the device,
 * the architecture and the engine, which must outlive it. Batches, token budgets and cache pools
 * are those of ONE attention data-parallel rank, whose peers are taken to have as much.
 *
 * A step's work is a sum of parts that can be costed, or tabulated, apart:
 *
 *     struct wtl_work work = {0};
 *     wtl_replica_add_tokens(replica, &batch, &work);        depends on token counts only
 *     wtl_replica_add_head(replica, sampled_tokens, &work);
 *     wtl_replica_add_context(replica, &group, &work);       for each group
 *     wtl_replica_run(replica, &work, &load, 1, &step);      host, pipeline and power limit
 *
 * wtl_replica_step() does all of it. */
#ifndef WTL_WORKLOADS_SERVE_REPLICA_REPLICA_H
#define WTL_WORKLOADS_SERVE_REPLICA_REPLICA_H

#include "model/op/cost.h"
#include "model/power/power.h"
#include "workloads/arch/lower/lower.h"
#include "workloads/serve/replica/engine.h"

/* Shares, 0 to 1, that live in host memory. */
struct wtl_offload {
    double weights; /* of the layers, experts included */
    double experts;
    double cache;
    bool cpu_compute; /* the CPU multiplies by the weights that it holds; else they are streamed */
    bool in_place;    /* ... or the GPU's kernels read them where they are */
    bool paged;       /* ... unless each page must first move, for want of a coherent link */
};

struct wtl_context;

struct wtl_replica_spec {
    struct wtl_context *context; /* NULL, or the owner of the next three, to remember weights in */
    const struct wtl_device *device;
    const struct wtl_arch *arch;
    const struct wtl_engine *engine;
    struct wtl_model_precision precision;
    int tp, cp, pp, dp, ep; /* 0 means 1 */
    int cp_method;          /* enum wtl_cp_method, if cp_method_given */
    bool cp_method_given;
    struct wtl_offload offload;
    bool overlap_dispatch;
    bool eplb;
    bool without_graphs; /* every kernel is launched by the host */
    bool served;         /* behind the engine's server, whose work adds to the host's */
    double token_budget; /* 0 in these three: the engine's own */
    double max_sequences;
    double memory_utilization;
    double prompt_tokens; /* the mean, if it is known */
    double whole_tokens;  /* the token budget is raised to this, for work that cannot be split */
    const char *routing;  /* as the query's key; NULL or "" for the engine's */
    struct wtl_caller caller;
    enum wtl_kernel kernel; /* for every operator that it can run */
};

/* On the GPU with the least room for its cache. */
struct wtl_replica_memory {
    double weight_bytes;
    double activation_bytes; /* of the largest step; 0 if the engine has no token budget */
    double reserved_bytes;
    double pool_bytes;  /* left for the cache at the engine's utilisation; may be negative */
    double limit_bytes; /* the same at the highest utilisation that the user allows */
    double host_weight_bytes;
    /* Where each kind of layer has a pool of its own, a sequence takes its share of the fullest: at
     * least this much, and this much for each token. */
    double least_sequence_bytes, least_token_bytes;
};

struct wtl_replica {
    const struct wtl_device *device;
    const struct wtl_engine *engine;
    struct wtl_lowering how;
    int pp, dp, gpus;
    struct wtl_offload offload;
    bool overlap_dispatch;
    bool without_graphs;
    enum wtl_kernel kernel;
    double routing_s; /* in each expert layer */
    double peer_load; /* the dp ranks' mean tokens over this rank's; 1 unless a copy is changed */

    /* Work is remembered under the members above. These follow from them, or do not change it. */
    double token_budget;  /* most new tokens in a step */
    double max_sequences; /* most requests running */
    struct wtl_policy policy;
    bool served;
    struct wtl_stage whole;   /* every layer */
    struct wtl_stage fullest; /* the stage that `memory` describes */
    int expert_layers, shared_expert_layers, recurrent_layers;
    bool has_draft_model;
    double draft_layers;     /* of all a step's drafting passes */
    double layer_share;      /* of the layers' time, in the longest stage */
    double last_layer_share; /* ... and in the last */
    struct wtl_activations activations;
    struct wtl_replica_memory memory;
};

/* The engine's. Whoever states a token budget below their prompts has turned chunking on, since an
 * engine refuses a prompt that is larger than its step. */
static inline struct wtl_policy wtl_replica_policy(const struct wtl_replica_spec *spec)
{
    struct wtl_policy policy = spec->engine->scheduler.policy;

    policy.chunks_prefill |= spec->token_budget > 0 && spec->token_budget < spec->prompt_tokens;
    return policy;
}

/* Refuses a layout or precision that cannot run. One that does not fit is not refused. */
enum wtl_status wtl_replica_prepare(struct wtl_replica *replica,
                                    const struct wtl_replica_spec *spec, struct wtl_error *err);

/* Part of that: sets `fullest`, `memory` and the stages' shares. */
enum wtl_status wtl_replica_size_memory(struct wtl_replica *replica,
                                        const struct wtl_replica_spec *spec, struct wtl_error *err);

/* Stands for everything that its work and its weights depend on. */
uint64_t wtl_replica_tag(const struct wtl_replica *replica, const struct wtl_context *context);

/* What one sequence of kv_len tokens takes of memory.pool_bytes. */
double wtl_replica_cache_bytes(const struct wtl_replica *replica, double kv_len);

/* The least that it can be where the engine splits its pools in fixed shares. */
double wtl_replica_least_cache_bytes(const struct wtl_replica *replica, double kv_len);

/* What a step of so many tokens, in so many sequences, needs beside weights and cache. */
double wtl_replica_activation_bytes(const struct wtl_replica *replica, double tokens,
                                    double sequences);

/* How many sequences of kv_len tokens fit in pool_bytes, and in host memory under offload. */
double wtl_replica_sequences_in(const struct wtl_replica *replica, double pool_bytes,
                                double kv_len);

/* Of a prefix that so many decoding sequences share, the tokens' worth that each does not read from
 * memory. */
double wtl_replica_shared_saving(const struct wtl_replica *replica, double shared_tokens,
                                 double sequences);

/* The time to send or receive the cache of so many tokens; link_gbps is NAN for the network's. */
double wtl_replica_transfer_s(const struct wtl_replica *replica, double link_gbps, double tokens);

/* One GPU's rate to host memory, while the others in its node use theirs. */
double wtl_replica_host_bytes_per_s(const struct wtl_replica *replica);

/* Sends between pipeline stages, drafting and a vision tower have no role in the lowering. */
enum { WTL_ROW_PP_COMM = WTL_ROLE_COUNT, WTL_ROW_DRAFT, WTL_ROW_TOWER, WTL_ROW_COUNT };

/* Work along the whole pipeline: the sum over one GPU of each stage. Every number adds. */
struct wtl_work {
    struct wtl_cost cost;
    struct wtl_cost communication; /* the part of `cost` in collectives */
    double head_s;                 /* the part of its time that only the last stage has */
    double stream_s;               /* transfers that run beside the GPU: offload, or dispatch */
    double stall_s;                /* offload: transfers and CPU work that the GPU waits for */
    struct wtl_cost *rows;         /* NULL, or WTL_ROW_COUNT costs to add each operator to */
    const struct wtl_op_memo *ops; /* NULL, or where operators' costs are remembered */
    enum { WTL_TAKES_ALL, WTL_TAKES_ONE_PHASE, WTL_TAKES_THE_REST } takes; /* of the operators */
};

/* The embedding, the layers without their attention, and the collectives; graph padding included.
 * The groups' kv_len is ignored. */
void wtl_replica_add_tokens(const struct wtl_replica *replica, const struct wtl_batch *batch,
                            struct wtl_work *work);
/* The last norm, the output head and sampling. */
void wtl_replica_add_head(const struct wtl_replica *replica, double sampled_tokens,
                          struct wtl_work *work);
/* One group's attention, or recurrent state, in every layer. */
void wtl_replica_add_context(const struct wtl_replica *replica, const struct wtl_group *group,
                             struct wtl_work *work);
/* Any other list, `times` over: a draft head, say. */
void wtl_replica_add_list(const struct wtl_replica *replica, const struct wtl_op_list *list,
                          double times, struct wtl_work *work);
/* sum += weight * part; rows too, if both have them. */
void wtl_work_add(struct wtl_work *sum, const struct wtl_work *part, double weight);

/* One of the model's further stacks over so many sequences, of which `features` tokens go on. */
void wtl_replica_add_side(const struct wtl_replica *replica, int index, double sequences,
                          double tokens, double features, struct wtl_work *work);
/* Weights of all those stacks, and of any VAE, on a GPU of the first stage. */
double wtl_replica_side_bytes(const struct wtl_replica *replica);

/* What the host had to spare in the step before. */
struct wtl_head_start {
    double time_s;
    double share; /* of the steps that have it, where one stands for many */
};

/* What the host sees of a step. */
struct wtl_load {
    double tokens;
    double sequences;
    bool has_prefill;
    double tower_wait_s; /* for which the GPU idles while a tower is launched */
    struct wtl_head_start head_start;
};

struct wtl_load wtl_load_of(const struct wtl_batch *batch);

/* The largest such step that replays a graph; 0 if none does. */
double wtl_replica_graph_tokens(const struct wtl_replica *replica, bool has_prefill);

/* The tokens that a step runs with: more than it has, if it replays a graph. A fractional count is
 * a mean over steps of several sizes, and gets their mean padding. */
double wtl_replica_padded_tokens(const struct wtl_replica *replica, const struct wtl_load *load);

/* A step takes max(max(GPU time, launch_s + hidden_s) + serial_s, total_s). */
struct wtl_host_time {
    double launch_s; /* issuing the kernels, while they run */
    double serial_s; /* scheduling and output handling that the GPU waits for */
    double hidden_s; /* the rest of those two jobs */
    double total_s;  /* both parts, or the time to stream the tokens if that is longer */
};

struct wtl_host_time wtl_replica_host_time(const struct wtl_replica *replica,
                                           const struct wtl_load *load, double launches);

/* The factor on the profile's host times, on this machine. */
double wtl_replica_host_scale(const struct wtl_replica *replica);

/* A request's time outside the engine's steps. */
double wtl_replica_request_s(const struct wtl_replica *replica, double input_tokens);

/* What wtl_power_settle() needs, for the mean GPU. */
struct wtl_pace {
    double busy_share; /* of the work's cost */
    double wait_s;
    double min_period_s;
    double issue_s;    /* the host's whole time for the step */
    double runs_ahead; /* the share of its spare time that it can give to the next */
    double holding_s; /* for which it keeps back the tokens of the step before, less a head start */
    double serial_s;  /* the parts of wait_s that are the host's, and host memory's */
    double stall_s;
    bool by_link; /* min_period_s is set by transfers, and not by the host */
};

struct wtl_pace wtl_replica_pace(const struct wtl_replica *replica, const struct wtl_work *work,
                                 const struct wtl_load *load, double in_flight);

struct wtl_step {
    double time_s;     /* from one step of these sequences to their next */
    double energy_j;   /* of all the replica's GPUs, over time_s */
    double spare_s;    /* the head start that the next step gets */
    double late_s;     /* by which it delays the tokens of a like step before it */
    double host_s;     /* the part of time_s spent waiting for the host */
    double offload_s;  /* ... for host memory */
    double exchange_s; /* ... and for overlapped dispatch; the rest is work, or a pipeline bubble */
    struct wtl_settled gpu; /* the mean GPU, over time_s */
};

/* `in_flight` such steps, 1 to pp, share the pipeline. */
void wtl_replica_run(const struct wtl_replica *replica, const struct wtl_work *work,
                     const struct wtl_load *load, double in_flight, struct wtl_step *step);

/* One forward pass alone in the pipeline. Adds its work to `work`, which starts as zero. */
void wtl_replica_step(const struct wtl_replica *replica, const struct wtl_batch *batch,
                      struct wtl_work *work, struct wtl_step *step);

#endif
