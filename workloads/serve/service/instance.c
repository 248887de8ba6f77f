#include "workloads/serve/service/instance.h"

#include "workloads/serve/service/curve.h"
#include "workloads/serve/service/lengths.h"

/* Coupled ranks without a prompt of their own still run the experts, about half of the work. */
#define EXPERT_SHARE 0.5
#define RARE 0.005              /* a share of steps that is too small to cost apart */
#define RANDOM_ENDS_CV 0.5      /* of lengths that end as if at random; from replays */
#define POISSON_TAIL 1e-9       /* the chance of the counts that a sum leaves out */
#define MOST_POISSON_MEAN 700.0 /* e^-x underflows beyond it */

int wtl_instance_ranks(const struct wtl_replica *replica)
{
    return replica->dp > 1 && wtl_arch_experts(replica->how.arch) > 0 ? replica->dp : 1;
}

int wtl_instances(const struct wtl_replica *replica)
{
    return replica->dp / wtl_instance_ranks(replica);
}

double wtl_instance_mixed_share(const struct wtl_service *service)
{
    return wtl_mix(1, wtl_policy_mixed_share(wtl_service_policy(service)),
                   1 / wtl_micro_batches(&service->replica, INFINITY));
}

double wtl_prompt_room(const struct wtl_service *service, double running)
{
    const struct wtl_request *request = &service->request;
    const struct wtl_policy *policy = wtl_service_policy(service);
    const double budget = service->replica.token_budget;
    const double decode_tokens = request->steps > 0 ? (running - 1) * request->q_len : 0;
    const double room = wtl_max(wtl_policy_prompt_room(policy, budget, decode_tokens),
                                wtl_max(WTL_LEAST_ROOM_SHARE * budget, 1));

    if (service->replica.how.arch->generation != WTL_GENERATION_AUTOREGRESSIVE)
        return wtl_max(room, request->prompt);
    return wtl_max(room, wtl_policy_chunk(policy, request->prompt, room, true));
}

static double in_flight_of(const struct wtl_replica *replica, double sequences)
{
    return wtl_clamp(sequences / wtl_instance_ranks(replica), 1, replica->pp);
}

double wtl_micro_batches(const struct wtl_replica *replica, double sequences)
{
    return wtl_clamp(sequences, 1, (double)wtl_instance_ranks(replica) * replica->pp);
}

struct wtl_chunking wtl_chunking_of(const struct wtl_service *service, double running)
{
    const struct wtl_replica *replica = &service->replica;
    const double prompt = service->request.prompt;
    const double batches = wtl_micro_batches(replica, running);
    double room = wtl_prompt_room(service, wtl_max(running / batches, 1));

    if (prompt <= 0)
        return (struct wtl_chunking){.room_tokens = room, .step_tokens = room * batches};

    const double chunks = wtl_ceil(prompt / room), whole = floor(room / prompt) * prompt;

    room = whole + wtl_policy_chunk(wtl_service_policy(service), prompt, room - whole, whole == 0);
    return (struct wtl_chunking){chunks, prompt / chunks, room, room * batches};
}

void wtl_instance_decode(const struct wtl_service *service, double sequences,
                         struct wtl_costed *out)
{
    const struct wtl_replica *replica = &service->replica;

    wtl_service_decode(service, wtl_max(sequences / wtl_micro_batches(replica, sequences), 1),
                       in_flight_of(replica, sequences), NULL, out);
}

/* A step of x chunks on average has 1 + K, where K is Poisson. Dealt in turn to B micro-batches,
 * the busiest gets 1 + floor(K / B). Once K spreads over B, the remainder is uniform. */
static double busiest_chunks(double chunks, double batches)
{
    const double others = wtl_max(chunks - 1, 0);

    if (batches <= 1 || others > wtl_min(batches * batches / 2, MOST_POISSON_MEAN))
        return wtl_max(1, 1 + (others - (batches - 1) / 2) / batches);

    double most = 1, chance = exp(-others), beyond = 1 - chance;

    for (int k = 1; beyond > POISSON_TAIL; k++) {
        chance *= others / k;
        beyond -= chance;
        most += chance * floor(k / batches);
    }
    return most;
}

