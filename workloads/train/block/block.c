/* A block's operators, what is recomputed, and the memory that it takes.
 *
 *     saved   = the inputs that the backward operators read, less those that are recomputed
 *     working = what is recomputed + the gradients of the largest operator's inputs
 *
 * as in Korthikanti et al., arXiv:2205.05198, but summed over the lowering and so for any layer. */
#include "workloads/train/block/block.h"

#include "base/approx.h"

#define GATHERED_TENSORS 3.0

static bool is_attention(const struct wtl_lowered *item)
{
    return wtl_op_family(item->op.kind) == WTL_FAMILY_ATTENTION;
}

static bool is_collective(const struct wtl_lowered *item)
{
    return wtl_role_is_collective((int)item->role);
}

static bool in_dense_mlp(const struct wtl_lowered *item)
{
    return item->role == WTL_ROLE_MLP_UP || item->role == WTL_ROLE_ACTIVATION ||
           item->role == WTL_ROLE_MLP_DOWN;
}

static void choose_backend(const struct wtl_framework *framework, struct wtl_lowered *item)
{
    if (item->op.kind == WTL_OP_GEMM || item->op.kind == WTL_OP_MOE)
        item->op.backend = (enum wtl_backend)framework->gemm_backend;
    else if (is_attention(item))
        item->op.backend = (enum wtl_backend)framework->attention_backend;
}

static bool is_cheap_module(const struct wtl_lowered *item)
{
    return item->role == WTL_ROLE_NORM || item->input == WTL_INPUT_LATENT;
}

static bool is_recomputed_expert(const struct wtl_job *job, const struct wtl_lowered *item)
{
    return job->selective == WTL_SELECTIVE_EXPERTS && item->part == WTL_PART_EXPERTS;
}

static void mark_selective(const struct wtl_job *job, struct wtl_block_ops *ops)
{
    int products = 0;

    for (int i = 0; i < ops->list.count; i++) {
        const struct wtl_lowered *item = &ops->list.items[i];
        const enum wtl_op_kind kind = item->op.kind;

        if (job->selective == WTL_SELECTIVE_ATTENTION)
            ops->recomputed[i] = item->role == WTL_ROLE_ATTENTION || item->role == WTL_ROLE_CP_COMM;
        else if (job->selective != WTL_SELECTIVE_OPERATORS)
            ops->recomputed[i] = is_cheap_module(item) || is_recomputed_expert(job, item);
        else if (kind == WTL_OP_GEMM)
            ops->recomputed[i] = item->count == 1 ? products++ % 2 : 0.5;
        else if (is_collective(item))
            ops->recomputed[i] = kind == WTL_OP_ALL_GATHER;
        else
            ops->recomputed[i] = !is_attention(item);
    }
}

/* PyTorch stops recomputing once it has the last tensor that a gradient needs. */
static void spare_last_product(struct wtl_block_ops *ops)
{
    int last = ops->list.count - 1;

    while (last >= 0 && (is_collective(&ops->list.items[last]) ||
                         ops->list.items[last].role == WTL_ROLE_RESIDUAL))
        last--;
    if (last >= 0 && ops->list.items[last].op.kind == WTL_OP_GEMM)
        for (int i = last; i < ops->list.count; i++)
            ops->recomputed[i] = 0;
}

static double full_share(const struct wtl_job *job, int block)
{
    return block >= WTL_BLOCK_MTP ? job->full_share : 0;
}

static bool is_selective(const struct wtl_job *job, int block)
{
    return block >= WTL_BLOCK_MTP && job->recompute == WTL_RECOMPUTE_SELECTIVE;
}

static void mark_recomputed(const struct wtl_job *job, struct wtl_block_ops *ops)
{
    for (int i = 0; i < ops->list.count; i++)
        ops->recomputed[i] = 0;
    if (is_selective(job, ops->block))
        mark_selective(job, ops);
    for (int i = 0; i < ops->list.count; i++)
        ops->recomputed[i] = wtl_mix(ops->recomputed[i], 1, full_share(job, ops->block));
    if (!job->framework->recompute_last)
        spare_last_product(ops);
    for (int i = 0; i < ops->list.count && job->tiled_mlp; i++)
        ops->recomputed[i] += in_dense_mlp(&ops->list.items[i]);
}

