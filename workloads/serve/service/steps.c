/* The two kinds of step, and what their time and energy go to. */
#include "base/approx.h"
#include "model/device/device.h"
#include "model/power/power.h"
#include "workloads/serve/service/service.h"

void wtl_totals_add(struct wtl_totals *sum, const struct wtl_totals *part, double weight)
{
    sum->time_s += weight * part->time_s;
    sum->cycles += weight * part->cycles;
    sum->late_s += weight * part->late_s;
    sum->floor_s += weight * part->floor_s;
    sum->unfamiliar_s += weight * part->unfamiliar_s;
    sum->attention_s += weight * part->attention_s;
    sum->experts_s += weight * part->experts_s;
    for (int i = 0; i < WTL_CAUSE_COUNT; i++)
        sum->cause_s[i] += weight * part->cause_s[i];
    for (int i = 0; i < WTL_USE_COUNT; i++)
        sum->use_j[i] += weight * part->use_j[i];
}

void wtl_totals_add_as(struct wtl_totals *sum, const struct wtl_totals *part, double weight,
                       enum wtl_use use)
{
    struct wtl_totals moved = *part;

    for (int i = 0; i < WTL_USE_COMMUNICATION; i++) {
        moved.use_j[i] = 0;
        sum->use_j[use] += weight * part->use_j[i];
    }
    wtl_totals_add(sum, &moved, weight);
}

void wtl_totals_add_wait(struct wtl_totals *sum, const struct wtl_replica *replica, int cause,
                         double time_s)
{
    sum->time_s += time_s;
    sum->cycles += time_s * replica->device->clock_hz;
    sum->cause_s[cause] += time_s;
    sum->use_j[WTL_USE_IDLE] += time_s * wtl_power_waiting_w(replica->device) * replica->gpus;
}

double wtl_totals_energy_j(const struct wtl_totals *totals)
{
    double energy_j = 0;

    for (int i = 0; i < WTL_USE_COUNT; i++)
        energy_j += totals->use_j[i];
    return energy_j;
}

double wtl_waiting_w(const struct wtl_replica *replica, const struct wtl_step *step)
{
    return wtl_power_rates_at(replica->device, step->gpu.clock_hz).waiting_w * replica->gpus;
}

double wtl_part_j(const struct wtl_replica *replica, const struct wtl_cost *part,
                  const struct wtl_step *step, double in_flight)
{
    if (part->time_s <= 0 && part->memory_j <= 0)
        return 0;
    return wtl_power_part_j(replica->device, part, &step->gpu) * in_flight / replica->pp *
           replica->gpus;
}

struct wtl_totals wtl_totals_of(const struct wtl_replica *replica, const struct wtl_work *work,
                                const struct wtl_step *step, double in_flight, enum wtl_use use)
{
    const struct wtl_cost *cost = &work->cost;
    const double waiting_s = step->time_s - step->gpu.busy_s;
    const double scale = cost->time_s > 0 ? step->gpu.busy_s / cost->time_s : 0;
    struct wtl_totals totals = {
        .time_s = step->time_s,
        .cycles = step->time_s * step->gpu.clock_hz,
        .floor_s = cost->floor_s,
        .late_s = step->late_s,
        .unfamiliar_s = scale * cost->unfamiliar_s,
        .attention_s = scale * cost->attention_s,
        .experts_s = scale * cost->experts_s,
    };
    double *use_j = totals.use_j;

    for (int i = 0; i < WTL_BOUND_COUNT; i++)
        totals.cause_s[i] = scale * cost->bound_s[i];
    totals.cause_s[WTL_BOUND_LINK] += step->exchange_s;
    totals.cause_s[WTL_WAIT_HOST] = step->host_s;
    totals.cause_s[WTL_WAIT_OFFLOAD] = step->offload_s;
    if (replica->pp > 1)
        totals.cause_s[WTL_WAIT_PIPELINE] =
            wtl_max(0, waiting_s - step->host_s - step->offload_s - step->exchange_s);
    use_j[WTL_USE_IDLE] = wtl_max(0, waiting_s) * wtl_waiting_w(replica, step);
    use_j[WTL_USE_COMMUNICATION] = wtl_part_j(replica, &work->communication, step, in_flight);
    use_j[use] = wtl_max(0, step->energy_j - use_j[WTL_USE_IDLE] - use_j[WTL_USE_COMMUNICATION]);
    return totals;
}

/* Moves up to that many joules from one use to another. */
static void reassign(struct wtl_totals *totals, enum wtl_use from, enum wtl_use to, double energy_j)
{
    const double moved_j = wtl_clamp(energy_j, 0, totals->use_j[from]);

    totals->use_j[from] -= moved_j;
    totals->use_j[to] += moved_j;
}

static struct wtl_group decoding_group(const struct wtl_request *request, double sequences)
{
    return (struct wtl_group){sequences, request->q_len, request->context, true};
}

/* A token lies in a prompt with a chance proportional to its length, so attention sees prompts of
 * P (1 + cv^2). A chunk of q tokens of such a prompt ends, on average, (P + q) / 2 into it. */