/* A router that evens out the ranks' loads sends requests where others have just ended, which is at
 * random. Beside the first chunk, each of R ranks then gets a Poisson number, with the distribution
 * F, and the busiest has more than k with probability 1 - F(k - 1) F(k)^(R - 1). */
static double busiest_rank_chunks(double chunks, double ranks)
{
    const double each = wtl_max(chunks - 1, 0) / ranks;

    if (ranks == 1 || each > MOST_POISSON_MEAN)
        return 1 + each;

    double most = 1, chance = exp(-each), up_to = chance;

    for (int k = 1; 1 - up_to > POISSON_TAIL; k++) {
        const double below = up_to;

        chance *= each / k;
        up_to += chance;
        most += 1 - below * pow(up_to, ranks - 1);
    }
    return most;
}

/* The busiest micro-batch has more than its turn's share by chance, or longer prompts. The two are
 * independent, so their excesses add in quadrature. Requests of equal lengths end in the turns in
 * which they began, and varied ones at random. */
static double busiest_tokens(const struct wtl_service *service, const struct wtl_chunking *chunking,
                             const struct wtl_prompt_step *step, double ranks, double batches)
{
    const struct wtl_request *request = &service->request;
    const double chunks = step->tokens / chunking->chunk_tokens;
    const double in_turn =
        step->packed ? wtl_ceil(chunks / batches - 1e-9) : busiest_chunks(chunks, batches);
    const double routed = step->packed || ranks == 1
                              ? in_turn
                              : busiest_chunks(busiest_rank_chunks(chunks, ranks), batches / ranks);
    const double longest =
        in_turn * wtl_longest_factor(request->prompt_cv / sqrt(in_turn), wtl_min(chunks, batches));
    const double tokens = chunking->chunk_tokens *
                          (in_turn + wtl_norm2(wtl_max(routed - in_turn, 0) *
                                                   wtl_min(request->steps_cv / RANDOM_ENDS_CV, 1),
                                               longest - in_turn));

    const double decoding = round(step->decoding / batches);
    const double longest_prompt =
        chunking->chunk_tokens * wtl_longest_factor(request->prompt_cv, wtl_min(chunks, batches));
    /* A prompt that cannot be split runs whatever the room. */
    const double room = wtl_min(chunking->room_tokens, wtl_prompt_room(service, decoding + 1));
    const double most =
        wtl_max(room, wtl_policy_chunk(wtl_service_policy(service), longest_prompt, room, true));

    return wtl_max(wtl_min(tokens, wtl_min(most, step->tokens)), step->tokens / batches);
}

/* The step lasts as long as the busiest micro-batch takes. The others do less, and then wait. */
static void share_out(const struct wtl_service *service, const struct wtl_costed *decode,
                      double share, struct wtl_costed *out)
{
    const struct wtl_totals busiest = out->totals;
    struct wtl_totals *totals = &out->totals;

    *totals = (struct wtl_totals){0};
    wtl_totals_add(totals, &busiest, share);
    if (out->shape.decoding > 0)
        wtl_totals_add(totals, &decode->totals,
                       (1 - share) * wtl_min(out->shape.decoding / decode->shape.decoding,
                                             busiest.time_s / decode->totals.time_s));
    wtl_totals_add_wait(totals, &service->replica, WTL_WAIT_PIPELINE,
                        wtl_max(0, busiest.time_s - totals->time_s));
}

/* A step past the graph limit launches every kernel, and may take several times as long, so the
 * mean step is not the step of the mean size. Steps of x chunks on average have 1 + Poisson(x - 1)
 * of them; those on each side of the limit are costed apart. */
