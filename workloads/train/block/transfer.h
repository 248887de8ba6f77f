/* Communication in a training step, and how much of it computation hides. */
#ifndef WTL_WORKLOADS_TRAIN_BLOCK_TRANSFER_H
#define WTL_WORKLOADS_TRAIN_BLOCK_TRANSFER_H

#include "workloads/train/block/block.h"

/* Adds `times` runs of one collective, at the speed that the framework gets from the links. */
void wtl_transfer_add(const struct wtl_job *job, enum wtl_op_kind kind, struct wtl_team team,
                      double bytes, double times, struct wtl_cost *sum);

/* The time left exposed when `share` of a transfer can run beside work that takes cover_s. */
double wtl_transfer_exposed_s(double transfer_s, double cover_s, double share);

/* Cuts a transfer's time down to that. Its bytes and joules stay. */
void wtl_transfer_hide(struct wtl_cost *transfer, double cover_s, double share);

/* `share` if the query allows overlap, else 0. */
static inline double wtl_transfer_overlap(const struct wtl_job *job, double share)
{
    return job->overlap ? share : 0;
}

enum { WTL_LINK_ROLES = WTL_ROLE_ETP_COMM + 1 - WTL_ROLE_TP_COMM };

/* The work of a block's forward or backward pass that its transfers can run beside. */
struct wtl_cover {
    double gemm_s;
    double attention_s;
    double all_s;
};

/* The exposed collectives of a block, by direction (forward, backward) and role. */
void wtl_block_transfers(const struct wtl_job *job, const struct wtl_block_ops *ops,
                         const struct wtl_cover covers[2],
                         struct wtl_cost transfers[2][WTL_LINK_ROLES]);

#endif
