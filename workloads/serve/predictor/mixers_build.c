/* Fills the mixers' tables from the full model. */
#include "workloads/serve/predictor/mixers.h"

#include "base/approx.h"

#define LONGEST_CONTEXT 0x1p20
#define TILE_TOKENS 64.0
#define USUAL_CONTEXT 8192.0
#define USUAL_CHUNKS 4.0 /* short ones, in one step */

struct sampling {
    struct wtl_service service; /* with only the tables' kinds of layer */
    const struct wtl_mixer_tables *tables;
    bool is_alone;          /* those layers have no other part */
    double resume_launches; /* left out of the tables */
    struct wtl_group last_group;
    struct wtl_amounts last;
};

static enum wtl_mixer_part part_of_row(int row)
{
    if (row == WTL_ROLE_INDEXER)
        return WTL_MIXER_PART_INDEXER;
    return row == WTL_ROLE_STATE ? WTL_MIXER_PART_STATE : WTL_MIXER_PART_ATTENTION;
}

static struct wtl_amounts cost_draft(struct wtl_service *service, const struct wtl_group *group)
{
    struct wtl_work work = {0};

    service->request.context = group->kv_len;
    if (group->decode)
        wtl_draft_add_decode(service, group->sequences, &work);
    else
        wtl_draft_add_prefill(service, group, &work);
    return wtl_amounts_of(&work);
}

static struct wtl_amounts cost_mixers(const struct sampling *sampling,
                                      const struct wtl_group *group)
{
    struct wtl_work work = {0};

    if (sampling->is_alone) {
        wtl_replica_add_context(&sampling->service.replica, group, &work);
    } else {
        struct wtl_cost rows[WTL_ROW_COUNT] = {{0}};

        work.rows = rows;
        wtl_replica_add_context(&sampling->service.replica, group, &work);
        work.rows = NULL;
        work.cost = (struct wtl_cost){0};
        for (int row = 0; row < WTL_ROW_COUNT; row++)
            if (rows[row].time_s > 0 && part_of_row(row) == sampling->tables->part)
                wtl_cost_add(&work.cost, &rows[row], 1);
        if (sampling->tables->part != WTL_MIXER_PART_ATTENTION)
            work.stream_s = work.stall_s = 0;
    }
    return wtl_amounts_of(&work);
}

/* Knots that no batch can reach all map to the same group, one after another. */
static struct wtl_amounts sample_group(struct sampling *sampling, struct wtl_group group)
{
    const struct wtl_group *last = &sampling->last_group;

    if (group.decode) {
        group.q_len = wtl_decode_tokens(&sampling->service);
        group.kv_len += group.q_len - 1;
    }
    if (group.sequences != last->sequences || group.q_len != last->q_len ||
        group.kv_len != last->kv_len || group.decode != last->decode) {
        sampling->last = sampling->tables->part == WTL_MIXER_PART_DRAFT
                             ? cost_draft(&sampling->service, &group)
                             : cost_mixers(sampling, &group);
        if (!group.decode && group.kv_len > group.q_len)
            sampling->last.of[WTL_AMOUNT_LAUNCHES] -= sampling->resume_launches;
        sampling->last_group = group;
    }
    return sampling->last;
}

/* More keys than so many decodes can have are costed as more decodes. */
static struct wtl_amounts sample_decode(void *self, double decodes, double keys)
{
    struct sampling *sampling = self;
    const double longest = wtl_min(sampling->tables->reach, LONGEST_CONTEXT);
    const double context = wtl_max(keys / decodes, 1);

    return sample_group(sampling, (struct wtl_group){wtl_max(decodes, keys / longest), 1,
                                                     wtl_min(context, longest), true});
}