static void cost_varying(const struct wtl_service *service, const struct wtl_chunking *chunking,
                         const struct wtl_shape *shape, const struct wtl_costed *decode,
                         struct wtl_costed *out)
{
    const struct wtl_request *request = &service->request;
    const double chunks = wtl_max(shape->prompt_tokens / chunking->chunk_tokens, 1);
    const double cv = sqrt((request->prompt_cv * request->prompt_cv + 1 - 1 / chunks) / chunks);
    const double room =
        wtl_replica_graph_tokens(&service->replica, true) - shape->decoding * request->q_len;
    const struct wtl_length_split split = cv > 0 && room >= 1 && chunking->chunks == 1
                                              ? wtl_split_lengths(cv, room / shape->prompt_tokens)
                                              : (struct wtl_length_split){0};
    const double below = split.share_below;
    struct wtl_shape part = *shape;
    struct wtl_costed small;

    if (below < RARE || below > 1 - RARE) {
        wtl_service_prefill(service, shape, decode, NULL, out);
        return;
    }
    part.prompt_tokens = shape->prompt_tokens * split.mean_below;
    part.peer_tokens = shape->peer_tokens * split.mean_below;
    wtl_service_prefill(service, &part, decode, NULL, &small);
    part.prompt_tokens = shape->prompt_tokens * split.mean_above;
    part.peer_tokens = shape->peer_tokens * split.mean_above;
    wtl_service_prefill(service, &part, decode, NULL, out);

    const struct wtl_totals large = out->totals;

    out->totals = (struct wtl_totals){0};
    wtl_totals_add(&out->totals, &small.totals, below);
    wtl_totals_add(&out->totals, &large, 1 - below);
    out->shape = *shape;
}

void wtl_instance_prompts(const struct wtl_service *service, const struct wtl_chunking *chunking,
                          struct wtl_prompt_step step, const struct wtl_costed *decode,
                          struct wtl_costed *out)
{
    const struct wtl_replica *replica = &service->replica;
    const double ranks = wtl_instance_ranks(replica);
    const double in_flight =
        in_flight_of(replica, step.decoding + step.tokens / chunking->chunk_tokens);
    const double batches = ranks * in_flight, mean_tokens = step.tokens / batches;
    struct wtl_shape shape = {step.decoding / batches, mean_tokens, in_flight, 0, step.head_start};

    if (batches > 1)
        shape.prompt_tokens = busiest_tokens(service, chunking, &step, ranks, batches);
    if (ranks > 1 && shape.prompt_tokens > mean_tokens)
        shape.peer_tokens =
            wtl_min(wtl_max(mean_tokens, shape.prompt_tokens / ranks), shape.prompt_tokens);
    if (step.packed)
        wtl_service_prefill(service, &shape, decode, NULL, out);
    else
        cost_varying(service, chunking, &shape, decode, out);
    if (shape.prompt_tokens > mean_tokens)
        share_out(service, decode,
                  wtl_mix(mean_tokens / shape.prompt_tokens, 1, ranks > 1 ? EXPERT_SHARE : 0), out);
}

/* A prompt is done at the end of the step that has its last token. The tokens fill B steps, of
 * which k are whole, so the mean token is done after (k (k + 1) / 2 + (B - k) B) / B of them. A
 * prompt's last token comes half a prompt after its mean one. */
double wtl_burst_mean_s(const struct wtl_chunking *chunking, const struct wtl_curve *times,
                        double prompts)
{
    const double prompt = chunking->chunks * chunking->chunk_tokens;
    const double steps = prompts * prompt / chunking->step_tokens, whole = floor(steps);
    const double alone_s = chunking->chunks * wtl_curve_time_s(times, chunking->chunk_tokens);

    if (steps <= chunking->chunks)
        return wtl_max(alone_s, steps <= 1 ? wtl_curve_time_s(times, prompts * prompt) : 0);

    const double token_steps = (whole * (whole + 1) / 2 + (steps - whole) * steps) / steps;
    const double prompt_steps = token_steps + (steps - 1) / prompts / 2;

    return wtl_max(alone_s,
                   wtl_min(prompt_steps, steps) * wtl_curve_time_s(times, chunking->step_tokens));
}
