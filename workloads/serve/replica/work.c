/* The work of a step: the lowering's operators, as this engine runs them. */
#include "base/approx.h"
#include "model/device/device.h"
#include "model/network/dispatch.h"
#include "workloads/serve/replica/op_memo.h"
#include "workloads/serve/replica/operator.h"

enum { EXPERT_BLOCK_ROWS = 128 }; /* DeepGEMM's */
enum { CONTEXT_SLOTS = 16 };

static bool is_collective(int row)
{
    return wtl_role_is_collective(row) || row == WTL_ROW_PP_COMM;
}

static void add_cost(struct wtl_work *work, int row, const struct wtl_cost *cost, double times)
{
    wtl_cost_add(&work->cost, cost, times);
    if (is_collective(row))
        wtl_cost_add(&work->communication, cost, times);
    if (work->rows)
        wtl_cost_add(&work->rows[row], cost, times);
}

static void add_op(const struct wtl_replica *replica, struct wtl_op op, int row, double times,
                   struct wtl_work *work)
{
    struct wtl_cost cost;

    wtl_engine_op_cost(replica, &op, row, false, &cost);
    add_cost(work, row, &cost, times);
}

static struct wtl_op base_op(const struct wtl_replica *replica, enum wtl_op_kind kind)
{
    return (struct wtl_op){.kind = kind,
                           .precision = wtl_precision_of(replica->how.precision.base, -1, 0)};
}

/* A grouped product whose buffer must suit any routing has room for every token's choices, local or
 * not, and for a partial block after each local expert. Some engines multiply all of it. The rows
 * to spare all use one expert's weights, and their FLOPs are not useful ones. */
static void add_expert_padding(const struct wtl_replica *replica, const struct wtl_op *experts,
                               double times, struct wtl_work *work)
{
    const struct wtl_moe *moe = &experts->moe;
    const double ep = wtl_or(moe->ep, 1);
    struct wtl_op op = {.kind = WTL_OP_GEMM, .precision = experts->precision};
    struct wtl_cost cost;

    op.gemm = (struct wtl_gemm){
        .m = moe->tokens * moe->top_k * (1 - 1 / ep) + moe->experts / ep * (EXPERT_BLOCK_ROWS - 1),
        .n = (moe->ungated ? 2 : 3) * moe->intermediate / wtl_or(moe->tp, 1),
        .k = moe->hidden,
        .input_quantized = true,
    };
    wtl_engine_op_cost(replica, &op, WTL_ROLE_EXPERTS, true, &cost);
    cost.flops = cost.floor_s = cost.launches = 0;
    cost.core_j *= replica->device->power.padding_energy;
    add_cost(work, WTL_ROLE_EXPERTS, &cost, times * replica->engine->expert_padding);
}

static void add_item(const struct wtl_replica *replica, const struct wtl_lowered *item, bool decode,
                     double times, struct wtl_work *work)
{
    if (item->count <= 0 ||
        work->takes == (item->one_phase ? WTL_TAKES_THE_REST : WTL_TAKES_ONE_PHASE))
        return;

    struct wtl_op op = item->op;
    struct wtl_cost cost;

    if (op.kind == WTL_OP_MOE)
        op.moe.tokens = wtl_max(op.moe.tokens * replica->peer_load, wtl_min(op.moe.tokens, 1));
    else if (wtl_op_family(op.kind) == WTL_FAMILY_DISPATCH)
        op.exchange.tokens *= replica->peer_load;
    else if (item->role == WTL_ROLE_EP_COMM || item->role == WTL_ROLE_ETP_COMM)
        op.collective.bytes *= replica->peer_load;
    if (work->ops)
        wtl_op_memo_cost(work->ops, replica, &op, (int)item->role, decode, &cost);
    else
        wtl_engine_op_cost(replica, &op, (int)item->role, decode, &cost);
    times *= item->count * wtl_replica_add_offload(replica, item, times, work);
    add_cost(work, (int)item->role, &cost, times);
    if (op.kind == WTL_OP_MOE) {
        struct wtl_cost glue = {0};

        wtl_cost_add_time(&glue, WTL_BOUND_LATENCY, replica->routing_s);
        add_cost(work, WTL_ROLE_ROUTER, &glue, times);
    }
    if (op.kind == WTL_OP_MOE && op.kernel == WTL_KERNEL_DEEPGEMM && !op.moe.dispatched &&
        replica->engine->expert_padding > 0)
        add_expert_padding(replica, &op, times, work);
}

