/* The lowering: the one place where a model becomes operators.
 *
 * Parameters, weight and cache bytes, FLOPs, time and energy all follow from these lists, for
 * inference and training alike. Everything is for ONE GPU and the forward pass, from which
 * training/training.h derives the others. Nothing here allocates, and only the checks can fail.
 *
 *     struct wtl_lowering how;
 *     wtl_lowering_init(&how, arch);        one GPU, the checkpoint's types, all fusions
 *     how.sharding.tp = 4;
 *     WTL_TRY(wtl_lowering_check(&how, pp, err));
 *     wtl_arch_stage(arch, pp, 0, &stage);
 *     for each kind with stage.kind_layers[kind] > 0:
 *         wtl_lower_layer(&how, kind, &batch, &list);
 *         cost += stage.kind_layers[kind] * sum of item.count * cost of item.op */
#ifndef WTL_WORKLOADS_ARCH_LOWER_LOWER_H
#define WTL_WORKLOADS_ARCH_LOWER_LOWER_H

#include "model/op/op.h"
#include "workloads/arch/arch.h"

enum { WTL_MAX_GROUPS = 4, WTL_MAX_LOWERED = 96 };

/* Sequences of one shape. Means are allowed; a group with no sequences is skipped. */
struct wtl_group {
    double sequences;
    double q_len;  /* new tokens in each */
    double kv_len; /* context, the new tokens included */
    bool decode;   /* generation or verification, as opposed to a prompt or a training sequence */
};

/* What ONE attention data-parallel rank (one TP x CP group) works on. Its peers are taken to
 * have as much, and the experts see the tokens of all that share them. */
struct wtl_batch {
    struct wtl_group groups[WTL_MAX_GROUPS];
    int count;
};

enum wtl_cp_method { WTL_CP_RING, WTL_CP_ALL_GATHER, WTL_CP_ULYSSES };

enum wtl_dispatch {
    WTL_DISPATCH_GATHER,     /* every GPU gets every token; within one TP group that is free */
    WTL_DISPATCH_ALL_TO_ALL, /* a token goes only to its experts' GPUs */
    WTL_DISPATCH_DEEPEP,     /* ... and to each GPU and node once, however many experts are there */
    WTL_DISPATCH_HYBRIDEP,   /* ... straight into its place among the experts' inputs */
    WTL_DISPATCH_DEEPEP_LOW_LATENCY, /* a copy for each expert, into that expert's own buffer */
    WTL_DISPATCH_ONE_SIDED, /* TensorRT-LLM's and FlashInfer's two kernels for an NVLink domain */
    WTL_DISPATCH_TWO_SIDED,
};

/* One copy of a layer's experts lies on ep x etp GPUs. In serving that is the whole stage, so
 * etp = tp x dp / ep. Shared experts and dense MLPs are split by tp. */
struct wtl_sharding {
    int tp; /* KV heads are replicated once there are fewer than tp */
    int cp;
    int ep;
    int etp;
    bool placed;              /* a load balancer places the experts */
    double redundant_experts; /* ... and adds this share of copies */
    bool sequence_parallel;   /* norms see 1 / tp of the tokens; all-reduces become two halves */
    enum wtl_cp_method cp_method;
    enum wtl_dispatch dispatch;
    int tp_nodes; /* how many nodes each group spans; only copied into the collectives */
    int cp_nodes;
    int ep_nodes; /* for the ep group, and for ep x etp together */
    int etp_nodes;
};

struct wtl_model_precision {
    struct wtl_precision matrices; /* the layers' weights, and their inputs */
    enum wtl_dtype base;           /* residual stream, attention and whatever is not quantised */
    enum wtl_dtype kv;
    bool kv_stated;     /* by the query or the checkpoint */
    bool wide_inputs;   /* the query asks for 16-bit activations */
    bool as_checkpoint; /* leave in `base` what the checkpoint does; else quantise all layers */
    struct wtl_precision experts; /* routed ones, if its weight_bits are above 0 */
    bool everywhere;      /* every matrix of the layers has that type, whatever checkpoints do */
    bool quantize_tables; /* the embedding and the head too, as llama.cpp does */
};

/* What the software fuses. Each one that is off adds the kernels that eager PyTorch runs. */
struct wtl_fusion {
    bool qkv;           /* one GEMM for queries, keys and values */
    bool gate_up;       /* one GEMM for both halves of a gated MLP */
    bool norm;          /* RMSNorm is one kernel */
    bool add_norm;      /* ... which also adds the residual */
    bool rope;          /* rotary embedding is one kernel */
    bool rope_cache;    /* ... which also writes the cache and applies any QK norm */
    bool activation;    /* activation and gating are one kernel */
    bool quantize;      /* a GEMM's input is quantised by the kernel that produces it */
    bool attention;     /* flash attention; else every score goes through memory */
    bool eager_softmax; /* without it, scaling, masking and casts are kernels too; off by default */
    bool routing;       /* top-k is one kernel, and the expert kernels permute their own tokens */
};

