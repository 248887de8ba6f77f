/* What the parts of the lowering share: the list being filled, and ways to add to it. */
#ifndef WTL_WORKLOADS_ARCH_LOWER_BUILDER_H
#define WTL_WORKLOADS_ARCH_LOWER_BUILDER_H

#include "workloads/arch/layer.h"
#include "workloads/arch/lower/lower.h"

#include <math.h>
#include <string.h>

enum { WTL_FP32_BYTES = 4 };

struct wtl_builder {
    const struct wtl_lowering *how;
    const struct wtl_layer *layer;
    const struct wtl_batch *batch; /* whose groups get their own operators; NULL for none */
    struct wtl_op_list *list;
    struct wtl_precision base;
    double hidden;
    double element_bytes; /* of an activation */
    double tp;
    double sequences;
    double tokens;        /* that pass through the layer, in this GPU's share of the context */
    double decode_tokens; /* among them */
    double kv_tokens;     /* that get keys and values: more, if prompts skip the layer */
    double stream_tokens; /* whose residual stream is on this GPU */
    double runs;          /* 0 for a layer that only holds weights, else 1 */
    enum wtl_part part;   /* these two go into each operator that is added */
    int group;
};

/* A product of `tokens` rows with a matrix, as this GPU holds it. */
struct wtl_matrix {
    enum wtl_role role;
    double tokens, inputs, outputs;
    double saved_tokens; /* rows of the input that are kept for a backward pass */
    enum wtl_stored stored;
    bool bias;
    bool replicated;
};

/* One GPU's part of `whole` things that cannot be cut: the largest. */
static inline double wtl_share(double whole, double gpus)
{
    return gpus > 1 ? ceil(whole / gpus) : whole;
}

static inline double wtl_least(double a, double b)
{
    return a < b ? a : b;
}

/* Empties `list`. `layer` is NULL outside the layers. */
void wtl_builder_start(struct wtl_builder *b, const struct wtl_lowering *how,
                       const struct wtl_layer *layer, struct wtl_op_list *list);
/* `tokens` are counted before context parallelism splits them. */
void wtl_builder_set_tokens(struct wtl_builder *b, double tokens);

/* True if prompt tokens, but for each sequence's last, only fill this layer's cache. */
static inline bool wtl_prompts_skip(const struct wtl_builder *b)
{
    return b->layer->runs == WTL_RUNS_DECODE && !b->how->training;
}

/* The precision in which some of the layer's matrices are used. */
struct wtl_precision wtl_precision_for(const struct wtl_builder *b, enum wtl_stored stored);
/* That of the embedding or the head, which the checkpoint stores in `bits`, or 0 if unquantised. */
struct wtl_precision wtl_table_precision(const struct wtl_builder *b, double bits);

/* Adds an operator in the base precision, whose sizes the caller sets. */
static inline struct wtl_lowered *wtl_add(struct wtl_builder *b, enum wtl_op_kind kind,
                                          enum wtl_role role)
{
    struct wtl_lowered *item = &b->list->items[b->list->count++];

    memset(&item->op, 0, offsetof(struct wtl_op, gemm)); /* all but the sizes */
    item->op.kind = kind;
    item->op.backend = b->how->backend;
    item->op.caller = b->how->caller;
    item->op.precision = b->base;
    item->count = b->runs;
    item->role = role;
    item->one_phase = false;
    item->part = b->part;
    item->group = b->group;
    item->input = WTL_INPUT_OTHER;
    item->replicated = false;
    item->working_bytes = 0;
    item->parameters = item->weight_bytes = item->saved_bytes = item->cache_bytes = 0;
    return item;
}

/* Gives an operator more parameters, which are never quantised. */
static inline void wtl_hold(const struct wtl_builder *b, struct wtl_lowered *item,
                            double parameters)
{
    item->parameters += parameters;
    item->weight_bytes += parameters * b->element_bytes;
}

struct wtl_lowered *wtl_add_matrix(struct wtl_builder *b, const struct wtl_matrix *matrix);
/* From the residual stream to `outputs` columns on this GPU, and from `inputs` back to it. */
struct wtl_lowered *wtl_add_input_matrix(struct wtl_builder *b, enum wtl_role role, double outputs,
                                         enum wtl_stored stored, bool bias);
struct wtl_lowered *wtl_add_output_matrix(struct wtl_builder *b, enum wtl_role role, double inputs,
                                          enum wtl_stored stored, bool bias);
struct wtl_lowered *wtl_add_rows(struct wtl_builder *b, enum wtl_op_kind kind, enum wtl_role role,
                                 double tokens, double width);
/* Kernels that read and write `elements` activations in all. */
struct wtl_lowered *wtl_add_stream(struct wtl_builder *b, enum wtl_role role, double elements,
                                   double launches);
/* `count` norms of the model's kind, without their weights. */
struct wtl_lowered *wtl_add_norms(struct wtl_builder *b, enum wtl_role role, double tokens,
                                  double width, double count, bool residual);
/* The same over the residual stream, with their weights. */
void wtl_add_stream_norms(struct wtl_builder *b, double count, bool residual);
/* An entry that only holds parameters, the same on every GPU. */
void wtl_add_parameters(struct wtl_builder *b, enum wtl_role role, double parameters);
/* Adds nothing for a single rank. */
void wtl_add_collective(struct wtl_builder *b, enum wtl_op_kind kind, enum wtl_role role, int ranks,
                        int nodes, double bytes);

/* What tensor parallelism does before and after a block. */
void wtl_add_tp_gather(struct wtl_builder *b);
void wtl_add_tp_reduce(struct wtl_builder *b);

/* Parameters of a norm of the model's kind. */
double wtl_norm_parameters(const struct wtl_arch *arch, double width);

/* The MLPs. Mixers are reached through their table (mixer.h). */
void wtl_add_dense_mlp(struct wtl_builder *b);
void wtl_add_shared_mlp(struct wtl_builder *b);
void wtl_add_experts(struct wtl_builder *b);

/* Take a GPU's own tokens, `width` wide, to their experts in the format `sent`, and back. */
void wtl_add_dispatch(struct wtl_builder *b, double tokens, double width, enum wtl_dtype sent);
void wtl_add_combine(struct wtl_builder *b, double tokens, double width);

static inline double wtl_expert_capacity(const struct wtl_lowering *how)
{
    return how->recipe.expert_capacity > 0 ? how->recipe.expert_capacity : 1;
}

/* Calls `add` for each group of the builder's batch. */
void wtl_add_contexts(struct wtl_builder *b,
                      void (*add)(struct wtl_builder *, const struct wtl_group *));

#endif
