/* The routed experts as training runs them: not one fused kernel, but two grouped products with an
 * activation between them, and passes over memory that put the tokens in order.
 *
 * With R = tokens top_k / ep rows and E experts on a GPU, each product is E products of R / E rows.
 */
#include "base/approx.h"
#include "workloads/arch/lower/training/passes.h"

/* No grouped GEMM adds a bias that is weighted by each token's routing score. PyTorch does it in
 * fp32, with a product, a sum, a concatenation and a cast: so many moves of a 16-bit element. */
#define BIAS_MOVES 14.0
#define BIAS_BACKWARD_MOVES 20.0

/* How often each token's copy for an expert is read or written on its way there and back. Making
 * the copies and summing them takes two moves, which the lowering lists unless they are fused.
 * Unfused, each copy is also masked, weighted and put back in order: six more (Transformers,
 * integrations/moe.py).
 * After an all-to-all they lie by sender, and are sorted by expert and back: four more. DeepEP
 * copies from a buffer of whole tokens, and HybridEP writes straight into place. */
static double permutation_moves(const struct wtl_lowering *how, const struct wtl_moe *moe)
{
    const double copies = how->fusion.routing ? 2 : 6;

    if (moe->ep * moe->tp <= 1 || how->sharding.dispatch == WTL_DISPATCH_GATHER)
        return copies;
    if (how->sharding.dispatch == WTL_DISPATCH_ALL_TO_ALL)
        return copies + (moe->experts > moe->ep ? 4 : 0);
    return how->sharding.dispatch == WTL_DISPATCH_DEEPEP ? copies + 2 : 0;
}

static void add_stream(const struct wtl_lowering *how, double elements, double launches,
                       enum wtl_pass pass, enum wtl_role role, struct wtl_pass_list *passes)
{
    const struct wtl_op stream = wtl_stream_op(
        how, (struct wtl_stream){.bytes = elements * wtl_dtype_bytes(how->precision.base),
                                 .launches = launches});

    if (elements > 0)
        wtl_add_pass(passes, &stream, pass, role, 1);
}

/* A framework that fuses its routing also compiles its experts' activation, whatever its dense
 * layers do (NeMo Automodel 0.7.0, moe/experts.py). */
static void add_moves(const struct wtl_lowering *how, const struct wtl_moe *moe, enum wtl_pass pass,
                      struct wtl_pass_list *passes)
{
    const double inner = moe->intermediate / moe->tp, ups = moe->ungated ? 1 : 2;
    const double fused_moves = pass == WTL_FORWARD ? ups + 1 : 2 * ups + 1;
    const double activation_moves =
        fused_moves * (how->fusion.activation || how->fusion.routing ? 1 : 2);
    const double rows = wtl_expert_rows(moe), moves = permutation_moves(how, moe);
    const bool biased = how->arch->common.mlp_bias;
    const double bias_moves = !biased ? 0 : pass == WTL_FORWARD ? BIAS_MOVES : BIAS_BACKWARD_MOVES;

    add_stream(how, rows * (inner * activation_moves + moe->hidden * bias_moves), 1, pass,
               WTL_ROLE_ACTIVATION, passes);
    add_stream(how, rows * moe->hidden * moves, moves / 2, pass, WTL_ROLE_EXPERTS, passes);
}

static void add_products(const struct wtl_op *op, enum wtl_pass pass, double share,
                         struct wtl_pass_list *passes)
{
    const struct wtl_moe *moe = &op->moe;
    const double rows = wtl_expert_rows(moe), inner = moe->intermediate / moe->tp;
    const double experts = wtl_clamp(rows, 1, wtl_ceil(moe->experts / moe->ep));
    struct wtl_op product = {.kind = WTL_OP_GEMM,
                             .backend = op->backend,
                             .precision = op->precision,
                             .gemm = {.m = rows / experts,
                                      .n = (moe->ungated ? 1 : 2) * inner,
                                      .k = moe->hidden,
                                      .batch = experts,
                                      .pass = pass,
                                      .input_quantized = true}};

    wtl_add_pass(passes, &product, pass, WTL_ROLE_EXPERTS, share);
    product.gemm.n = moe->hidden;
    product.gemm.k = inner;
    wtl_add_pass(passes, &product, pass, WTL_ROLE_EXPERTS, share);
}

void wtl_add_expert_passes(const struct wtl_lowering *how, const struct wtl_op *op, bool trained,
                           struct wtl_pass_list *passes)
{
    add_products(op, WTL_FORWARD, 1, passes);
    wtl_repeat_pass(passes, 0, 1);
    wtl_repeat_pass(passes, 1, 1);
    if (trained)
        add_products(op, WTL_BACKWARD_WEIGHT, 1 - how->recipe.frozen_experts, passes);
    add_moves(how, &op->moe, WTL_FORWARD, passes);
    add_moves(how, &op->moe, WTL_BACKWARD_INPUT, passes);
}
