/* A transfer of time t, beside work of time c that it does not depend on, leaves exposed
 *
 *     t - share x min(t, c)
 *
 * where the share is the profile's, for that kind of parallelism. */
#include "workloads/train/block/transfer.h"

#include "base/approx.h"

#include <string.h>

enum { FORWARD, BACKWARD, REMEMBERED = 8 };

/* As a benchmark would run it, times `factor`. */
static void cost_collective(const struct wtl_job *job, enum wtl_op_kind kind, struct wtl_team team,
                            double bytes, double factor, struct wtl_cost *cost)
{
    const enum wtl_dtype dtype = job->how.precision.base;
    const struct wtl_op op = {.kind = kind,
                              .backend = WTL_BACKEND_NCCL,
                              .precision = {dtype, dtype, 0},
                              .collective = {team.ranks, team.nodes, bytes}};

    wtl_op_cost(job->device, &op, cost);
    wtl_cost_stretch(cost, factor);
}

void wtl_transfer_add(const struct wtl_job *job, enum wtl_op_kind kind, struct wtl_team team,
                      double bytes, double times, struct wtl_cost *sum)
{
    const struct wtl_framework *framework = job->framework;
    const bool pooled =
        team.ranks > team.nodes && kind != WTL_OP_ALL_TO_ALL && kind != WTL_OP_SEND_RECV;
    struct wtl_cost cost;

    if (team.ranks <= 1 || bytes <= 0)
        return;
    cost_collective(job, kind, team, bytes,
                    team.nodes > 1 ? framework->time.network : framework->time.links, &cost);
    /* Cards that one collective pools may not add up. That costs bandwidth, and no latency. */
    if (pooled && team.nodes > 1)
        wtl_cost_stretch(&cost,
                         1 + (framework->time.shared_cards - 1) * cost.floor_s / cost.time_s);
    wtl_cost_add(sum, &cost, times);
}

/* What is not hidden even behind long work stands for the SMs and the memory bandwidth that the
 * transfer takes from it. */
double wtl_transfer_exposed_s(double transfer_s, double cover_s, double share)
{
    return transfer_s - share * wtl_min(transfer_s, cover_s);
}

void wtl_transfer_hide(struct wtl_cost *transfer, double cover_s, double share)
{
    if (transfer->time_s <= 0)
        return;
    transfer->floor_s = 0;
    wtl_cost_stretch(transfer,
                     wtl_transfer_exposed_s(transfer->time_s, cover_s, share) / transfer->time_s);
}

/* A layer repeats its few collectives, and its backward pass mirrors them. */
struct memo {
    const struct wtl_job *job;
    int count;
    struct entry {
        enum wtl_op_kind kind;
        struct wtl_collective group;
        struct wtl_cost cost;
    } entries[REMEMBERED];
};

static const struct wtl_cost *recall(struct memo *memo, const struct wtl_op *op)
{
    const bool exchange = wtl_op_family(op->kind) == WTL_FAMILY_DISPATCH;
    const struct wtl_collective group = exchange ? (struct wtl_collective){0} : op->collective;

    /* A layer has one dispatch and one combine, of the same sizes. */
    for (int i = 0; i < memo->count; i++) {
        const struct entry *entry = &memo->entries[i];

        if (entry->kind == op->kind && entry->group.bytes == group.bytes &&
            entry->group.ranks == group.ranks && entry->group.nodes == group.nodes)
            return &entry->cost;
    }
    if (memo->count < REMEMBERED)
        memo->count++;

    const struct wtl_job *job = memo->job;
    struct entry *entry = &memo->entries[memo->count - 1];

    *entry = (struct entry){.kind = op->kind, .group = group};
    if (exchange) {
        wtl_op_cost(job->device, op, &entry->cost);
        wtl_cost_stretch(&entry->cost, job->framework->time.deepep);
    } else {
        wtl_transfer_add(job, op->kind, (struct wtl_team){group.ranks, group.nodes}, group.bytes, 1,
                         &entry->cost);
    }
    return &entry->cost;
}

static void hide_all(const struct wtl_job *job, int direction, const struct wtl_cover *cover,
                     struct wtl_cost *transfers)
{
    const struct wtl_framework *framework = job->framework;
    const bool ring = job->how.sharding.cp_method == WTL_CP_RING;
    const double tp_share = direction == BACKWARD ? framework->overlap.tp_backward : 0;
    struct wtl_cost *experts = &transfers[WTL_ROLE_EP_COMM - WTL_ROLE_TP_COMM];

    wtl_transfer_hide(&transfers[0], cover->gemm_s,
                      job->async_tp ? wtl_max(framework->overlap.async_tp, tp_share) : tp_share);
    wtl_transfer_hide(&transfers[WTL_ROLE_CP_COMM - WTL_ROLE_TP_COMM], cover->attention_s,
                      ring ? wtl_transfer_overlap(job, framework->overlap.cp) : 0);
    if (job->dispatcher < WTL_DISPATCHER_DEEPEP)
        wtl_cost_stretch(experts, framework->time.dispatch);
    /* One micro-batch's dispatch can run beside another's pass, where the schedule has one ready.
     */
    wtl_transfer_hide(experts, cover->all_s,
                      job->layout.vpp > 1 ? wtl_transfer_overlap(job, framework->overlap.ep) : 0);
}

void wtl_block_transfers(const struct wtl_job *job, const struct wtl_block_ops *ops,
                         const struct wtl_cover covers[2],
                         struct wtl_cost transfers[2][WTL_LINK_ROLES])
{
    struct memo memo;

    memo.job = job;
    memo.count = 0;
    memset(transfers, 0, 2 * sizeof *transfers);
    for (int i = 0; i < ops->list.count; i++) {
        const struct wtl_lowered *item = &ops->list.items[i];
        const int role = (int)item->role - WTL_ROLE_TP_COMM;
        struct wtl_pass_list passes;

        if (!wtl_role_is_collective((int)item->role))
            continue;
        wtl_lower_passes(&job->how, item, &passes);
        for (int j = 0; j < passes.count; j++) {
            const struct wtl_pass_op *part = &passes.items[j];
            const struct wtl_cost *cost = recall(&memo, &part->op);

            wtl_cost_add(&transfers[part->pass][role], cost, item->count * part->count);
            if (part->pass == WTL_FORWARD)
                wtl_cost_add(&transfers[BACKWARD][role], cost, item->count * ops->recomputed[i]);
        }
    }
    if (memo.count == 0)
        return;
    hide_all(job, FORWARD, &covers[FORWARD], transfers[FORWARD]);
    hide_all(job, BACKWARD, &covers[BACKWARD], transfers[BACKWARD]);
}
