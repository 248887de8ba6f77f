#include "workloads/serve/replay/server.h"

#include "base/approx.h"
#include "workloads/serve/replay/entry.h"

#include <stdlib.h>

/* Over this many steps, time is as good as linear in the context. */
enum { MAX_RUN_STEPS = 256 };

/* NOLINTBEGIN(bugprone-macro-parentheses): `rank` is being declared */
#define FOR_RANKS(rank, server)                                                                    \
    for (struct wtl_rank *rank = (server)->ranks; rank < (server)->ranks + (server)->model->ranks; \
         rank++)
/* NOLINTEND(bugprone-macro-parentheses) */

void wtl_server_start(struct wtl_server *server)
{
    /* Only the layers that keep every token keep an old prefix, for others to share. */
    const struct wtl_server_model *model = server->model;
    const double far = WTL_MAX_REQUEST_TOKENS;

    server->shared_bytes = model->cache_bytes(model->self, far + model->block_tokens) -
                           model->cache_bytes(model->self, far);
    FOR_RANKS (rank, server)
        rank->server = server;
}

static void free_entry(struct wtl_entry *entry)
{
    free(entry->request.blocks);
    free(entry);
}

void wtl_server_free(struct wtl_server *server)
{
    FOR_RANKS (rank, server) {
        for (struct wtl_entry *entry = rank->first_waiting, *next; entry; entry = next) {
            next = entry->next;
            free_entry(entry);
        }
        for (size_t i = 0; i < rank->running_count; i++)
            free_entry(rank->running[i]);
        free(rank->running);
        free(rank->batch);
        wtl_prefix_cache_free(&rank->prefixes);
        wtl_prefix_cache_free(&rank->host_prefixes);
    }
}

/* first + (first + growth) + ... over `steps` terms. */
static double series(double first, double growth, double steps)
{
    return steps * (first + growth * (steps - 1) / 2);
}

static double planned_time_s(const struct wtl_server *server)
{
    return series(server->first.time_s, server->growth.time_s, server->steps);
}

/* Ends the planned run with the step that is under way at `time_s`. The series reaches t after
 * n = 2 t / (b + sqrt(b^2 + 2 growth t)) steps, where b = first - growth / 2. */
static void stop_run_at(struct wtl_server *server, double time_s)
{
    const double t = wtl_max(time_s - server->clock_s, 0);
    const double b = server->first.time_s - server->growth.time_s / 2;
    const double steps = 2 * t / (b + sqrt(b * b + 2 * server->growth.time_s * t));

    server->steps = wtl_clamp(ceil(steps), 1, server->steps);
}

static void stop_run_for(struct wtl_server *server, const struct wtl_entry *entry)
{
    stop_run_at(server, entry->ready_s + server->model->queued_steps * server->first.time_s);
}

/* Decoding steps until a request ends, or the cache may fill. */
static double steps_to_next_change(const struct wtl_rank *rank)
{
    const struct wtl_server_model *model = rank->server->model;
    const double token_bytes =
        wtl_max(model->cache_bytes(model->self, 2) - model->cache_bytes(model->self, 1),
                rank->server->shared_bytes / wtl_max(model->block_tokens, 1));
    const double step_bytes = (double)rank->running_count * model->decode_tokens * token_bytes;
    double tokens = INFINITY;

    for (size_t i = 0; i < rank->running_count; i++) {
        const struct wtl_entry *entry = rank->running[i];

        tokens = wtl_min(tokens, entry->wanted_tokens - entry->generated);
    }

    double steps = wtl_min(ceil(tokens / model->decode_tokens), MAX_RUN_STEPS);

    if (wtl_policy_preempts(&model->policy) && step_bytes > 0)
        steps = wtl_min(steps, 1 + floor(wtl_rank_free_bytes(rank) / step_bytes));
    return wtl_max(steps, 1);
}

static void extend_run(struct wtl_server *server)
{
    const struct wtl_server_model *model = server->model;

    server->steps = MAX_RUN_STEPS;
    FOR_RANKS (rank, server)
        server->steps = wtl_min(server->steps, steps_to_next_change(rank));
    if (server->steps == 1)
        return;

    const double later = server->steps - 1;

    FOR_RANKS (rank, server)
        for (size_t i = 0; i < rank->running_count; i++)
            rank->batch[i].cached_tokens += (uint32_t)(later * model->decode_tokens);

    const struct wtl_step_estimate last = model->step(model->self, server->batches);

    server->growth.time_s = wtl_max(last.time_s - server->first.time_s, 0) / later;
    server->growth.energy_j = (last.energy_j - server->first.energy_j) / later;
    FOR_RANKS (rank, server)
        if (rank->first_waiting && !wtl_server_sees(server, rank->first_waiting))
            stop_run_for(server, rank->first_waiting);
}

/* The planned step's launches hold back the first tokens that the last one made. */
static void hold_first_tokens(struct wtl_server *server, double late_s)
{
    FOR_RANKS (rank, server)
        for (size_t i = 0; i < rank->running_count; i++)
            if (rank->running[i]->first_token_s == server->clock_s)
                rank->running[i]->first_token_s += late_s;
}

