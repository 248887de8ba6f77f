/* What a block's forward pass, recomputation and two backward passes cost. In each direction,
 *
 *     gpu  = sum of the kernels + the exposed part of the transfers
 *     host = launches x time a launch + the dispatcher's and the collectives' own time
 *     time = max(gpu, host), smoothed, + the waits in which the host reads from the GPU
 *
 * A graph of the whole step leaves the host only the experts whose token counts it must read. */
#include "base/approx.h"
#include "workloads/train/block/kernels.h"
#include "workloads/train/block/transfer.h"

struct tally {
    const struct wtl_job *job;
    struct wtl_kernel_memo *kernels;
    struct wtl_block_cost *cost;
    struct wtl_cost *rows;
    double times;
    struct wtl_cover covers[2];
    double host_s[2];
    bool graphed; /* the host launches the whole block at once */
};

static void add(struct tally *tally, int pass, int row, const struct wtl_cost *part, double count)
{
    wtl_cost_add(&tally->cost->pass[pass], part, count);
    if (tally->rows)
        wtl_cost_add(&tally->rows[row], part, count * tally->times);
}

/* Time in which the GPU waits for the host: once forwards, and `backward` times backwards. */
static void add_idle(struct tally *tally, double host_s, double backward)
{
    const double wait_s = host_s / tally->job->device->cluster.host_speed;

    tally->cost->host_wait_s[WTL_FORWARD] += wait_s;
    tally->cost->host_wait_s[WTL_BACKWARD_INPUT] += backward * wait_s;
}

/* The host runs the dispatcher's many small steps, and launches each of a GPU's experts by itself.
 * It must first learn how many tokens each has, unless their number is fixed. HybridEP keeps all
 * that on the GPU. */
static void note_experts(struct tally *tally, const struct wtl_moe *moe, double repeats)
{
    const struct wtl_job *job = tally->job;
    const struct wtl_framework *framework = job->framework;
    const bool on_host = job->dispatcher != WTL_DISPATCHER_HYBRIDEP;
    const double experts_s = framework->host.expert_s * moe->experts / moe->ep;
    const double dispatch_s = on_host ? framework->host.dispatch_s : 0;

    tally->graphed = job->drop_tokens ? job->graphed || framework->graphs_fixed_experts
                                      : job->graphed && !on_host;
    tally->host_s[0] += experts_s + dispatch_s;
    tally->host_s[1] += (2 + repeats) * experts_s + (1 + repeats) * dispatch_s;
    if (on_host && !job->drop_tokens)
        add_idle(tally, framework->host.routing_s, repeats);
}

static void note_cover(struct tally *tally, const struct wtl_lowered *item,
                       const struct wtl_cost *costs, double repeats)
{
    const double forward_s = item->count * costs[WTL_FORWARD].time_s;
    const double backward_s =
        item->count * (costs[WTL_BACKWARD_INPUT].time_s + costs[WTL_BACKWARD_WEIGHT].time_s) +
        repeats * forward_s;

    if (item->op.kind == WTL_OP_GEMM) {
        tally->covers[0].gemm_s += forward_s;
        tally->covers[1].gemm_s += backward_s;
    } else if (item->role == WTL_ROLE_ATTENTION) {
        tally->covers[0].attention_s += forward_s;
        tally->covers[1].attention_s += backward_s;
    }
}

static void add_operator(struct tally *tally, const struct wtl_lowered *item, double repeats)
{
    const struct wtl_job *job = tally->job;
    const struct wtl_cost *costs = wtl_kernel_passes(job, item, tally->kernels);

    for (int pass = 0; pass < WTL_PASS_COUNT; pass++)
        if (costs[pass].time_s > 0)
            add(tally, pass, (int)item->role, &costs[pass], item->count);
    if (repeats > 0)
        add(tally, WTL_BACKWARD_INPUT, WTL_ROLE_RECOMPUTATION, &costs[WTL_FORWARD],
            item->count * repeats);
    note_cover(tally, item, costs, repeats);
    if (item->op.kind == WTL_OP_MOE)
        note_experts(tally, &item->op.moe, repeats);
    if (item->role == WTL_ROLE_ATTENTION && job->how.sharding.cp_method == WTL_CP_RING &&
        !job->graphed)
        add_idle(tally, (job->layout.cp - 1) * job->framework->host.ring_s, 1 + repeats);
}

/* Each micro-batch's gradient is read and added to the running sum, unless it is the only one and
 * can simply become that sum. */
static double accumulated_parameters(const struct wtl_job *job, const struct wtl_block_size *size)
{
    const double count = job->layout.micro_batches;
    const double share = job->framework->memory.persistent_gradients ? 1 : (count - 1) / count;
    const bool sharded = job->zero >= 2 && job->layout.pp == 1;
    double parameters = 0;

    for (int fold = 0; fold < WTL_FOLD_COUNT; fold++)
        parameters += size->trained[fold] / (sharded ? job->layout.shard[fold].ranks : 1);
    return share * parameters;
}

/* A profile's factor scales the bytes, as kernels that are not fused move more of them. */
static double traffic_factor(const struct wtl_job *job, enum wtl_role role)
{
    const struct wtl_framework *framework = job->framework;

    switch (role) {
    case WTL_ROLE_LOSS:
        return job->fused_kernels ? wtl_min(framework->time.loss, 1) : framework->time.loss;
    case WTL_ROLE_CASTS:
        return framework->time.casts;
    case WTL_ROLE_ADAPTERS:
        return framework->time.rows;
    case WTL_ROLE_ACCUMULATION:
        return framework->time.accumulation;
    default:
        return 1;
    }
}