/* Prefills that have these totals, or the prompt with these pairs if its keys are too few. */
static struct wtl_group prefills_with(const struct wtl_mixer_tables *tables, double keys,
                                      double pairs)
{
    const double window = tables->reach;
    const double seen = wtl_min(keys, window);
    const double in_window = wtl_max(keys - window, 0); /* queries that can see a whole one */
    const double left = pairs - in_window * window, b = seen + 0.5;
    struct wtl_group group = {1, 0, keys, false};

    if (left <= 0) {
        /* Each request has q w pairs and q + w - 1 keys. */
        group.q_len = wtl_max(pairs * (window - 1) / (keys * window - pairs), 2);
        group.kv_len = group.q_len + window - 1;
        group.sequences = wtl_max(keys / group.kv_len, 1);
    } else if (!tables->triangular) {
        group.kv_len = wtl_max(keys, wtl_max(sqrt(pairs), pairs / window));
        group.q_len = pairs / wtl_min(group.kv_len, window);
    } else if (2 * left < seen * (seen + 1)) {
        /* The q queries before those see k, k - 1, ... keys: q k - q (q - 1) / 2 pairs. */
        group.q_len = in_window + 2 * left / (b + sqrt(b * b - 2 * left));
    } else if (2 * pairs < window * (window + 1)) {
        group.q_len = sqrt(2 * pairs + 0.25) - 0.5;
    } else {
        group.q_len = pairs / window + (window - 1) / 2;
    }
    group.q_len = wtl_max(group.q_len, 2);
    group.kv_len = wtl_max(group.kv_len, group.q_len);
    return group;
}

static struct wtl_amounts sample_prefill(void *self, double keys, double pairs)
{
    struct sampling *sampling = self;
    const struct wtl_mixer_tables *tables = sampling->tables;
    /* Far past what these keys allow, a knot only has to be no lower than its neighbours. */
    const double possible = wtl_min(pairs, 8 * keys * wtl_min(keys, tables->reach));

    struct wtl_group group = prefills_with(tables, keys, possible);

    /* Knots are round numbers, so a short chunk comes out as a round number and a bit, and would
     * pay for one more tile than its neighbours. With many keys, one within a tile is more often
     * several. */
    if (group.q_len < keys / 16 && keys <= tables->reach) {
        group.q_len = wtl_max(possible / keys, 2);
        if (group.q_len <= TILE_TOKENS)
            group.sequences = wtl_clamp(floor(keys / USUAL_CONTEXT), 1, USUAL_CHUNKS);
        group.kv_len = keys / group.sequences;
    }
    return sample_group(sampling, group);
}

static struct wtl_amounts sample_scan(void *self, double prefills, double tokens)
{
    const double length = wtl_max(tokens / prefills, 2);

    return sample_group(self, (struct wtl_group){prefills, length, length, false});
}

static struct wtl_amounts sample_state(void *self, double decodes, double keys)
{
    (void)keys;
    return sample_group(self, (struct wtl_group){decodes, 1, 1, true});
}

/* Where the model contradicts itself, usual contexts win over those of a few tokens or a million.
 */
static double weigh_decode(double decodes, double keys)
{
    const double shortest = 64, longest = 32768, context = keys / decodes;
    const double nearness = wtl_min(wtl_min(context / shortest, longest / context), 1);

    return nearness * nearness * nearness;
}

static const struct wtl_surface_spec attention_decodes = {
    {2, 10}, {1, 23}, sample_decode, weigh_decode};
static const struct wtl_surface_spec attention_prefills = {{0, 21}, {2, 36}, sample_prefill, NULL};
static const struct wtl_surface_spec state_decodes = {{2, 10}, {0, 1}, sample_state, NULL};
static const struct wtl_surface_spec draft_decodes = {
    {1, 10}, {0, 23}, sample_decode, weigh_decode};
static const struct wtl_surface_spec prompts = {{0, 10}, {1, 18}, sample_scan, NULL};

/* Latent attention expands a prompt's cached keys in kernels of their own. Their launches vanish as
 * the new tokens grow to fill the context, which a rising table cannot show. */
static double count_resume_launches(const struct sampling *sampling)
{
    const double tokens = 64;
    const struct wtl_group fresh = {1, tokens, tokens, false};
    const struct wtl_group resumed = {1, tokens, 2 * tokens, false};

    /* Which dp rank is the busiest can change as tokens are added, and time must not fall. */
    if (sampling->tables->part != WTL_MIXER_PART_ATTENTION || sampling->service.replica.dp > 1)
        return 0;
    return wtl_max(cost_mixers(sampling, &resumed).of[WTL_AMOUNT_LAUNCHES] -
                       cost_mixers(sampling, &fresh).of[WTL_AMOUNT_LAUNCHES],
                   0);
}

