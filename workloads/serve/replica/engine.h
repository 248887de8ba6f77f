/* A serving engine, as its profile describes it: what it fuses and captures, what its host side
 * costs, how it schedules, and how much memory it keeps from the cache. */
#ifndef WTL_WORKLOADS_SERVE_REPLICA_ENGINE_H
#define WTL_WORKLOADS_SERVE_REPLICA_ENGINE_H

#include "base/field.h"
#include "model/op/backend.h"
#include "workloads/arch/lower/lower.h"
#include "workloads/query/software.h"
#include "workloads/serve/scheduler/scheduler.h"

/* The widest activations with which the cache is FP8 unless the query says otherwise. */
enum wtl_fp8_cache { WTL_FP8_CACHE_NEVER, WTL_FP8_CACHE_WITH_FP4, WTL_FP8_CACHE_WITH_FP8 };

/* How far apart the GPUs lie that share a layer's experts. */
enum wtl_span { WTL_SPAN_HOST, WTL_SPAN_RACK, WTL_SPAN_NETWORK, WTL_SPAN_COUNT };

/* What an engine's memory utilisation is a share of, and what must fit in that share. */
enum wtl_memory_basis {
    WTL_MEMORY_TOTAL,  /* of the GPU's memory, for everything */
    WTL_MEMORY_STATIC, /* of the GPU's memory, for weights and cache */
    WTL_MEMORY_FREE    /* of what everything else leaves, for the cache */
};

struct wtl_engine_memory {
    enum wtl_memory_basis basis;
    double utilization;
    double reserved_bytes; /* outside the allocator, and graphs if the engine counts them */
    double parallel_reserved_bytes; /* more with collectives */
    double margin_bytes;            /* left unused, unless the query states the utilisation */
    double margin_token_bytes;      /* ... and more for each token of the budget */
    double logit_bytes;             /* at the sampler's peak */
    int mxfp4_inner_multiple, mxfp4_hidden_multiple;
    double window_pool_ratio; /* these two are 0 if all kinds of layer share one pool */
    double state_pool_ratio;
    double state_copies; /* slots of that pool that a running request needs */
    int checks_max_len;
};

/* Flags are ints, so that a field table can set them. */
struct wtl_engine {
    struct wtl_software software;
    char latest_release[16];
    enum wtl_backend backend;
    enum wtl_backend prefill_attention_backend;
    enum wtl_backend decode_attention_backend;
    enum wtl_backend collective_backend;
    enum wtl_backend row_backend; /* typical: `backend` */
    struct {
        int qkv, gate_up, norm, add_norm, rope, rope_cache, activation, quantize, attention,
            softmax, routing;
    } fuses;
    int quantizes_tables;
    int streams_tokens;       /* a product of this many rows leaves the CPU for the GPU; 0: none */
    int text_only;            /* a vision tower is a file of its own, which is not loaded */
    int hides_shared_experts; /* they run with or beside the routed ones, and add no fixed time */
    int reduces_with_norm;    /* the all-reduce kernel also applies the norm that follows it */
    int cascades;             /* decoding reads a prefix that all sequences share once */
    int copies_cache;         /* every step copies the cache to append to it */
    int absorbs_prompts;      /* latent attention never expands its keys */
    enum wtl_fp8_cache fp8_cache;
    double routing_skew;
    double routing_likeness, balanced_likeness, unshared_likeness;
    int dispatch[WTL_SPAN_COUNT]; /* indices into wtl_engine_dispatches */
    int overlap_tokens, overlap_prefill_tokens;
    int gemm_kernel, attention_kernel, expert_kernel; /* enum wtl_kernel */
    double redundant_experts;                         /* that a load balancer adds, as a share */
    double expert_padding; /* share of its worst-case rows that a block-FP8 expert kernel runs */
    double gemv_bytes_per_clock, gemv_row_share, gemv_key_share; /* see vectors.c */

    /* Time inside the engine, over that of the same kernels alone. */
    double matmul_factor;      /* where compute bounds it */
    double weight_read_factor; /* where memory does */
    double expert_matmul_factor;
    double small_collective_factor, gather_factor, dispatch_factor;
    double one_row_factor;
    double weight_only_factor; /* on top, where weights are narrower than activations */
    double prefill_attention_factor;
    double decode_attention_factor;
    double expert_factor;
    double collective_factor;
    double matmul_energy, attention_energy, expert_energy; /* factors on their dynamic joules */
    double small_kernel_factor;
    double latency_factor;       /* instead of those, on a kernel's fixed time */
    double biased_routing_share; /* of routing_s, more for a router with a balancing bias */
    double exposed_share;        /* of the fixed time of kernels that run beside others */
    double routing_s;       /* in each expert layer, beyond the kernels that are measured alone */
    double decoder_passes;  /* over the activations of each convolution of a VAE */
    double sampling_passes; /* over each sequence's fp32 logits */

    int graph_tokens;         /* the largest step that replays a captured graph; 0: none does */
    int graph_full_tp;        /* with less tensor parallelism than this, half of that */
    int graph_prefills;       /* steps with prompt tokens are captured too, in pieces */
    int graph_prefill_tokens; /* the largest of those; 0: as graph_tokens */
    int graph_drafts;         /* drafting passes are captured whole, and not in pieces */
    int graph_padding;        /* captured sizes are powers of two up to this, then its multiples */

    double step_s; /* host time */
    double sequence_s;
    double launch_s;
    double compiled_layer_s;  /* more for each layer that runs compiled, but outside a graph */
    double expert_layer_s;    /* more for each expert layer outside a graph */
    double shared_expert_s;   /* ... and again if it has a shared expert */
    double recurrent_layer_s; /* more for each recurrent layer that has prompt tokens */
    double tower_layer_s;     /* for each layer of a vision tower */
    double graph_piece_s;     /* for each layer of a step that is captured in pieces */
    double worker_s;          /* more for each step, once several GPUs must be told of it */
    double host_overlap;      /* share of that, launches apart, done while the GPU runs */
    int overlaps_draft_model;
    int own_workers; /* on several GPUs, other processes launch the kernels */

    struct wtl_front_end front_end;
    struct wtl_scheduler scheduler;

    struct wtl_engine_memory memory;

    double slowdown; /* of everything, for a user's own calibration */
};

extern const enum wtl_dispatch wtl_engine_dispatches[];
extern const struct wtl_field_table wtl_engine_table;
extern const struct wtl_software_kind wtl_engine_kind;

#endif
