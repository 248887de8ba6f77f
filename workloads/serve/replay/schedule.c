#include "workloads/serve/replay/entry.h"

#include "base/approx.h"

#include <stdlib.h>

double wtl_rank_free_bytes(const struct wtl_rank *rank)
{
    return rank->server->model->pool_bytes - rank->held_bytes +
           (double)rank->prefixes.shared * rank->server->shared_bytes;
}

enum wtl_status wtl_entry_pin(struct wtl_rank *rank, struct wtl_entry *entry, struct wtl_error *err)
{
    const struct wtl_arrival *request = &entry->request;

    while (entry->pinned < request->block_count &&
           (double)(entry->pinned + 1) * rank->server->model->block_tokens <= entry->computed) {
        if (!wtl_prefix_cache_pin(&rank->prefixes, request->blocks[entry->pinned]))
            return wtl_fail_no_memory(err);
        entry->pinned++;
    }
    return WTL_OK;
}

void wtl_entry_release(struct wtl_rank *rank, struct wtl_entry *entry)
{
    wtl_prefix_cache_unpin(&rank->prefixes, entry->request.blocks, entry->pinned);
    rank->held_bytes -= entry->held_bytes;
    entry->held_bytes = 0;
    entry->pinned = 0;
}

/* What the entry holds once its next step is over. A prompt's memory is set aside whole. */
static double bytes_needed(const struct wtl_server_model *model, const struct wtl_entry *entry)
{
    const double in_all = entry->request.input_tokens + entry->wanted_tokens - 1;
    const double next =
        wtl_entry_is_decoding(entry) ? entry->computed + model->decode_tokens : entry->prompt;

    return model->cache_bytes(
        model->self, wtl_policy_held_tokens(&model->policy, wtl_min(next, in_all), in_all));
}

static void preempt_newest(struct wtl_rank *rank)
{
    struct wtl_entry *entry = rank->running[--rank->running_count];

    wtl_entry_release(rank, entry);
    entry->prompt = entry->request.input_tokens + floor(entry->generated);
    entry->computed = 0;
    entry->outcome.preemptions++;
    entry->next = rank->first_waiting;
    rank->first_waiting = entry;
    if (!entry->next)
        rank->last_waiting = entry;
}

/* Makes room for the running requests' next tokens. Returns whether any had to go for it. */
static bool grow_running(struct wtl_rank *rank)
{
    const size_t before = rank->running_count;

    rank->held_bytes = 0;
    for (size_t i = 0; i < rank->running_count; i++) {
        struct wtl_entry *entry = rank->running[i];

        entry->held_bytes = bytes_needed(rank->server->model, entry);
        rank->held_bytes += entry->held_bytes;
    }
    while (rank->running_count > 1 && wtl_rank_free_bytes(rank) < 0)
        preempt_newest(rank);
    return rank->running_count < before;
}

static void evict_prefixes(struct wtl_rank *rank)
{
    /* Bounds the table for a model whose cache costs next to nothing. */
    const double max_blocks = 1 << 20;
    const struct wtl_server_model *model = rank->server->model;

    if (!rank->prefixes.unused)
        return;

    const double block_bytes = model->cache_bytes(model->self, model->block_tokens);
    const double room = block_bytes > 0 ? wtl_rank_free_bytes(rank) / block_bytes : 0;

    wtl_prefix_cache_trim(&rank->prefixes, wtl_min(room, max_blocks));
}

static bool is_handed_over(const struct wtl_entry *entry)
{
    return entry->request.prefilled.ready_s > 0 && !entry->outcome.preemptions;
}

/* The last token is always computed, for its logits. */
static double reusable_tokens(const struct wtl_rank *rank, const struct wtl_entry *entry,
                              size_t *pinned_by_others)
{
    const struct wtl_arrival *request = &entry->request;
    const struct wtl_server_model *model = rank->server->model;
    const size_t blocks = wtl_prefix_cache_match(&rank->prefixes, request->blocks,
                                                 request->block_count, pinned_by_others);
    const double stated =
        wtl_or(request->cached_tokens, floor(model->prefix_hit_rate * request->input_tokens));

    const double found = wtl_max((double)blocks * model->block_tokens, entry->restored_tokens);

    if (is_handed_over(entry))
        return request->input_tokens;
    return wtl_min(request->block_count ? found : stated, request->input_tokens - 1);
}

/* Tokens of a prompt that fit in a step which has `left` of its budget. */
static double chunk_of(const struct wtl_server_model *model, double remaining, double left,
                       bool is_first_prompt)
{
    const double chunk = wtl_policy_chunk(&model->policy, remaining, left, is_first_prompt);

    return wtl_policy_chunk(&model->policy, chunk, model->max_chunk, true);
}

static enum wtl_status widen(struct wtl_rank *rank, struct wtl_error *err)
{
    const size_t room = 2 * rank->running_room + 16;
    struct wtl_entry **running = realloc(rank->running, room * sizeof(struct wtl_entry *));

