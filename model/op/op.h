/* The operator: one kernel, or one collective, on one GPU.
 *
 * Everything that wattline predicts is lowered to these. Sizes are doubles, because a schedule
 * asks about means (a context of 1,151.5 tokens). Zero is the usual choice of every optional
 * member, so designated initialisers need name only the sizes. An operator with no work (a size
 * of zero) costs nothing. */
#ifndef WTL_MODEL_OP_OP_H
#define WTL_MODEL_OP_OP_H

#include <stdbool.h>

#include "base/error.h"
#include "hw/dtype.h"
#include "model/op/backend.h"
#include "model/op/kernel.h"

enum wtl_op_kind {
#define OPERATOR(id, ...) WTL_OP_##id,
#include "model/op/operators.def"
    WTL_OP_KIND_COUNT
};

enum wtl_family {
#define FAMILY(id, ...) WTL_FAMILY_##id,
#include "model/op/operators.def"
    WTL_FAMILY_COUNT
};

/* Which product of a linear layer y = x w. The sizes always describe the forward one. */
enum wtl_pass {
    WTL_FORWARD,
    WTL_BACKWARD_INPUT, /* dx = dy w' */
    WTL_BACKWARD_WEIGHT /* dw = x' dy */
};

/* batch products of m x k activations with k x n weights. */
struct wtl_gemm {
    double m, n, k;
    double batch; /* 0 means 1 */
    enum wtl_pass pass;
    bool input_quantized; /* false: 8- and 4-bit activations are first quantised from 16 bits */
};

/* The queries are the last q_len of the kv_len positions. Heads are those on this GPU. */
struct wtl_attention {
    double batch, heads, kv_heads;
    double qk_dim;
    double v_dim; /* 0 means qk_dim */
    double q_len, kv_len;
    double window;       /* most keys that one query sees (sliding window, top-k); 0 means all */
    double mask_density; /* share of the blocks left that a further mask keeps; 0 means 1 */
    double top_k;        /* of an indexer: the keys that it picks for each query */
    enum wtl_dtype kv_dtype; /* no default: set it */
    bool backward;           /* of an indexer or of sparse attention: the gradient kernel instead */
    bool causal;
    bool general; /* a mask tensor or unequal widths keep PyTorch from FlashAttention */
    bool sigmoid; /* scores need no row maximum or sum */
    bool unfused; /* the whole score matrix goes through memory, as before FlashAttention */
};

/* One GPU's share of an expert layer: sorting, both products, activation and weighted sum, without
 * the router's product or any communication. Sizes are totals, before the split. */
struct wtl_moe {
    double tokens; /* entering the whole expert-parallel group */
    double hidden, intermediate, experts, top_k;
    double tp, ep;        /* 0 means 1 */
    double popularity_cv; /* of the experts' chances to be chosen; 0 is uniform random routing */
    double skew; /* above 0: in place of that, a benchmark's power law of loads has this exponent */
    bool placed; /* a load balancer has spread the popular experts over the ranks */
    enum wtl_pass pass;
    bool balanced;   /* every expert gets exactly its share, as under forced balancing */
    bool ungated;    /* two matrices an expert, not three */
    bool dispatched; /* the rank is sent only its own rows, and not every token with a map */
};

/* A recurrent mixer's convolution, or its scan over a state of value_dim x key_dim for each head.
 */
struct wtl_scan {
    double batch, q_len;
    double heads, key_heads, key_dim, value_dim;
    double channels, taps; /* of the convolution */
    double chunk;          /* tokens that go together; 0: one by one */
    double state_bytes;    /* of an element that is kept between calls; 0: none is */
    bool keeps_steps;      /* the state after every token is kept, to go back to */
    bool backward;         /* the gradient kernels instead */
};

/* A whole mixer that is called by itself. The operator is what that adds to its parts. */
struct wtl_module {
    double tokens, hidden, query_width;
    bool prompt;
};

struct wtl_rows {
    double tokens;
    double hidden; /* output width */
    bool residual; /* a norm that also adds to the residual stream, and writes it back */
    bool backward; /* the gradient kernel instead */
};

/* Any other kernel, by its totals: RoPE, embedding, loss, optimizer, a recurrent state. */
struct wtl_stream {
    double bytes;        /* read and written */
    double flops;        /* on the vector units */
    double tensor_flops; /* in small matrix products, as in a chunked scan */
    double launches;     /* kernels that share this work; 0 means 1 */
    bool only_reads;     /* so the memory's bus never turns round */
};

struct wtl_collective {
    double ranks;
    double nodes; /* NVLink domains that the ranks span, evenly; 0 means as few as hold them */
    double bytes; /* the whole buffer, as nccl-tests counts it */
};