/* A framework's own modules wrap each kernel in Python. A cast is started by the module that needs
 * it, and an adapter is a plain PyTorch layer. */
static double launch_s(const struct wtl_job *job, enum wtl_role role)
{
    const struct wtl_framework *framework = job->framework;

    if (job->graphed)
        return 0;
    if (role == WTL_ROLE_CASTS)
        return wtl_or(framework->host.cast_s, framework->host.kernel_s);
    return role == WTL_ROLE_ADAPTERS ? wtl_or(framework->host.adapter_s, framework->host.kernel_s)
                                     : framework->host.kernel_s;
}

static void add_extras(struct tally *tally, const struct wtl_block_ops *ops,
                       const struct wtl_block_size *size)
{
    const struct wtl_job *job = tally->job;
    struct wtl_pass_list extras;

    wtl_lower_extras(&job->how, &ops->list, ops->recomputed, size->logits, &extras);
    wtl_lower_accumulation(&job->how, accumulated_parameters(job, size), job->bytes.gradient,
                           &extras);
    for (int i = 0; i < extras.count; i++) {
        struct wtl_pass_op *extra = &extras.items[i];
        struct wtl_cost cost;

        extra->op.stream.bytes *= traffic_factor(job, extra->role);
        if (extra->role == WTL_ROLE_ATTENTION)
            extra->op.stream.flops *= job->framework->time.dropout;
        wtl_op_cost(job->device, &extra->op, &cost);
        add(tally, (int)extra->pass, (int)extra->role, &cost, extra->count);
        tally->host_s[extra->pass != WTL_FORWARD] +=
            launch_s(job, extra->role) * cost.launches * extra->count;
    }
}

static void add_transfers(struct tally *tally, const struct wtl_block_ops *ops)
{
    const struct wtl_layout *layout = &tally->job->layout;
    const struct wtl_cost *pass = tally->cost->pass;
    const double each_s = tally->job->graphed ? 0 : tally->job->framework->host.collective_s;
    struct wtl_cost transfers[2][WTL_LINK_ROLES];

    if (layout->tp == 1 && layout->cp == 1 && layout->ep == 1 && layout->etp == 1)
        return;
    tally->covers[0].all_s = pass[WTL_FORWARD].time_s;
    tally->covers[1].all_s = pass[WTL_BACKWARD_INPUT].time_s + pass[WTL_BACKWARD_WEIGHT].time_s;
    wtl_block_transfers(tally->job, ops, tally->covers, transfers);
    for (int direction = 0; direction < 2; direction++) {
        for (int role = 0; role < WTL_LINK_ROLES; role++) {
            const struct wtl_cost *transfer = &transfers[direction][role];

            if (transfer->launches <= 0)
                continue;
            add(tally, direction, WTL_ROLE_TP_COMM + role, transfer, 1);
            tally->host_s[direction] += transfer->launches * each_s;
        }
    }
}

/* The 8-norm: 9% above the larger where the two are equal. */
static double soft_max(double a, double b)
{
    return sqrt(wtl_norm4(a * a, b * b));
}

/* The host runs ahead of the GPU, which waits only for what the host takes longer. Neither keeps
 * an even pace within a layer, so the wait sets in gradually. Tensor-parallel ranks meet at every
 * collective, and so wait for the slowest of their hosts. */
static void add_host_waits(struct tally *tally)
{
    const struct wtl_job *job = tally->job;
    const struct wtl_cost *pass = tally->cost->pass;
    const double gpu_s[] = {pass[WTL_FORWARD].time_s,
                            pass[WTL_BACKWARD_INPUT].time_s + pass[WTL_BACKWARD_WEIGHT].time_s};
    const double peers = wtl_min(job->layout.tp, WTL_SERVER_GPUS) - 1;
    const double pace =
        (1 + job->framework->host.lockstep * peers) / job->device->cluster.host_speed;
    double lag_s[2];

    for (int direction = 0; direction < 2; direction++) {
        const double host_s = tally->host_s[direction] * pace;

        lag_s[direction] = wtl_max(soft_max(gpu_s[direction], host_s) - gpu_s[direction], 0);
        tally->cost->host_wait_s[direction] += lag_s[direction];
    }
    tally->cost->backward_lag_s = lag_s[1];
}

void wtl_block_cost(const struct wtl_job *job, const struct wtl_block_ops *ops,
                    const struct wtl_block_size *size, struct wtl_kernel_memo *kernels,
                    struct wtl_block_cost *cost, struct wtl_cost *rows, double times)
{
    const double kernel_s = job->graphed ? 0 : job->framework->host.kernel_s;
    struct tally tally = {.job = job,
                          .kernels = kernels,
                          .cost = cost,
                          .rows = rows,
                          .times = times,
                          .graphed = job->graphed};

    *cost = (struct wtl_block_cost){0};

    for (int i = 0; i < ops->list.count; i++) {
        const struct wtl_lowered *item = &ops->list.items[i];

        if (!wtl_role_is_collective((int)item->role) && item->count > 0)
            add_operator(&tally, item, ops->recomputed[i]);
    }
    tally.host_s[0] += kernel_s * cost->pass[WTL_FORWARD].launches;
    tally.host_s[1] += kernel_s * (cost->pass[WTL_BACKWARD_INPUT].launches +
                                   cost->pass[WTL_BACKWARD_WEIGHT].launches);
    add_extras(&tally, ops, size);
    add_transfers(&tally, ops);
    if (!tally.graphed)
        add_host_waits(&tally);
}
