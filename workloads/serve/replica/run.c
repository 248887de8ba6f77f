/* From a step's work to its duration: the host, the pipeline and the power limit.
 *
 *     step = max(GPU time + (1 - overlap) host, host + launching - head start)
 *
 * where `host` is scheduling and output handling, on the thread that also launches. That costs
 * nothing in a whole graph, a little for each layer in a graph of pieces, and something for each
 * kernel outside a graph. A prompt's recurrent layers cost more in either, and the GPU also waits
 * for a tower's launches. A host that runs ahead begins a step while the one before still runs, so
 * the time that it had to spare in that one is a head start. It sends that one's tokens only when
 * it has launched this (vLLM 0.26, EngineCore.step_with_batch_queue).
 */
#include "base/approx.h"
#include "model/device/device.h"
#include "model/power/power.h"
#include "workloads/serve/replica/replica.h"

struct wtl_load wtl_load_of(const struct wtl_batch *batch)
{
    struct wtl_load load = {0};

    for (int g = 0; g < batch->count; g++) {
        const struct wtl_group *group = &batch->groups[g];

        if (group->sequences <= 0)
            continue;
        load.tokens += group->sequences * group->q_len;
        load.sequences += group->sequences;
        load.has_prefill = load.has_prefill || !group->decode;
    }
    load.tokens = wtl_snap(load.tokens);
    return load;
}

double wtl_replica_graph_tokens(const struct wtl_replica *replica, bool has_prefill)
{
    const struct wtl_engine *engine = replica->engine;
    const bool halved = replica->how.sharding.tp * replica->dp < engine->graph_full_tp;

    if (replica->without_graphs || (has_prefill && !engine->graph_prefills))
        return 0;
    return has_prefill ? wtl_or(engine->graph_prefill_tokens, engine->graph_tokens)
                       : engine->graph_tokens / (halved ? 2.0 : 1.0);
}

static bool is_captured(const struct wtl_replica *replica, const struct wtl_load *load)
{
    const double most = wtl_replica_graph_tokens(replica, load->has_prefill);

    return most > 0 && load->tokens <= most;
}

double wtl_replica_padded_tokens(const struct wtl_replica *replica, const struct wtl_load *load)
{
    const double padding = replica->engine->graph_padding;

    if (padding <= 1 || !is_captured(replica, load))
        return load->tokens;
    if (wtl_ceil(load->tokens) != load->tokens)
        return load->tokens + wtl_clamp((load->tokens - 1) / 4, 0, (padding - 1) / 2);
    return load->tokens < padding ? wtl_doubled_to(load->tokens, 1, padding)
                                  : wtl_round_up(load->tokens, padding);
}

static double launching_s(const struct wtl_replica *replica, const struct wtl_load *load,
                          double launches)
{
    const struct wtl_engine *engine = replica->engine;
    const double scans_s =
        load->has_prefill ? engine->recurrent_layer_s * replica->recurrent_layers : 0;
    const double compiled = replica->without_graphs ? 0 : replica->whole.layers;

    if (!is_captured(replica, load))
        return engine->launch_s * launches + engine->compiled_layer_s * compiled +
               engine->expert_layer_s * replica->expert_layers +
               engine->shared_expert_s * replica->shared_expert_layers + scans_s;

    const double pieces = (load->has_prefill ? replica->whole.layers : 0) +
                          (engine->graph_drafts ? 0 : replica->draft_layers);

    return engine->graph_piece_s * pieces + scans_s;
}

/* The dp ranks of a dense model do not step together. */
static int gpus_in_step(const struct wtl_replica *replica)
{
    return replica->expert_layers > 0 ? replica->gpus : replica->gpus / replica->dp;
}

double wtl_replica_host_scale(const struct wtl_replica *replica)
{
    return replica->engine->slowdown / replica->device->cluster.host_speed;
}

static double host_overlap(const struct wtl_replica *replica)
{
    const struct wtl_engine *engine = replica->engine;

    return replica->has_draft_model && !engine->overlaps_draft_model ? 0 : engine->host_overlap;
}

/* No work hides the scheduling of a request's first step from that request. */
double wtl_replica_request_s(const struct wtl_replica *replica, double input_tokens)
{
    const struct wtl_engine *engine = replica->engine;

    return wtl_replica_host_scale(replica) *
           (wtl_front_end_request_s(&engine->front_end, input_tokens) +
            host_overlap(replica) * engine->step_s);
}

