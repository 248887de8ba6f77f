/* A training framework: its defaults, what it fuses and overlaps, and its fitted constants. */
#ifndef WTL_WORKLOADS_TRAIN_JOB_FRAMEWORK_H
#define WTL_WORKLOADS_TRAIN_JOB_FRAMEWORK_H

#include "workloads/query/software.h"

/* What `recompute: selective` runs again. */
enum wtl_selective {
    WTL_SELECTIVE_ATTENTION, /* the attention core */
    WTL_SELECTIVE_MODULES,   /* norms, experts' activations and latent attention's up-projections */
    WTL_SELECTIVE_EXPERTS,   /* those, and routed experts with their dispatch */
    WTL_SELECTIVE_OPERATORS, /* everything but attention and every second GEMM */
};

/* The help lines of framework.c describe each member. */
struct wtl_framework {
    struct wtl_software software;

    struct {
        int zero, sequence_parallel, optimizer, grad_dtype, cp_method, dispatcher, rack_dispatcher;
        int cuda_graph;
    } defaults;

    int backend, gemm_backend, attention_backend;
    int vocab_multiple;
    int selective, recompute_last;
    int balance_stages, split_sends, graphs_fixed_experts, dense_windows, only_data_parallel,
        shards_by_fsdp;

    struct {
        int qkv, gate_up, norm, add_norm, rope, activation, attention, routing;
    } fusion;

    struct {
        double gemm, narrow_gemm, block_scaling, attention, general_attention, ring, experts,
            narrow_experts, permutation, expert_activation;
        double rows, casts, dropout, loss, accumulation, optimizer, links, network, shared_cards,
            dispatch, deepep;
    } time;

    struct {
        double tp_backward, async_tp, dp, cp, pp, ep, offload;
    } overlap;

    struct {
        double kernel_s, cast_s, adapter_s, collective_s, expert_s, dispatch_s, routing_s, ring_s,
            micro_batch_s, step_s;
        double lead, lockstep;
    } host;

    struct {
        int persistent_gradients, gathered_inputs, shards_are_master, frozen_keep_gradients,
            adapters_copy_inputs;
        double live_parameters, reduce_parameters, update_parameters;
        double bucket_bytes, logit_bytes, fused_logit_bytes, activations, fragmentation,
            context_bytes;
    } memory;

    double general_attention_power;
    double jitter;
    double slowdown;
};

extern const struct wtl_field_table wtl_framework_table;
extern const struct wtl_software_kind wtl_framework_kind;

#endif