void wtl_replica_add_list(const struct wtl_replica *replica, const struct wtl_op_list *list,
                          double times, struct wtl_work *work)
{
    for (int i = 0; i < list->count; i++)
        add_item(replica, &list->items[i], true, times, work);
}

/* An exchange that travels beside the other half's work. Its energy is spent all the same. */
static double add_hidden_exchange(const struct wtl_replica *replica, const struct wtl_lowered *item,
                                  double times, struct wtl_work *work)
{
    struct wtl_work exchange = {0};
    struct wtl_exchange_overlap overlap = {0};
    struct wtl_cost *cost = &exchange.cost;

    add_item(replica, item, true, times, &exchange);
    if (wtl_op_family(item->op.kind) == WTL_FAMILY_DISPATCH)
        overlap = wtl_exchange_overlap_of(replica->device, &item->op);
    work->stream_s += cost->time_s;
    cost->floor_s *= overlap.exposed_share;
    cost->bytes *= overlap.exposed_share;
    cost->link_bytes *= overlap.exposed_share;
    wtl_cost_stretch(cost, overlap.exposed_share);
    add_cost(work, WTL_ROLE_EP_COMM, cost, 1);
    return overlap.sm_share;
}

/* Two half batches take turns, so that one computes while the other's tokens travel:
 *
 *     step = max(all the GPU's work, attention included; all the exchanges)
 *
 * The halves each read the weights, which is why this only pays at a large batch. SMs that drive
 * an exchange are kept from the products throughout. */
static void add_overlapped_layer(const struct wtl_replica *replica, int kind, struct wtl_batch half,
                                 double layers, struct wtl_work *work)
{
    struct wtl_op_list list;
    double sm_share = 0;

    for (int g = 0; g < half.count; g++)
        half.groups[g].sequences /= 2;
    wtl_lower_tokens(&replica->how, kind, &half, &list);
    for (int i = 0; i < list.count; i++)
        if (list.items[i].role == WTL_ROLE_EP_COMM)
            sm_share = add_hidden_exchange(replica, &list.items[i], 2 * layers, work);
    for (int i = 0; i < list.count; i++) {
        const double before_s = work->cost.bound_s[WTL_BOUND_COMPUTE];
        struct wtl_cost lost = {0};

        if (list.items[i].role == WTL_ROLE_EP_COMM)
            continue;
        add_item(replica, &list.items[i], true, 2 * layers, work);
        wtl_cost_add_time(&lost, WTL_BOUND_COMPUTE,
                          work->cost.bound_s[WTL_BOUND_COMPUTE] - before_s);
        add_cost(work, (int)list.items[i].role, &lost, sm_share / (1 - sm_share));
    }
}

static bool splits_in_two(const struct wtl_replica *replica, const struct wtl_batch *batch,
                          double tokens)
{
    const struct wtl_engine *engine = replica->engine;

    return replica->overlap_dispatch &&
           tokens >= (wtl_load_of(batch).has_prefill ? engine->overlap_prefill_tokens
                                                     : engine->overlap_tokens);
}

static void add_layers(const struct wtl_replica *replica, const struct wtl_batch *batch,
                       double tokens, struct wtl_work *work)
{
    const struct wtl_arch *arch = replica->how.arch;
    struct wtl_op_list list;

    for (int kind = 0; kind < arch->kind_count; kind++) {
        const int layers = replica->whole.kind_layers[kind];

        if (layers == 0)
            continue;
        if (arch->kinds[kind].mlp == WTL_MLP_EXPERTS && splits_in_two(replica, batch, tokens)) {
            add_overlapped_layer(replica, kind, *batch, layers, work);
            continue;
        }
        wtl_lower_tokens(&replica->how, kind, batch, &list);
        wtl_replica_add_list(replica, &list, layers, work);
    }
}