enum wtl_exchange_kernel {
    WTL_EXCHANGE_DEEPEP, /* its throughput mode */
    WTL_EXCHANGE_DEEPEP_LOW_LATENCY,
    WTL_EXCHANGE_ONE_SIDED, /* over NVLink, straight into the peer's buffer */
    WTL_EXCHANGE_TWO_SIDED, /* over NVLink, through a queue that the peer empties */
    WTL_EXCHANGE_KERNELS
};

/* A dispatch of each rank's tokens to their experts' ranks, or the combine that brings the outputs
 * back and sums them. The payload's format is the operator's precision.activation. */
struct wtl_exchange {
    double tokens; /* of one rank */
    double hidden, top_k, experts;
    double ranks, nodes; /* as in a collective */
    double reach;        /* share of the experts that a token may choose among; 0 means 1 */
    enum wtl_exchange_kernel kernel;
    bool spread; /* a token's choices lie on as many ranks as can be; else they are random */
};

/* The values that a kernel works on, which decide how many of its wires switch. */
enum wtl_operands {
    WTL_OPERANDS_NORMAL, /* random, from a normal distribution, as a model's are */
    WTL_OPERANDS_NARROW, /* random, with one sign and one exponent */
    WTL_OPERANDS_HALF_ZERO,
    WTL_OPERANDS_SPARSE, /* nine in ten are zero */
    WTL_OPERANDS_ZERO,
    WTL_OPERANDS_COUNT
};

struct wtl_op {
    enum wtl_op_kind kind;
    enum wtl_backend backend;
    struct wtl_precision precision; /* no default. Without weights, only .activation counts */
    enum wtl_operands operands;
    enum wtl_kernel kernel;
    struct wtl_caller caller;
    struct wtl_build build; /* set by wtl_op_choose() */
    bool warm_l2;           /* operands may still be in L2, as in a looped benchmark */
    bool alone;             /* called by itself, not within a model's forward pass */
    bool looped;            /* and over and over, until power settles */
    union {                 /* the member that has the name of the family; for a stream, its own */
        struct wtl_gemm gemm;
        struct wtl_attention attention;
        struct wtl_moe moe;
        struct wtl_rows rows;
        struct wtl_stream stream;
        struct wtl_collective collective;
        struct wtl_exchange exchange;
        struct wtl_scan scan;
        struct wtl_module module;
    };
};

/* The value of the `op` key for each kind, then NULL. */
extern const char *const wtl_op_names[WTL_OP_KIND_COUNT + 1];
extern const char *const wtl_operands_names[WTL_OPERANDS_COUNT + 1];
extern const char *const wtl_exchange_kernel_names[WTL_EXCHANGE_KERNELS];
extern const char *const wtl_family_names[WTL_FAMILY_COUNT + 1];

static inline enum wtl_family wtl_op_family(enum wtl_op_kind kind)
{
    static const enum wtl_family families[WTL_OP_KIND_COUNT] = {
#define OPERATOR(id, name, aliases, family, model) WTL_FAMILY_##family,
#include "model/op/operators.def"
    };

    return families[kind];
}

/* Sets of kernels have a bit for each named one, and above those for each that exchanges tokens. */
static inline uint64_t wtl_kernel_set_of(const struct wtl_op *op)
{
    if (wtl_op_family(op->kind) == WTL_FAMILY_DISPATCH)
        return UINT64_C(1) << (WTL_KERNEL_COUNT + op->exchange.kernel);
    return op->kernel > WTL_KERNEL_TYPICAL ? UINT64_C(1) << op->kernel : 0;
}

/* Such as "cublas+marlin"; empty if all are typical ones. */
struct wtl_kernels_text {
    char text[64];
};

struct wtl_kernels_text wtl_kernels_text(uint64_t kernels);

/* Exact counts, the same on every GPU. */

/* Useful FLOPs of the matrix products: no padding, masked pairs or recomputation (so attention
 * backward is twice its forward), and for experts the mean over ranks. */
double wtl_op_flops(const struct wtl_op *op);

/* Up to 16 new tokens, against a longer context, go to a kernel for decoding. */
static inline bool wtl_attention_is_decode(const struct wtl_attention *attention)
{
    return attention->q_len <= 1 ||
           (attention->q_len <= 16 && attention->kv_len > 2 * attention->q_len);
}

/* Query-key pairs that one head of one sequence scores. */
double wtl_attention_pairs(const struct wtl_attention *attention);

/* Bytes of keys and values that an attention operator reads, each counted once. */
double wtl_attention_kv_bytes(const struct wtl_op *op);

#endif
