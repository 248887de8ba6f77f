#include "workloads/train/block/memo.h"

#include <string.h>

#include "base/hash.h"

/* Entries are taken in turn, so the table is touched only as it fills. */
enum { ENTRIES = 4096, PLACES = 16384 };

struct entry {
    uint64_t tag; /* in a job's first; else 0 */
    struct wtl_block_size size;
    struct wtl_block_cost cost;
};

struct wtl_block_table {
    size_t next;
    uint16_t firsts[PLACES]; /* a job's first entry, by its tag */
    struct entry entries[ENTRIES];
};

/* Blocks ask only whether there is a pipeline, and whether it is interleaved. The number of
 * micro-batches and the shards matter only to how gradients are added up. */
static void narrow(struct wtl_job *job)
{
    struct wtl_layout *layout = &job->layout;

    job->query = NULL;
    layout->gpus = layout->dp = layout->global_batch = layout->pp_nodes = layout->islands = 0;
    layout->pp = layout->pp > 1 ? 2 : 1;
    layout->vpp = layout->vpp > 1 ? 2 : 1;
    memset(layout->copies, 0, sizeof layout->copies);
    if (job->zero < 2 || layout->pp > 1)
        memset(layout->shard, 0, sizeof layout->shard);
    if (job->framework->memory.persistent_gradients)
        layout->micro_batches = 1;
}

enum wtl_status wtl_block_memo_open(struct wtl_block_memo *memo, const struct wtl_job *job,
                                    struct wtl_error *err)
{
    memcpy(&memo->job, job, sizeof *job);
    narrow(&memo->job);
    memo->tag = wtl_hash_words(wtl_context_generation(job->context), &memo->job, sizeof *job);
    memo->table = wtl_context_scratch(job->context, WTL_SCRATCH_BLOCKS, sizeof *memo->table);
    return memo->table ? WTL_OK : wtl_fail_no_memory(err);
}

/* The first of a job's entries is the first to be written over. */
bool wtl_block_memo_recall(const struct wtl_block_memo *memo, int blocks,
                           struct wtl_block_size *sizes, struct wtl_block_cost *costs)
{
    const struct wtl_block_table *table = memo->table;
    const size_t first = table->firsts[(memo->tag >> 1) % PLACES];

    if (table->entries[first].tag != memo->tag)
        return false;
    for (int block = 0; block < blocks; block++) {
        const struct entry *entry = &table->entries[(first + (size_t)block) % ENTRIES];

        sizes[block] = entry->size;
        costs[block] = entry->cost;
    }
    return true;
}

void wtl_block_memo_keep(const struct wtl_block_memo *memo, int blocks,
                         const struct wtl_block_size *sizes, const struct wtl_block_cost *costs)
{
    struct wtl_block_table *table = memo->table;

    table->firsts[(memo->tag >> 1) % PLACES] = (uint16_t)table->next;
    for (int block = 0; block < blocks; block++) {
        table->entries[table->next] =
            (struct entry){block == 0 ? memo->tag : 0, sizes[block], costs[block]};
        table->next = (table->next + 1) % ENTRIES;
    }
}
