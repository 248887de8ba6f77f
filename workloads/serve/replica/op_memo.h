/* Remembers single operators' costs, for steps whose work as a whole is seldom met twice: most of
 * their operators still depend on one count of tokens, or recur in another kind of layer. */
#ifndef WTL_WORKLOADS_SERVE_REPLICA_OP_MEMO_H
#define WTL_WORKLOADS_SERVE_REPLICA_OP_MEMO_H

#include <stdint.h>

#include "workloads/serve/replica/replica.h"

enum { WTL_OP_SLOTS = 4096 };

struct wtl_op_entry {
    uint64_t key; /* 0 if empty */
    enum wtl_kernel kernel;
    struct wtl_cost cost;
};

struct wtl_op_memo {
    struct wtl_op_entry *entries;
    size_t count; /* a power of two */
    uint64_t tag; /* of the replica */
};

/* Of that many bytes, a multiple of eight, after those that gave `hash`. Two different inputs share
 * a hash once in 2^63. Padding that differs could only cost a miss. Never 0. */
uint64_t wtl_hash_words(uint64_t hash, const void *bytes, size_t size);

/* As wtl_engine_op_cost(), but of the operator's choices it sets only the kernel. */
void wtl_op_memo_cost(const struct wtl_op_memo *memo, const struct wtl_replica *replica,
                      struct wtl_op *op, int row, bool decode, struct wtl_cost *cost);

#endif