/* A step that waits for its launches is shorter by as much as the host was ahead. */
static void use_head_start(struct wtl_server *server)
{
    struct wtl_step_estimate *step = &server->first;
    const double saved_s = wtl_min(server->head_start_s, wtl_max(-step->spare_s, 0));

    if (step->holding_s > server->head_start_s)
        hold_first_tokens(server, step->holding_s - server->head_start_s);
    step->time_s -= saved_s;
    step->energy_j -= saved_s * server->model->waiting_w;
}

static enum wtl_status plan_run(struct wtl_server *server, struct wtl_error *err)
{
    const struct wtl_server_model *model = server->model;
    bool decodes_only = true;

    FOR_RANKS (rank, server) {
        WTL_TRY(wtl_schedule(rank, &decodes_only, err));
        server->batches[rank - server->ranks] =
            (struct wtl_sequences){rank->batch, rank->running_count, 1};
    }
    server->steps = 1;
    server->first = model->step(model->self, server->batches);
    server->growth = (struct wtl_step_estimate){0};
    if (decodes_only)
        extend_run(server);
    else
        use_head_start(server);
    return WTL_OK;
}

/* The second tier gets a copy of every block that a request leaves behind. */
static enum wtl_status copy_to_host(struct wtl_rank *rank, const struct wtl_entry *entry,
                                    struct wtl_error *err)
{
    const struct wtl_server_model *model = rank->server->model;

    for (size_t i = 0; i < entry->pinned; i++)
        if (!wtl_prefix_cache_pin(&rank->host_prefixes, entry->request.blocks[i]))
            return wtl_fail_no_memory(err);
    wtl_prefix_cache_unpin(&rank->host_prefixes, entry->request.blocks, entry->pinned);
    wtl_prefix_cache_trim(&rank->host_prefixes,
                          model->host_bytes / model->cache_bytes(model->self, model->block_tokens));
    return WTL_OK;
}

static enum wtl_status finish(struct wtl_rank *rank, struct wtl_entry *entry, struct wtl_error *err)
{
    const struct wtl_server *server = rank->server;
    struct wtl_served outcome = entry->outcome;
    enum wtl_status status =
        server->model->host_bytes > 0 ? copy_to_host(rank, entry, err) : WTL_OK;

    outcome.output_tokens = entry->generated;
    outcome.ttft_s = entry->first_token_s - outcome.arrival_s;
    outcome.latency_s = entry->last_token_s - outcome.arrival_s;
    if (entry->generated > 1)
        outcome.tpot_s = (entry->last_token_s - entry->first_token_s) / (entry->generated - 1);
    wtl_entry_release(rank, entry);
    rank->outstanding--;
    if (status == WTL_OK)
        status = server->listener->ended(server->listener->self, &outcome, &entry->request,
                                         server->clock_s, err);
    free_entry(entry);
    return status;
}

/* Moves one entry through the run. Returns whether it had a token just before the run began. */
static bool progress(struct wtl_server *server, struct wtl_entry *entry, double new_tokens,
                     struct wtl_run *run)
{
    const bool was_current = entry->generated > 0 && entry->last_token_s == run->start_s;
    double made = 1;

    if (wtl_entry_is_decoding(entry)) {
        made = run->steps * server->model->decode_tokens;
        entry->computed += made;
    } else {
        entry->computed += new_tokens;
        run->prefill_tokens += new_tokens;
        if (!wtl_entry_is_decoding(entry))
            return false;
    }
    if (entry->generated == 0)
        entry->first_token_s = run->start_s + run->time_s;
    else if (!was_current)
        server->listener->gap(server->listener->self,
                              run->start_s + server->first.time_s - entry->last_token_s, 1);

    const double generated = wtl_min(entry->generated + made, entry->wanted_tokens);

    run->output_tokens += generated - entry->generated;
    entry->generated = generated;
    entry->last_token_s = run->start_s + run->time_s;
    return was_current;
}

static void run_batch(struct wtl_server *server)
{
    const struct wtl_server_listener *listener = server->listener;
    const double pool_bytes = server->model->pool_bytes;
    struct wtl_run run = {
        .start_s = server->clock_s,
        .time_s = planned_time_s(server),
        .steps = server->steps,
        .energy_j = series(server->first.energy_j, server->growth.energy_j, server->steps),
    };
    size_t tokens = 0, current = 0;

    FOR_RANKS (rank, server) {
        if (pool_bytes > 0)
            run.cache_share = wtl_max(run.cache_share, 1 - wtl_rank_free_bytes(rank) / pool_bytes);
        for (size_t i = 0; i < rank->running_count; i++)
            tokens += rank->batch[i].new_tokens;
    }

    const double token_j = run.energy_j / (double)tokens;

    FOR_RANKS (rank, server) {
        for (size_t i = 0; i < rank->running_count; i++) {
            const double new_tokens = rank->batch[i].new_tokens;

            if (new_tokens > 0) {
                run.sequences++;
                rank->running[i]->outcome.energy_j += token_j * new_tokens;
                current += progress(server, rank->running[i], new_tokens, &run);
            }
        }
    }
    listener->gap(listener->self, server->first.time_s, (double)current);
    if (run.steps > 1)
        listener->gap(listener->self, (run.time_s - server->first.time_s) / (run.steps - 1),
                      run.sequences * (run.steps - 1));
    listener->ran(listener->self, &run);
    server->clock_s = run.start_s + run.time_s;
    server->last_step_s = server->first.time_s + (run.steps - 1) * server->growth.time_s;
    server->head_start_s = wtl_max(server->first.spare_s, 0);
    server->steps = 0;
}