static struct wtl_group prompt_group(const struct wtl_request *request, double tokens)
{
    const double prompt = request->prompt * (1 + request->prompt_cv * request->prompt_cv);
    const double q_len = wtl_min(tokens, prompt);

    return (struct wtl_group){tokens / q_len, q_len, request->cached + (prompt + q_len) / 2, false};
}

/* The images of a step's requests go through the tower together, before anything else. Below one
 * request, that share of the steps have any. */
static double tower_wait_s(const struct wtl_service *service, double requests)
{
    return wtl_min(requests, 1) *
           wtl_max(service->tower_launch_s - wtl_max(requests, 1) * service->tower.cost.time_s, 0);
}

void wtl_service_decode(const struct wtl_service *service, double sequences, double in_flight,
                        struct wtl_cost *rows, struct wtl_costed *out)
{
    const struct wtl_replica *replica = &service->replica;
    const struct wtl_batch batch = {{decoding_group(&service->request, sequences)}, 1};
    const struct wtl_load load = wtl_load_of(&batch);
    struct wtl_work work = {.rows = rows};
    struct wtl_group read = batch.groups[0];

    out->shape = (struct wtl_shape){.decoding = sequences, .in_flight = in_flight};
    if (service->request.shared > 0)
        read.kv_len -= wtl_replica_shared_saving(replica, service->request.shared, sequences);
    wtl_replica_add_context(replica, &read, &work);
    out->context = work;
    out->context.rows = NULL;
    wtl_memo_add_tokens(&service->memo, replica, &batch, &work);
    wtl_memo_add_head(&service->memo, replica, load.tokens, &work);
    wtl_draft_add_decode(service, sequences, &work);
    wtl_replica_run(replica, &work, &load, in_flight, &out->step);
    out->totals = wtl_totals_of(replica, &work, &out->step, in_flight, WTL_USE_NEXT_TOKEN);
    reassign(&out->totals, WTL_USE_NEXT_TOKEN, WTL_USE_KV_READ,
             wtl_part_j(replica, &out->context.cost, &out->step, in_flight) -
                 wtl_part_j(replica, &out->context.communication, &out->step, in_flight));
}

/* The decoding sequences are charged what they would cost in a decode step, and the prompts
 * the rest. */
void wtl_service_prefill(const struct wtl_service *service, const struct wtl_shape *shape,
                         const struct wtl_costed *decode, struct wtl_cost *rows,
                         struct wtl_costed *out)
{
    const struct wtl_replica *replica = &service->replica;
    const struct wtl_request *request = &service->request;
    /* Whole tokens, or a sliver of a sequence would start a new row of tiles. */
    const struct wtl_batch batch = {{prompt_group(request, wtl_max(1, round(shape->prompt_tokens))),
                                     decoding_group(request, round(shape->decoding))},
                                    2};
    const double share = shape->decoding > 0 ? shape->decoding / decode->shape.decoding : 0;
    const double finished = wtl_max(1, shape->prompt_tokens / request->prompt);
    struct wtl_load load = wtl_load_of(&batch);
    struct wtl_work work = {.rows = rows};

    load.sequences = shape->decoding + finished;
    load.head_start = shape->head_start;
    out->shape = *shape;
    if (shape->peer_tokens > 0) {
        struct wtl_replica busiest = *replica;

        busiest.peer_load =
            wtl_min(1, (shape->peer_tokens + shape->decoding * request->q_len) / load.tokens);
        wtl_memo_add_uneven_tokens(&service->memo, &busiest, &batch, &work);
    } else {
        wtl_memo_add_tokens(&service->memo, replica, &batch, &work);
    }
    wtl_replica_add_context(replica, &batch.groups[0], &work);
    wtl_memo_add_head(&service->memo, replica, round(finished + shape->decoding * request->q_len),
                      &work);
    wtl_draft_add_prefill(service, &batch.groups[0], &work);
    wtl_draft_add_decode(service, shape->decoding, &work);
    if (service->tower.cost.time_s > 0) {
        load.tower_wait_s = tower_wait_s(service, shape->prompt_tokens / request->prompt);
        wtl_work_add(&work, &service->tower, shape->prompt_tokens / request->prompt);
        if (rows)
            wtl_cost_add(&rows[WTL_ROW_TOWER], &service->tower.cost,
                         shape->prompt_tokens / request->prompt);
    }
    if (share > 0) {
        wtl_work_add(&work, &decode->context, share);
        if (rows)
            wtl_cost_add(&rows[WTL_ROLE_ATTENTION], &decode->context.cost, share);
    }
    wtl_replica_run(replica, &work, &load, shape->in_flight, &out->step);
    out->totals = wtl_totals_of(replica, &work, &out->step, shape->in_flight, WTL_USE_PREFILL);
    if (share > 0) {
        reassign(&out->totals, WTL_USE_PREFILL, WTL_USE_KV_READ,
                 share * decode->totals.use_j[WTL_USE_KV_READ]);
        reassign(&out->totals, WTL_USE_PREFILL, WTL_USE_NEXT_TOKEN,
                 share * decode->totals.use_j[WTL_USE_NEXT_TOKEN]);
    }
}