static bool build_tables(struct wtl_mixer_tables *tables, const struct wtl_service *service,
                         bool is_alone, struct wtl_arena *arena)
{
    static const struct wtl_surface_spec *const specs[][2] = {
        [WTL_MIXER_PART_ATTENTION] = {&attention_decodes, &attention_prefills},
        [WTL_MIXER_PART_INDEXER] = {&attention_decodes, &attention_prefills},
        [WTL_MIXER_PART_STATE] = {&state_decodes, &prompts},
        [WTL_MIXER_PART_DRAFT] = {&draft_decodes, &prompts},
    };
    struct sampling sampling = {.service = *service, .tables = tables, .is_alone = is_alone};

    for (int kind = 0; kind < service->replica.how.arch->kind_count; kind++)
        if (!(tables->kinds >> kind & 1))
            sampling.service.replica.whole.kind_layers[kind] = 0;
    tables->resume_launches = sampling.resume_launches = count_resume_launches(&sampling);
    return wtl_surface_build(&tables->decode, specs[tables->part][0], &sampling, arena) &&
           wtl_surface_build(&tables->prefill, specs[tables->part][1], &sampling, arena);
}

static void join(struct wtl_mixers *mixers, int kind, enum wtl_mixer_part part, int reach,
                 bool triangular)
{
    const struct wtl_mixer_tables wanted = {
        .part = part, .reach = reach > 0 ? (uint32_t)reach : UINT32_MAX, .triangular = triangular};
    int at = 0;

    while (at < mixers->count &&
           (mixers->tables[at].part != part || mixers->tables[at].reach != wanted.reach ||
            mixers->tables[at].triangular != triangular))
        at++;
    if (at == mixers->count) {
        for (mixers->count++; at > 0 && mixers->tables[at - 1].reach > wanted.reach; at--)
            mixers->tables[at] = mixers->tables[at - 1];
        mixers->tables[at] = wanted;
    }
    mixers->tables[at].kinds |= (uint32_t)1 << kind;
}

bool wtl_mixers_build(struct wtl_mixers *mixers, const struct wtl_service *service,
                      struct wtl_arena *arena)
{
    const struct wtl_replica *replica = &service->replica;
    struct wtl_arch arch = *replica->how.arch;
    struct wtl_service windowed = *service;
    uint32_t split_kinds = 0;

    windowed.replica.how.arch = &arch;
    mixers->count = 0;
    mixers->ranks = replica->dp;
    for (int kind = 0; kind < arch.kind_count; kind++) {
        struct wtl_layer *layer = &arch.kinds[kind];
        const struct wtl_layer_traits traits = wtl_layer_traits_of(layer);

        if (!replica->whole.kind_layers[kind])
            continue;
        if (traits.recurs)
            join(mixers, kind, WTL_MIXER_PART_STATE, 1, false);
        if (!traits.attends)
            continue;
        join(mixers, kind, WTL_MIXER_PART_ATTENTION,
             replica->how.fusion.attention ? traits.seen_tokens : 0,
             traits.causal && replica->how.fusion.attention);
        if (traits.indexes)
            join(mixers, kind, WTL_MIXER_PART_INDEXER, 0, traits.causal);
        split_kinds |= (uint32_t)(traits.recurs || traits.indexes) << kind;
        /* Chunked attention starts afresh at each boundary. Time must not, so it counts as a
         * window. */
        if (layer->chunk > 0 && layer->window == 0)
            layer->window = layer->chunk;
        layer->chunk = 0;
    }
    if (service->draft.kind != WTL_SPECULATION_NONE)
        join(mixers, 0, WTL_MIXER_PART_DRAFT, 0, true);
    if (mixers->count == 0) /* a table also counts the batch */
        join(mixers, 0, WTL_MIXER_PART_STATE, 1, false);
    for (int i = 0; i < mixers->count; i++)
        if (!build_tables(&mixers->tables[i], &windowed, !(mixers->tables[i].kinds & split_kinds),
                          arena))
            return false;
    return true;
}