struct wtl_host_time wtl_replica_host_time(const struct wtl_replica *replica,
                                           const struct wtl_load *load, double launches)
{
    const struct wtl_engine *engine = replica->engine;
    const double scale = wtl_replica_host_scale(replica);
    const double workers = (double)replica->gpus / replica->dp / replica->pp - 1;
    const double server_s =
        replica->served ? wtl_front_end_step_s(&engine->front_end, load->sequences, workers) : 0;
    const double stream_s =
        replica->served ? wtl_front_end_stream_s(&engine->front_end, load->sequences) : 0;
    const double total_s = scale * (engine->step_s + engine->sequence_s * load->sequences +
                                    (gpus_in_step(replica) > 1 ? engine->worker_s : 0) + server_s);
    const double overlap = host_overlap(replica);

    return (struct wtl_host_time){
        .launch_s = scale * launching_s(replica, load, launches),
        .serial_s = (1 - overlap) * total_s + load->tower_wait_s,
        .hidden_s = overlap * total_s,
        .total_s = wtl_max(total_s, scale * stream_s),
    };
}

/* A step comes round again once it has passed every stage, and once the slowest stage has served
 * all the steps in flight. This is that time over the sum of the stages'. */
static double cycle_over_work(const struct wtl_replica *replica, const struct wtl_work *work,
                              double in_flight)
{
    if (replica->pp == 1 || work->cost.time_s <= 0)
        return 1;

    const double head = work->head_s / work->cost.time_s;
    const double slowest =
        wtl_max((1 - head) * replica->layer_share, (1 - head) * replica->last_layer_share + head);

    return wtl_max(1, in_flight * slowest);
}

struct wtl_pace wtl_replica_pace(const struct wtl_replica *replica, const struct wtl_work *work,
                                 const struct wtl_load *load, double in_flight)
{
    const struct wtl_host_time host = wtl_replica_host_time(replica, load, work->cost.launches);
    const double cycle = cycle_over_work(replica, work, in_flight);
    const double busy_share = in_flight / replica->pp;
    const double bubble_s = (cycle - busy_share) * work->cost.time_s;
    const double stall_s = cycle * work->stall_s;
    const double issue_s = cycle * host.launch_s + host.hidden_s + host.serial_s + stall_s;
    const double starved_s = wtl_max(issue_s - work->cost.time_s - host.serial_s - stall_s, 0);
    const double saved_s = load->head_start.share * wtl_min(load->head_start.time_s, starved_s);
    const double by_host_s = wtl_max(issue_s - saved_s, in_flight * host.total_s);
    const double runs_ahead = replica->pp > 1 ? 0 : host_overlap(replica);
    const bool apart = replica->engine->own_workers && replica->gpus > replica->dp;
    const double by_link_s = cycle * work->stream_s + host.serial_s + stall_s;

    return (struct wtl_pace){
        .busy_share = busy_share,
        .wait_s = bubble_s + stall_s + host.serial_s,
        .min_period_s = wtl_max(by_host_s, by_link_s),
        .issue_s = issue_s,
        .runs_ahead = runs_ahead,
        .holding_s = apart ? 0 : runs_ahead * host.launch_s,
        .serial_s = host.serial_s,
        .stall_s = stall_s,
        .by_link = by_link_s > by_host_s,
    };
}

void wtl_replica_run(const struct wtl_replica *replica, const struct wtl_work *work,
                     const struct wtl_load *load, double in_flight, struct wtl_step *step)
{
    const struct wtl_pace pace = wtl_replica_pace(replica, work, load, in_flight);
    struct wtl_cost mean = {0};

    wtl_cost_add(&mean, &work->cost, pace.busy_share);
    wtl_power_settle(replica->device, &mean, pace.wait_s, pace.min_period_s, &step->gpu);

    const double starved_s = wtl_max(0, step->gpu.time_s - step->gpu.busy_s - pace.wait_s);

    step->time_s = step->gpu.time_s;
    step->energy_j = step->gpu.energy_j * replica->gpus;
    step->spare_s = pace.runs_ahead * wtl_max(step->time_s - pace.issue_s, 0);
    step->late_s = wtl_max(pace.holding_s - step->spare_s, 0);
    step->host_s = pace.serial_s + (pace.by_link ? 0 : starved_s);
    step->exchange_s = pace.by_link && replica->overlap_dispatch ? starved_s : 0;
    step->offload_s = pace.stall_s + (pace.by_link ? starved_s - step->exchange_s : 0);
}

void wtl_replica_step(const struct wtl_replica *replica, const struct wtl_batch *batch,
                      struct wtl_work *work, struct wtl_step *step)
{
    const struct wtl_load load = wtl_load_of(batch);
    double sampled_tokens = 0;

    wtl_replica_add_tokens(replica, batch, work);
    for (int g = 0; g < batch->count; g++) {
        const struct wtl_group *group = &batch->groups[g];

        wtl_replica_add_context(replica, group, work);
        sampled_tokens += group->sequences * (group->decode ? group->q_len : 1);
    }
    wtl_replica_add_head(replica, sampled_tokens, work);
    wtl_replica_run(replica, work, &load, 1, step);
}
