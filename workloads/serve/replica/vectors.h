/* Engines such as llama.cpp decode with matrix-vector kernels of their own. */
#ifndef WTL_WORKLOADS_SERVE_REPLICA_VECTORS_H
#define WTL_WORKLOADS_SERVE_REPLICA_VECTORS_H

#include "workloads/serve/replica/replica.h"

/* Replaces `cost`, which is that of a library's tiled kernel, where the engine would run one. */
void wtl_vectors_recost(const struct wtl_replica *replica, const struct wtl_op *op,
                        struct wtl_cost *cost);

#endif