/* What training adds to a model's own operators. All zero: it adds nothing. */
struct wtl_recipe {
    double adapter_rank; /* above 0, the model's own weights are frozen */
    bool adapts_mlp;     /* as well as the mixers */
    bool dora;
    bool keeps_gathered; /* under sequence parallelism a product keeps its whole input */
    bool keeps_noised;   /* block diffusion: a ring passes only the clean half of the keys */
    bool fp8_attention;
    bool copies_inputs;     /* each adapter keeps its own cast of its input */
    bool dense_windows;     /* a window is an explicit mask, and saves no work */
    double frozen_experts;  /* share of the routed experts that take no gradient */
    double mask_density;    /* share of its pairs that attention keeps; 0 means 1 */
    double expert_capacity; /* rows that an expert works on, over those routed to it; 0 means 1 */
};

struct wtl_lowering {
    const struct wtl_arch *arch;
    struct wtl_sharding sharding;
    struct wtl_model_precision precision;
    struct wtl_fusion fusion;
    enum wtl_backend backend; /* copied into every operator but the collectives */
    struct wtl_caller caller; /* likewise */
    double routing_likeness;  /* see model/op/routing.h; if 0, the next three go to the operator */
    double routing_cv;
    double routing_skew;
    bool routing_balanced;
    int mxfp4_inner_multiple, mxfp4_hidden_multiple; /* such experts are padded in memory; 0: not */
    bool absorbs_prompts;                            /* latent attention never expands its keys */
    bool training;      /* no cache is written and no prompt token skips a layer */
    int vocab_multiple; /* each GPU's share of the vocabulary is padded to this; 1: none */
    struct wtl_recipe recipe;
};

/* What an operator is for: the rows of a breakdown. */
enum wtl_role {
    WTL_ROLE_EMBEDDING,
    WTL_ROLE_NORM,
    WTL_ROLE_RESIDUAL,
    WTL_ROLE_QKV,  /* every projection into a mixer */
    WTL_ROLE_ROPE, /* with the QK norm and the cache write */
    WTL_ROLE_INDEXER,
    WTL_ROLE_ATTENTION, /* the core: what selective recomputation runs again */
    WTL_ROLE_STATE,     /* the convolution and scan of a recurrent mixer */
    WTL_ROLE_MIXER_OUT,
    WTL_ROLE_MLP_UP,
    WTL_ROLE_ACTIVATION,
    WTL_ROLE_MLP_DOWN,
    WTL_ROLE_ROUTER, /* with top-k and permutation */
    WTL_ROLE_EXPERTS,
    WTL_ROLE_SHARED_EXPERTS,
    WTL_ROLE_HEAD,
    WTL_ROLE_TP_COMM, /* this and the next three are collectives */
    WTL_ROLE_CP_COMM,
    WTL_ROLE_EP_COMM,  /* dispatch and combine */
    WTL_ROLE_ETP_COMM, /* within the GPUs that split one expert */
    WTL_ROLE_SAMPLING,
    WTL_ROLE_LOSS, /* this and the rest are training's */
    WTL_ROLE_RECOMPUTATION,
    WTL_ROLE_CASTS,
    WTL_ROLE_ADAPTERS,
    WTL_ROLE_ACCUMULATION,
    WTL_ROLE_COUNT
};

static inline bool wtl_role_is_collective(int role)
{
    return role >= WTL_ROLE_TP_COMM && role <= WTL_ROLE_ETP_COMM;
}

/* What a product multiplies, where that decides what is kept or recomputed. */
enum wtl_input {
    WTL_INPUT_OTHER,
    WTL_INPUT_STREAM, /* the residual stream, which sequence parallelism first gathers */
    WTL_INPUT_LATENT, /* a narrow vector that it expands, as latent attention's */
};

/* The parts of a model, for parameter counts and for recomputing or offloading one of them. */
enum wtl_part {
    WTL_PART_EMBEDDING,
    WTL_PART_MIXER,
    WTL_PART_MLP, /* dense, and shared experts */
    WTL_PART_ROUTER,
    WTL_PART_EXPERTS,
    WTL_PART_NORM,
    WTL_PART_HEAD,
    WTL_PART_COUNT
};

/* One operator. Every figure but `op` is the total over its `count` runs. */
struct wtl_lowered {
    struct wtl_op op;
    double count; /* runs; 0 for an entry that only holds weights */
    enum wtl_role role;
    enum wtl_part part;
    enum wtl_input input;
    int group;         /* the group of the batch that it serves alone, or -1 for all tokens */
    bool replicated;   /* every tp rank holds the same weights */
    bool one_phase;    /* it may serve only the prompts' tokens, or only those that decode */
    double parameters; /* on this GPU */
    double weight_bytes;
    double saved_bytes;   /* the inputs that a backward pass needs, unless it recomputes them */
    double cache_bytes;   /* of KV cache or state that it reads */
    double working_bytes; /* of an MLP's intermediate tensors, which exist together */
};

/* In order of execution. */
struct wtl_op_list {
    int count;
    struct wtl_lowered items[WTL_MAX_LOWERED];
};

/* One GPU, the checkpoint's precision, every fusion, inference. */
void wtl_lowering_init(struct wtl_lowering *how, const struct wtl_arch *arch);

