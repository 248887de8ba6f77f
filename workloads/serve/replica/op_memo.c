#include "workloads/serve/replica/op_memo.h"

#include "base/hash.h"
#include "workloads/serve/replica/operator.h"

/* The lowering leaves the rest of the union as it was. */
static size_t bytes_in_use(const struct wtl_op *op)
{
    const size_t head = offsetof(struct wtl_op, gemm);

    if (op->kind == WTL_OP_STREAM)
        return head + sizeof op->stream;
    switch (wtl_op_family(op->kind)) {
    case WTL_FAMILY_GEMM:
        return head + sizeof op->gemm;
    case WTL_FAMILY_ROWS:
        return head + sizeof op->rows;
    case WTL_FAMILY_COLLECTIVE:
        return head + sizeof op->collective;
    default:
        return sizeof *op;
    }
}

void wtl_op_memo_cost(const struct wtl_op_memo *memo, const struct wtl_replica *replica,
                      struct wtl_op *op, int row, bool decode, struct wtl_cost *cost)
{
    const uint64_t use = (uint64_t)row << 1 | decode;
    const uint64_t key =
        wtl_hash_words(wtl_hash_words(memo->tag, &use, sizeof use), op, bytes_in_use(op));
    struct wtl_op_entry *entry = &memo->entries[(key >> 1) & (memo->count - 1)];

    if (entry->key != key) {
        wtl_engine_op_cost(replica, op, row, decode, &entry->cost);
        entry->key = key;
        entry->kernel = op->kernel;
    }
    op->kernel = entry->kernel;
    *cost = entry->cost;
}