void wtl_block_lower(const struct wtl_job *job, int block, struct wtl_block_ops *ops)
{
    const double passes = 1 + job->mtp;
    const double tokens = job->batch.groups[0].sequences * job->batch.groups[0].q_len;
    const double targets = (double)job->layout.micro_batch * job->layout.seq_len;

    ops->block = block;
    if (block == WTL_BLOCK_EMBEDDING)
        wtl_lower_embedding(&job->how, tokens, &ops->list);
    else if (block == WTL_BLOCK_HEAD)
        wtl_lower_head(&job->how, passes * tokens, passes * targets, &ops->list);
    else if (block == WTL_BLOCK_MTP)
        wtl_lower_mtp(&job->how, &job->batch, &ops->list);
    else
        wtl_lower_layer(&job->how, block - WTL_BLOCK_LAYERS, &job->batch, &ops->list);
    wtl_lower_for_training(&job->how, &ops->list);
    for (int i = 0; i < ops->list.count; i++)
        choose_backend(job->framework, &ops->list.items[i]);
    mark_recomputed(job, ops);
}

/* What an operator keeps when nothing is recomputed. */
static double kept_bytes(const struct wtl_job *job, const struct wtl_lowered *item)
{
    /* A tiled MLP keeps its input, and works on too few tokens at a time to count. */
    if (job->tiled_mlp && in_dense_mlp(item) && item->role != WTL_ROLE_MLP_UP)
        return 0;
    return item->saved_bytes;
}

static double attention_input_bytes(const struct wtl_job *job, const struct wtl_lowered *item)
{
    const struct wtl_attention *shape = &item->op.attention;
    const double width = shape->heads * shape->qk_dim +
                         shape->kv_heads * (shape->qk_dim + wtl_or(shape->v_dim, shape->qk_dim));

    return shape->batch * shape->q_len * width * job->bytes.weight;
}

static double output_bytes(const struct wtl_job *job, const struct wtl_lowered *item)
{
    const struct wtl_op *op = &item->op;
    const double element_bytes = job->bytes.weight;

    if (is_attention(item))
        return op->attention.batch * op->attention.q_len * op->attention.heads *
               wtl_or(op->attention.v_dim, op->attention.qk_dim) * element_bytes;
    if (op->kind == WTL_OP_GEMM)
        return item->count * wtl_or(op->gemm.batch, 1) * op->gemm.m * op->gemm.n * element_bytes;
    return 0;
}

/* The activation's output, inside the expert operator. */
static double expert_activation_bytes(const struct wtl_job *job, const struct wtl_moe *moe)
{
    return wtl_expert_rows(moe) * moe->intermediate / moe->tp * job->bytes.weight;
}

/* A recomputed module keeps its own input and drops its output, which the next would keep: every
 * product's but those that end attention and a dense MLP, and latent attention's queries, keys and
 * values. */
static double saved_by_modules(const struct wtl_job *job, const struct wtl_block_ops *ops)
{
    double bytes = 0;

    for (int i = 0; i < ops->list.count; i++) {
        const struct wtl_lowered *item = &ops->list.items[i];
        const double kept = kept_bytes(job, item);

        if (is_recomputed_expert(job, item))
            continue;
        if (item->op.kind == WTL_OP_MOE)
            bytes += wtl_max(kept - expert_activation_bytes(job, &item->op.moe), 0);
        else if (item->op.kind == WTL_OP_MLA_PREFILL)
            bytes += wtl_max(kept - attention_input_bytes(job, item), 0);
        else if (item->op.kind != WTL_OP_GEMM || item->role == WTL_ROLE_MIXER_OUT ||
                 item->role == WTL_ROLE_MLP_DOWN)
            bytes += kept;
    }
    return bytes;
}