/* Resolves a query's dtype keys against the checkpoint's. Each type is an enum wtl_dtype, or
 * negative where the query is silent; weight_bits is then 0. */
void wtl_arch_precision(const struct wtl_arch *arch, int dtype, int activation_dtype, int kv_dtype,
                        double weight_bits, struct wtl_model_precision *precision);

/* The same for inference, which cannot choose how a checkpoint's weights were scaled. */
void wtl_serving_precision(const struct wtl_arch *arch, int dtype, int activation_dtype,
                           int kv_dtype, double weight_bits, struct wtl_model_precision *precision);

/* Refuses a sharding or a number of pipeline stages that cannot run, and says what would. */
enum wtl_status wtl_lowering_check(const struct wtl_lowering *how, int pp, struct wtl_error *err);

/* Each of these replaces the contents of `list`. */
void wtl_lower_layer(const struct wtl_lowering *how, int kind, const struct wtl_batch *batch,
                     struct wtl_op_list *list);
void wtl_lower_embedding(const struct wtl_lowering *how, double tokens, struct wtl_op_list *list);

/* The last norm over `tokens`, and logits for `logit_tokens` of them, left split by tp. As for the
 * embedding, tokens are counted before cp splits them. */
void wtl_lower_head(const struct wtl_lowering *how, double tokens, double logit_tokens,
                    struct wtl_op_list *list);

/* Choosing the next token of `tokens` sequences, in so many passes over their fp32 logits. */
void wtl_lower_sampling(const struct wtl_lowering *how, double tokens, double passes,
                        struct wtl_op_list *list);

/* One multi-token-prediction module: two norms, a projection and a layer like the model's last.
 * It shares the model's embedding and head, which the caller runs again. */
void wtl_lower_mtp(const struct wtl_lowering *how, const struct wtl_batch *batch,
                   struct wtl_op_list *list);

/* The matrices, of so many parameters in all, that take a tower's tokens to the model's width. */
void wtl_lower_projector(const struct wtl_lowering *how, double parameters, double tokens,
                         struct wtl_op_list *list);

/* The VAE's decoder, making so many pixels of all frames. Norms, activations, padding and changes
 * of layout pass over each convolution's activations `passes` times. */
void wtl_lower_decoder(const struct wtl_lowering *how, double pixels, double passes,
                       struct wtl_op_list *list);

/* The two halves of wtl_lower_layer, to cost the same tokens at several contexts: the operators
 * that all tokens share, which ignore kv_len, and those that serve one group alone. */
void wtl_lower_tokens(const struct wtl_lowering *how, int kind, const struct wtl_batch *batch,
                      struct wtl_op_list *list);
void wtl_lower_context(const struct wtl_lowering *how, int kind, const struct wtl_group *group,
                       struct wtl_op_list *list);

const char *wtl_role_name(enum wtl_role role);
const char *wtl_part_name(enum wtl_part part);

/* --- Sums over the lowering (footprint.c) --- */

struct wtl_weights {
    double parameters;
    double bytes;
    double active_parameters; /* without the experts that a token does not visit */
    double part_parameters[WTL_PART_COUNT];
    double part_bytes[WTL_PART_COUNT];
};

/* Adds `times` copies of a list's weights. */
void wtl_weights_add(struct wtl_weights *weights, const struct wtl_op_list *list, double times);

/* Weights on one GPU of a stage. A tied head counts only where the embedding is elsewhere. */
void wtl_stage_weights(const struct wtl_lowering *how, const struct wtl_stage *stage,
                       struct wtl_weights *weights);

/* KV cache and recurrent state that one sequence of kv_len tokens keeps on one GPU. */
double wtl_layer_cache_bytes(const struct wtl_lowering *how, int kind, double kv_len);
double wtl_stage_cache_bytes(const struct wtl_lowering *how, const struct wtl_stage *stage,
                             double kv_len);

/* What an inference step holds for each new token, beside weights, cache and logits. */
struct wtl_activations {
    double kept_token_bytes;  /* throughout: the residual stream, and the experts' workspace */
    double layer_token_bytes; /* more, at the peak of a layer */
};

struct wtl_activations wtl_step_activations(const struct wtl_lowering *how);

/* Matrix FLOPs of one forward pass of the whole model over one sequence, logits for every token
 * included. Attention counts the pairs that its mask keeps or, if `unmasked`, as if it were not
 * causal. */
struct wtl_flops {
    double all;
    double attention; /* the part of those in attention */
};

struct wtl_flops wtl_arch_flops(const struct wtl_arch *arch, const struct wtl_group *group,
                                bool unmasked);

/* What `show model` prints: the whole model, in the checkpoint's precision. */
struct wtl_arch_summary {
    struct wtl_weights weights;
    double mtp_parameters;     /* beside `weights` */
    double kv_bytes_per_token; /* all layers, while the context is within every window */
    double state_bytes;        /* per sequence, whatever its length */
    double flops_per_token;    /* forward, at a context of one token */
};

void wtl_arch_summarize(const struct wtl_arch *arch, struct wtl_arch_summary *summary);

#endif