static enum wtl_status retire(struct wtl_rank *rank, struct wtl_error *err)
{
    enum wtl_status status = WTL_OK;
    size_t kept = 0;

    for (size_t i = 0; i < rank->running_count; i++) {
        struct wtl_entry *entry = rank->running[i];

        if (status == WTL_OK && entry->pinned < entry->request.block_count)
            status = wtl_entry_pin(rank, entry, err);
        if (status == WTL_OK && entry->generated >= entry->wanted_tokens)
            status = finish(rank, entry, err);
        else
            rank->running[kept++] = entry;
    }
    rank->running_count = kept;
    return status;
}

double wtl_server_next_s(const struct wtl_server *server)
{
    double ready_s = INFINITY;

    if (server->steps > 0)
        return server->clock_s + planned_time_s(server);
    FOR_RANKS (rank, server) {
        if (rank->running_count)
            return server->clock_s;
        if (rank->first_waiting)
            ready_s = wtl_min(ready_s, rank->first_waiting->ready_s);
    }
    return wtl_max(server->clock_s, ready_s);
}

enum wtl_status wtl_server_act(struct wtl_server *server, struct wtl_error *err)
{
    size_t running = 0;

    if (server->steps == 0) {
        server->clock_s = wtl_server_next_s(server);
        return plan_run(server, err);
    }
    run_batch(server);
    FOR_RANKS (rank, server) {
        WTL_TRY(retire(rank, err));
        running += rank->running_count;
    }
    if (!running)
        server->last_step_s = server->head_start_s = 0;
    return WTL_OK;
}

/* Returns the time to fetch what only the host still has of its prefix. */
static double restore(const struct wtl_rank *rank, struct wtl_entry *entry)
{
    const struct wtl_server_model *model = rank->server->model;
    const struct wtl_arrival *request = &entry->request;
    size_t pinned = 0;
    const size_t on_host = wtl_prefix_cache_match(&rank->host_prefixes, request->blocks,
                                                  request->block_count, &pinned);
    const size_t here = wtl_prefix_cache_match(&rank->prefixes, request->blocks, on_host, &pinned);

    entry->restored_tokens = (double)on_host * model->block_tokens;
    return on_host > here
               ? (double)(on_host - here) * rank->server->shared_bytes / model->host_bytes_per_s
               : 0;
}

static void enqueue(struct wtl_rank *rank, struct wtl_entry *entry)
{
    const struct wtl_server_model *model = rank->server->model;

    entry->prompt = entry->request.input_tokens;
    entry->ready_s = wtl_or(entry->request.prefilled.ready_s,
                            entry->request.arrival_s + model->request_s +
                                model->prompt_token_s * entry->prompt + restore(rank, entry));
    if (rank->first_waiting) {
        rank->last_waiting->next = entry;
    } else {
        rank->first_waiting = entry;
        if (rank->server->steps > 1)
            stop_run_for(rank->server, entry);
    }
    rank->last_waiting = entry;
    rank->outstanding++;
}

enum wtl_status wtl_rank_submit(struct wtl_rank *rank, struct wtl_arrival *request,
                                struct wtl_error *err)
{
    const struct wtl_server *server = rank->server;
    const struct wtl_server_model *model = server->model;
    const double wanted = model->only_prefills ? 1 : request->output_tokens;
    const struct wtl_served outcome = {
        .line = request->line,
        .replica = server->replica,
        .rejected =
            model->cache_bytes(model->self, request->input_tokens + wanted - 1) > model->pool_bytes,
        .arrival_s = request->arrival_s,
        .input_tokens = request->input_tokens,
        .reused_tokens = request->prefilled.reused_tokens,
        .queue_s = request->prefilled.ready_s > 0 ? request->prefilled.queue_s : NAN,
        .ttft_s = NAN,
        .tpot_s = NAN,
        .latency_s = NAN,
        .energy_j = request->prefilled.energy_j,
    };
    struct wtl_entry *entry = outcome.rejected ? NULL : malloc(sizeof *entry);
    enum wtl_status status = WTL_OK;

    if (entry) {
        *entry =
            (struct wtl_entry){.request = *request, .wanted_tokens = wanted, .outcome = outcome};
        enqueue(rank, entry);
    } else if (outcome.rejected) {
        status =
            server->listener->ended(server->listener->self, &outcome, request,
                                    wtl_max(request->arrival_s, request->prefilled.ready_s), err);
    } else {
        status = wtl_fail_no_memory(err);
    }
    if (!entry)
        free(request->blocks);
    request->blocks = NULL;
    return status;
}