static double saved_selectively(const struct wtl_job *job, const struct wtl_block_ops *ops)
{
    const bool by_operator = job->selective == WTL_SELECTIVE_OPERATORS;
    double bytes = by_operator ? wtl_job_stream_bytes(job) : 0;

    if (job->selective == WTL_SELECTIVE_MODULES || job->selective == WTL_SELECTIVE_EXPERTS)
        return saved_by_modules(job, ops);
    for (int i = 0; i < ops->list.count; i++) {
        const struct wtl_lowered *item = &ops->list.items[i];

        if (by_operator)
            bytes += wtl_max(1 - ops->recomputed[i], 0) * output_bytes(job, item);
        else if (is_attention(item))
            bytes += wtl_min(kept_bytes(job, item), attention_input_bytes(job, item));
        else
            bytes += kept_bytes(job, item);
    }
    return bytes;
}

static void measure_activations(const struct wtl_job *job, const struct wtl_block_ops *ops,
                                struct wtl_block_size *size)
{
    const double share = full_share(job, ops->block), input_bytes = wtl_job_stream_bytes(job);
    double all_bytes = 0, largest_bytes = 0;

    for (int i = 0; i < ops->list.count; i++) {
        const double bytes = kept_bytes(job, &ops->list.items[i]);

        all_bytes += bytes;
        largest_bytes = wtl_max(largest_bytes, bytes);
        size->widest_bytes = wtl_max(size->widest_bytes, output_bytes(job, &ops->list.items[i]));
    }
    all_bytes *= job->framework->memory.activations;

    const double rest_bytes =
        is_selective(job, ops->block)
            ? wtl_min(saved_selectively(job, ops) * job->framework->memory.activations, all_bytes)
            : all_bytes;

    size->saved_bytes = wtl_mix(rest_bytes, input_bytes, share);
    /* What was dropped comes back, and one operator at a time has its inputs' gradients too. */
    size->working_bytes =
        wtl_max(all_bytes - (share > 0 ? input_bytes : rest_bytes), 0) + largest_bytes;
    /* A product's gathered input, its gradient before the scatter, and the output's gradient. */
    if (job->how.sharding.sequence_parallel)
        size->working_bytes += GATHERED_TENSORS * job->layout.tp * wtl_job_stream_bytes(job);
}

static void add_parameters(const struct wtl_job *job, const struct wtl_lowered *item,
                           struct wtl_block_size *size)
{
    const int fold = item->part == WTL_PART_EXPERTS ? WTL_FOLD_EXPERTS : WTL_FOLD_DENSE;
    const double frozen = fold == WTL_FOLD_EXPERTS ? job->how.recipe.frozen_experts : 0;

    if (job->adapters) {
        size->trained[fold] += wtl_adapter_parameters(&job->how, item);
        size->frozen_bytes[fold] +=
            wtl_max(item->weight_bytes, item->parameters * job->frozen_bits / 8);
    } else {
        size->trained[fold] += (1 - frozen) * item->parameters;
        size->frozen_bytes[fold] += frozen * item->parameters * job->bytes.weight;
    }
}

void wtl_block_measure(const struct wtl_job *job, const struct wtl_block_ops *ops,
                       struct wtl_block_size *size)
{
    const bool shares_table = job->arch->tied_embeddings && job->layout.pp == 1;

    *size = (struct wtl_block_size){0};
    for (int i = 0; i < ops->list.count; i++) {
        const struct wtl_lowered *item = &ops->list.items[i];
        const bool yields_logits = ops->block == WTL_BLOCK_HEAD && i == ops->list.count - 1 &&
                                   item->op.kind == WTL_OP_GEMM;
        const double flops = item->count * wtl_op_flops(&item->op);

        size->flops += flops;
        size->attention_flops += is_attention(item) ? flops : 0;
        size->recomputed_flops += ops->recomputed[i] * flops;
        if (yields_logits)
            size->logits = item->op.gemm.m * item->op.gemm.n;
        if (yields_logits && shares_table)
            continue;
        add_parameters(job, item, size);
    }
    measure_activations(job, ops, size);
}
