/* Remembers the work that depends only on a replica and a number of tokens, which is nine tenths of
 * a query's operators. A sweep or a search meets the same numbers again and again. An answer has
 * the same bits whether or not it was remembered. */
#ifndef WTL_WORKLOADS_SERVE_REPLICA_MEMO_H
#define WTL_WORKLOADS_SERVE_REPLICA_MEMO_H

#include "workloads/query/context.h"
#include "workloads/serve/replica/replica.h"

/* One replica's view of its context's table. */
struct wtl_memo {
    struct wtl_memo_table *table; /* NULL: nothing is remembered */
    uint64_t tag;                 /* of everything in the replica that work depends on */
    bool by_total;                /* its layers treat all tokens alike, whatever their sequence */
    bool by_phase;                /* ... apart from a few operators, which are remembered singly */
};

/* For use only while the context answers this query, and only on its thread. */
enum wtl_status wtl_memo_open(struct wtl_memo *memo, struct wtl_context *context,
                              const struct wtl_replica *replica, struct wtl_error *err);

/* As wtl_replica_add_tokens() and wtl_replica_add_head(). */
void wtl_memo_add_tokens(const struct wtl_memo *memo, const struct wtl_replica *replica,
                         const struct wtl_batch *batch, struct wtl_work *work);
void wtl_memo_add_head(const struct wtl_memo *memo, const struct wtl_replica *replica,
                       double sampled_tokens, struct wtl_work *work);

/* The first, for a step that its total does not describe. `replica` may be a copy with another
 * peer_load. */
void wtl_memo_add_uneven_tokens(const struct wtl_memo *memo, const struct wtl_replica *replica,
                                const struct wtl_batch *batch, struct wtl_work *work);

#endif