    if (!running)
        return wtl_fail_no_memory(err);
    rank->running = running;

    struct wtl_sequence *batch = realloc(rank->batch, room * sizeof *batch);

    if (!batch)
        return wtl_fail_no_memory(err);
    rank->batch = batch;
    rank->running_room = room;
    return WTL_OK;
}

/* Starts the first waiting request if it can run, with `*chunk` of its prompt. */
static enum wtl_status admit(struct wtl_rank *rank, double left, bool is_first_prompt,
                             double *chunk, struct wtl_error *err)
{
    const struct wtl_server_model *model = rank->server->model;
    struct wtl_entry *entry = rank->first_waiting;
    size_t shared = 0;

    *chunk = 0;
    if (!entry || !wtl_server_sees(rank->server, entry) ||
        rank->running_count >= model->max_running)
        return WTL_OK;

    const double reused = reusable_tokens(rank, entry, &shared);
    const double bytes = bytes_needed(model, entry);

    if (rank->running_count &&
        bytes - (double)shared * rank->server->shared_bytes > wtl_rank_free_bytes(rank))
        return WTL_OK;
    *chunk = chunk_of(model, entry->prompt - reused, left, is_first_prompt);
    if (*chunk == 0 && !is_handed_over(entry))
        return WTL_OK;
    if (rank->running_count == rank->running_room)
        WTL_TRY(widen(rank, err));
    if (is_handed_over(entry)) {
        entry->generated = 1;
        entry->first_token_s = entry->last_token_s = rank->server->clock_s;
    } else if (!entry->outcome.preemptions) {
        entry->outcome.reused_tokens = reused;
        entry->outcome.queue_s = rank->server->clock_s - entry->ready_s;
    }
    entry->computed = reused;
    entry->common_tokens = wtl_min((double)shared * model->block_tokens, reused);
    entry->held_bytes = bytes;
    rank->held_bytes += bytes;
    rank->first_waiting = entry->next;
    rank->batch[rank->running_count] =
        (struct wtl_sequence){(uint32_t)wtl_max(*chunk, 1), (uint32_t)reused};
    rank->running[rank->running_count++] = entry;
    WTL_TRY(wtl_entry_pin(rank, entry, err));
    evict_prefixes(rank);
    return WTL_OK;
}

static double decodes_in(const struct wtl_rank *rank)
{
    size_t count = 0;

    for (size_t i = 0; i < rank->running_count; i++)
        count += wtl_entry_is_decoding(rank->running[i]);
    return (double)count;
}

/* Prompts that go alone hold up the micro-batches that they fall on, each on any of B, and the
 * others still decode. Multiples of the golden ratio spread that share over the requests. */
static void stall_decodes(struct wtl_rank *rank, int prompts, double prompt_tokens)
{
    const double golden = 0.6180339887498949;
    const struct wtl_server_model *model = rank->server->model;
    const double stalled = wtl_max(1 - pow(1 - 1 / wtl_max(model->stages, 1), prompts),
                                   prompt_tokens / model->token_budget);

    for (size_t i = 0; i < rank->running_count; i++) {
        const double place = golden * (double)(i + rank->running_count);

        if (wtl_entry_is_decoding(rank->running[i]) && place - floor(place) < stalled)
            rank->batch[i].new_tokens = 0;
    }
}

enum wtl_status wtl_schedule(struct wtl_rank *rank, bool *decodes_only, struct wtl_error *err)
{
    const struct wtl_server_model *model = rank->server->model;
    const bool preempted = grow_running(rank);
    const double decodes = decodes_in(rank);
    const double budget = wtl_policy_prompt_room(&model->policy, model->token_budget, decodes);
    double prefill = 0;
    int prompts = 0; /* each of a pipeline's micro-batches has a first */

    evict_prefixes(rank);
    for (size_t i = 0; i < rank->running_count; i++) {
        const struct wtl_entry *entry = rank->running[i];
        double tokens = 1, context = entry->computed;

        if (!wtl_entry_is_decoding(entry)) {
            tokens = chunk_of(model, entry->prompt - entry->computed, budget - prefill,
                              prompts < wtl_max(model->stages, 1));
            prefill += tokens;
            prompts += tokens > 0;
        } else if (entry->common_tokens > 0 && model->shared_saving) {
            context -= model->shared_saving(model->self, entry->common_tokens, decodes);
        }
        rank->batch[i] = (struct wtl_sequence){(uint32_t)tokens, (uint32_t)context};
    }
    for (size_t before = SIZE_MAX; !preempted && before != rank->running_count;) {
        double chunk = 0;

        before = rank->running_count;
        WTL_TRY(admit(rank, budget - prefill, prompts < wtl_max(model->stages, 1), &chunk, err));
        prefill += chunk;
        prompts += chunk > 0;
    }
    *decodes_only &= prefill == 0;
    if (prefill > 0 && wtl_policy_mixed_share(&model->policy) == 0)
        stall_decodes(rank, prompts, prefill);
    return WTL_OK;
}
