#include "workloads/serve/replica/memo.h"

#include "base/approx.h"
#include "workloads/serve/replica/op_memo.h"

/* Enough for every size of step under the usual token budget; touched only as it fills. The
 * last two count halves, since a batch that varies is costed between two whole ones. */
enum { TOKEN_SLOTS = 8192, DECODE_SLOTS = 2048, HEAD_SLOTS = 2048 };

struct entry {
    uint64_t tag; /* 0 if empty */
    double tokens;
    struct wtl_work work;
};

struct wtl_memo_table {
    struct entry mixed[TOKEN_SLOTS];
    struct entry decode[DECODE_SLOTS];
    struct entry head[HEAD_SLOTS];
    struct wtl_op_entry ops[WTL_OP_SLOTS];
};

enum wtl_status wtl_memo_open(struct wtl_memo *memo, struct wtl_context *context,
                              const struct wtl_replica *replica, struct wtl_error *err)
{
    memo->table = wtl_context_scratch(context, WTL_SCRATCH_STEPS, sizeof *memo->table);
    memo->tag = wtl_replica_tag(replica, context);
    memo->by_phase = wtl_arch_has_one_phase_operators(replica->how.arch);
    memo->by_total = wtl_arch_treats_tokens_alike(replica->how.arch) &&
                     !(memo->by_phase && replica->overlap_dispatch);
    return memo->table ? WTL_OK : wtl_fail_no_memory(err);
}

/* Neighbouring sizes take neighbouring slots, so one replica's sizes never evict each other.
 * Returns whether the entry has the work; if not, it has been emptied for it. */
static bool find(struct entry *entries, size_t count, uint64_t tag, double tokens,
                 struct entry **found)
{
    struct entry *entry = &entries[((tag >> 1) + (uint64_t)wtl_min(tokens, 0x1p52)) % count];

    *found = entry;
    if (entry->tag == tag && entry->tokens == tokens)
        return true;
    *entry = (struct entry){.tag = tag, .tokens = tokens};
    return false;
}

void wtl_memo_add_uneven_tokens(const struct wtl_memo *memo, const struct wtl_replica *replica,
                                const struct wtl_batch *batch, struct wtl_work *work)
{
    const struct wtl_op_memo ops = {memo->table ? memo->table->ops : NULL, WTL_OP_SLOTS, memo->tag};

    work->ops = ops.entries ? &ops : NULL;
    wtl_replica_add_tokens(replica, batch, work);
    work->ops = NULL;
}

void wtl_memo_add_tokens(const struct wtl_memo *memo, const struct wtl_replica *replica,
                         const struct wtl_batch *batch, struct wtl_work *work)
{
    const struct wtl_load load = wtl_load_of(batch);
    const struct wtl_batch alike = {{{load.tokens, 1, 1, !load.has_prefill}}, 1};
    const bool singles = !load.has_prefill && load.tokens == load.sequences;
    struct wtl_memo_table *table = memo->table;
    const bool apart = memo->by_phase && load.has_prefill;
    struct wtl_work part = {.rows = work->rows,
                            .takes = apart ? WTL_TAKES_THE_REST : WTL_TAKES_ALL};
    struct entry *entry;

    if (!memo->by_total && !singles) {
        wtl_memo_add_uneven_tokens(memo, replica, batch, work);
        return;
    }
    if (apart) {
        work->takes = WTL_TAKES_ONE_PHASE;
        wtl_memo_add_uneven_tokens(memo, replica, batch, work);
        work->takes = WTL_TAKES_ALL;
    }
    if (!table || work->rows) {
        wtl_replica_add_tokens(replica, &alike, &part);
        part.rows = NULL;
        wtl_work_add(work, &part, 1);
    } else {
        if (load.has_prefill
                ? !find(table->mixed, TOKEN_SLOTS, memo->tag, load.tokens, &entry)
                : !find(table->decode, DECODE_SLOTS, memo->tag, 2 * load.tokens, &entry)) {
            entry->work.takes = part.takes;
            wtl_replica_add_tokens(replica, &alike, &entry->work);
        }
        wtl_work_add(work, &entry->work, 1);
    }
}

void wtl_memo_add_head(const struct wtl_memo *memo, const struct wtl_replica *replica,
                       double sampled_tokens, struct wtl_work *work)
{
    struct wtl_work part = {.rows = work->rows};
    struct entry *entry;

    if (!memo->table || work->rows) {
        wtl_replica_add_head(replica, sampled_tokens, &part);
        part.rows = NULL;
        wtl_work_add(work, &part, 1);
        return;
    }
    if (!find(memo->table->head, HEAD_SLOTS, memo->tag, 2 * sampled_tokens, &entry))
        wtl_replica_add_head(replica, sampled_tokens, &entry->work);
    wtl_work_add(work, &entry->work, 1);
}
