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

/* As wtl_engine_op_cost(), but of the operator's choices it sets only the kernel. */
void wtl_op_memo_cost(const struct wtl_op_memo *memo, const struct wtl_replica *replica,
                      struct wtl_op *op, int row, bool decode, struct wtl_cost *cost);

#endif
