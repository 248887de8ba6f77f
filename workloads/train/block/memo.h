/* Remembers the sizes and costs of a job's blocks. They follow from one micro-batch on one GPU, so
 * jobs that differ in their global batch, their replicas or their stages share them. An answer has
 * the same bits whether or not they were remembered. */
#ifndef WTL_WORKLOADS_TRAIN_BLOCK_MEMO_H
#define WTL_WORKLOADS_TRAIN_BLOCK_MEMO_H

#include "workloads/train/block/block.h"

struct wtl_block_memo {
    struct wtl_job job; /* with nothing but what blocks depend on: cost them from this one */
    uint64_t tag;
    struct wtl_block_table *table;
};

enum wtl_status wtl_block_memo_open(struct wtl_block_memo *memo, const struct wtl_job *job,
                                    struct wtl_error *err);

/* All of the first `blocks`, or false. */
bool wtl_block_memo_recall(const struct wtl_block_memo *memo, int blocks,
                           struct wtl_block_size *sizes, struct wtl_block_cost *costs);
void wtl_block_memo_keep(const struct wtl_block_memo *memo, int blocks,
                         const struct wtl_block_size *sizes, const struct wtl_block_cost *costs);

#endif