/* Each tp rank sends its slice of the hidden state and of the residual to the next stage. */
static void add_sends(const struct wtl_replica *replica, double tokens, struct wtl_work *work)
{
    const struct wtl_sharding *sharding = &replica->how.sharding;
    const int per_node = replica->device->cluster.gpus_per_node;
    const int boundaries = replica->pp - 1;
    const double crossings = wtl_min(boundaries, wtl_ceil((double)replica->gpus / per_node) - 1);
    struct wtl_op op = base_op(replica, WTL_OP_SEND_RECV);

    op.collective = (struct wtl_collective){.ranks = 2,
                                            .nodes = 1,
                                            .bytes = 2 * tokens * replica->how.arch->hidden *
                                                     wtl_dtype_bytes(replica->how.precision.base) /
                                                     sharding->tp / sharding->cp};
    if (boundaries > crossings)
        add_op(replica, op, WTL_ROW_PP_COMM, boundaries - crossings, work);
    op.collective.nodes = 2;
    if (crossings > 0)
        add_op(replica, op, WTL_ROW_PP_COMM, crossings, work);
}

void wtl_replica_add_tokens(const struct wtl_replica *replica, const struct wtl_batch *batch,
                            struct wtl_work *work)
{
    const struct wtl_load load = wtl_load_of(batch);
    const double tokens = wtl_replica_padded_tokens(replica, &load);
    struct wtl_batch padded = *batch;
    struct wtl_op_list list;

    if (load.tokens <= 0)
        return;
    for (int g = 0; g < padded.count; g++)
        padded.groups[g].sequences *= tokens / load.tokens;
    wtl_lower_embedding(&replica->how, tokens, &list);
    wtl_replica_add_list(replica, &list, 1, work);
    add_layers(replica, &padded, tokens, work);
    if (replica->pp > 1 && work->takes != WTL_TAKES_ONE_PHASE)
        add_sends(replica, tokens, work);
}

void wtl_replica_add_head(const struct wtl_replica *replica, double sampled_tokens,
                          struct wtl_work *work)
{
    const double before_s = work->cost.time_s;
    struct wtl_op_list list;

    if (sampled_tokens <= 0)
        return;
    wtl_lower_head(&replica->how, sampled_tokens, sampled_tokens, &list);
    wtl_replica_add_list(replica, &list, 1, work);
    wtl_lower_sampling(&replica->how, sampled_tokens, replica->engine->sampling_passes, &list);
    wtl_replica_add_list(replica, &list, 1, work);
    work->head_s += work->cost.time_s - before_s;
}

void wtl_replica_add_context(const struct wtl_replica *replica, const struct wtl_group *group,
                             struct wtl_work *work)
{
    struct wtl_op_list list;
    double cache_bytes = 0;
    /* Kinds of layer often differ only in their MLP. */
    struct wtl_op_entry entries[CONTEXT_SLOTS];
    const struct wtl_op_memo repeats = {entries, CONTEXT_SLOTS, 1};

    if (group->sequences <= 0)
        return;
    for (size_t i = 0; i < CONTEXT_SLOTS; i++)
        entries[i].key = 0;
    work->ops = replica->how.arch->kind_count > 1 ? &repeats : NULL;
    for (int kind = 0; kind < replica->how.arch->kind_count; kind++) {
        const int layers = replica->whole.kind_layers[kind];

        if (layers == 0)
            continue;
        wtl_lower_context(&replica->how, kind, group, &list);
        for (int i = 0; i < list.count; i++) {
            add_item(replica, &list.items[i], group->decode, layers, work);
            cache_bytes += layers * list.items[i].cache_bytes;
        }
    }
    work->ops = NULL;
    if (replica->offload.cache > 0)
        *(replica->offload.in_place ? &work->stall_s : &work->stream_s) +=
            replica->engine->slowdown * replica->offload.cache * cache_bytes /
            wtl_replica_host_bytes_per_s(replica);
    if (replica->engine->copies_cache && cache_bytes > 0) {
        struct wtl_op copy = base_op(replica, WTL_OP_STREAM);

        copy.stream.bytes = cache_bytes / replica->whole.layers; /* half of it, read and written */
        add_op(replica, copy, WTL_ROLE_ATTENTION, 2.0 * replica->whole.layers, work);
    }
}

void wtl_work_add(struct wtl_work *sum, const struct wtl_work *part, double weight)
{
    wtl_cost_add(&sum->cost, &part->cost, weight);
    wtl_cost_add(&sum->communication, &part->communication, weight);
    sum->head_s += weight * part->head_s;
    sum->stream_s += weight * part->stream_s;
    sum->stall_s += weight * part->stall_s;
    if (!sum->rows || !part->rows)
        return;
    for (int row = 0; row < WTL_ROW_COUNT; row++)
        if (part->rows[row].time_s > 0 || part->rows[row].launches > 0)
            wtl_cost_add(&sum->rows[row], &part->rows[row], weight);
}
