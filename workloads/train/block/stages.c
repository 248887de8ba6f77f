#include "workloads/train/block/stages.h"

#include "base/approx.h"
#include "workloads/train/block/kernels.h"
#include "workloads/train/block/memo.h"

/* The head and the prediction modules, in layers of the same FLOPs. */
static double tail_layers(const struct wtl_job *job, const struct wtl_stages *stages)
{
    double tail_flops = 0, layer_flops = 0;

    for (int block = WTL_BLOCK_HEAD; block < stages->blocks; block++)
        *(block < WTL_BLOCK_LAYERS ? &tail_flops : &layer_flops) +=
            stages->counts[block] * stages->sizes[block].flops;
    return layer_flops > 0 ? tail_flops / layer_flops * job->arch->layers : 0;
}

/* The last of `count` stages takes as many layers as it can without becoming the slowest, and more
 * only if that relieves the others. */
static int balanced_last(int layers, int count, double tail)
{
    const int fewer = (int)wtl_clamp(floor((layers + tail) / count - tail), 0, layers);
    const double others = ceil((double)(layers - fewer) / (count - 1));

    return fewer < layers && fewer + 1 + tail <= others ? fewer + 1 : fewer;
}

static enum wtl_status split_layers(const struct wtl_job *job, struct wtl_stages *stages,
                                    struct wtl_error *err)
{
    const int layers = job->arch->layers, pp = job->layout.pp;
    const int first = pp > 1 ? job->query->first_stage_layers : WTL_UNSET;
    int last = pp > 1 ? job->query->last_stage_layers : WTL_UNSET;
    int rest = layers - (first > 0 ? first : 0), count = pp - (first != WTL_UNSET);

    if (last == WTL_UNSET && count > 1 && rest >= 0 &&
        (job->framework->balance_stages || rest % (count * job->layout.vpp) != 0))
        last = balanced_last(rest, count, tail_layers(job, stages));
    if (last != WTL_UNSET) {
        rest -= last;
        count--;
    }
    if (rest < 0 || (rest > 0 && count == 0))
        return wtl_fail(err, WTL_INVALID,
                        "first_stage_layers and last_stage_layers take %d of %d layers, with %d "
                        "stages for the rest; change them, or leave one out",
                        layers - rest, layers, count);

    int stage = 0;

    stages->first_layer[0] = 0;
    if (first != WTL_UNSET)
        stages->first_layer[++stage] = first;
    for (int i = 0; i < count; i++, stage++)
        stages->first_layer[stage + 1] =
            stages->first_layer[stage] + rest / count + (i < rest % count);
    stages->first_layer[pp] = layers;
    return WTL_OK;
}

static void count_layers(const struct wtl_arch *arch, int first_layer, int layers, double *counts)
{
    struct wtl_stage span;

    if (arch->kind_count == 1) {
        counts[WTL_BLOCK_LAYERS] = layers;
        return;
    }
    wtl_arch_span(arch, first_layer, layers, &span);
    for (int kind = 0; kind < arch->kind_count; kind++)
        counts[WTL_BLOCK_LAYERS + kind] = span.kind_layers[kind];
}

static void build_blocks(const struct wtl_job *job, struct wtl_stages *stages,
                         struct wtl_block_cost *costs, struct wtl_cost *rows)
{
    struct wtl_block_ops ops;
    struct wtl_kernel_memo kernels;

    kernels.count = 0;
    for (int block = 0; block < stages->blocks; block++) {
        if (stages->counts[block] <= 0) {
            stages->sizes[block] = (struct wtl_block_size){0};
            if (costs)
                costs[block] = (struct wtl_block_cost){0};
            continue;
        }
        wtl_block_lower(job, block, &ops);
        wtl_block_measure(job, &ops, &stages->sizes[block]);
        if (costs)
            wtl_block_cost(job, &ops, &stages->sizes[block], &kernels, &costs[block], rows,
                           stages->counts[block] / job->layout.pp);
    }
}

enum wtl_status wtl_stages_build(const struct wtl_job *job, struct wtl_stages *stages,
                                 struct wtl_block_cost *costs, struct wtl_cost *rows,
                                 struct wtl_error *err)
{
    struct wtl_block_memo memo;

    stages->blocks = WTL_BLOCK_LAYERS + job->arch->kind_count;
    stages->counts[WTL_BLOCK_EMBEDDING] = stages->counts[WTL_BLOCK_HEAD] = 1;
    stages->counts[WTL_BLOCK_MTP] = job->mtp;
    count_layers(job->arch, 0, job->arch->layers, stages->counts);
    if (!costs || rows) {
        build_blocks(job, stages, costs, rows);
        return split_layers(job, stages, err);
    }
    WTL_TRY(wtl_block_memo_open(&memo, job, err));
    if (!wtl_block_memo_recall(&memo, stages->blocks, stages->sizes, costs)) {
        build_blocks(&memo.job, stages, costs, NULL);
        wtl_block_memo_keep(&memo, stages->blocks, stages->sizes, costs);
    }
    return split_layers(job, stages, err);
}

void wtl_stage_blocks(const struct wtl_job *job, const struct wtl_stages *stages, int stage,
                      double counts[WTL_MAX_BLOCKS])
{
    const int *first = &stages->first_layer[stage];
    const bool last = stage == job->layout.pp - 1;

    counts[WTL_BLOCK_EMBEDDING] = stage == 0;
    counts[WTL_BLOCK_HEAD] = last;
    counts[WTL_BLOCK_MTP] = last ? job->query->mtp : 0;
    count_layers(job->arch, first[0], first[1] - first[0], counts);
}

bool wtl_stage_repeats(const struct wtl_job *job, const struct wtl_stages *stages, int stage)
{
    const int *first = &stages->first_layer[stage];

    return job->arch->kind_count == 1 && stage > 1 && stage < job->layout.pp - 1 &&
           first[1] - first[0] == first[0] - first[-1];
}

void wtl_stage_measure(const struct wtl_job *job, const struct wtl_stages *stages, int stage,
                       struct wtl_stage_size *size)
{
    struct wtl_block_size *sum = &size->sum;
    double counts[WTL_MAX_BLOCKS] = {0};

    *size = (struct wtl_stage_size){0};
    wtl_stage_blocks(job, stages, stage, counts);
    for (int block = 0; block < stages->blocks; block++) {
        const struct wtl_block_size *part = &stages->sizes[block];
        const double count = counts[block], trained = wtl_folds_sum(part->trained);
        const double bytes = trained * job->bytes.weight + wtl_folds_sum(part->frozen_bytes);

        if (count <= 0)
            continue;
        for (int fold = 0; fold < WTL_FOLD_COUNT; fold++) {
            sum->trained[fold] += count * part->trained[fold];
            sum->frozen_bytes[fold] += count * part->frozen_bytes[fold];
        }
        sum->saved_bytes += count * part->saved_bytes;
        sum->logits += count * part->logits;
        if (block < WTL_BLOCK_MTP) {
            size->end_bytes += bytes;
            size->end_trained = wtl_max(size->end_trained, part->trained[WTL_FOLD_DENSE]);
            continue;
        }
        size->layers += count;
        size->layer_bytes = wtl_max(size->layer_bytes, bytes);
        size->layer_trained = wtl_max(size->layer_trained, part->trained[WTL_FOLD_DENSE]);
        size->layer_saved_bytes = wtl_max(size->layer_saved_bytes, part->saved_bytes);
        sum->widest_bytes = wtl_max(sum->widest_bytes, part->widest_bytes);
        sum->working_bytes = wtl_max(sum->working_bytes, part->working_bytes);
    }
}
