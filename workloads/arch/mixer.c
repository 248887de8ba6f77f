/* The table of mixers, and the traits that follow from it. */
#include "workloads/arch/layer.h"

const struct wtl_mixer_class *const wtl_mixer_classes[WTL_MIXER_COUNT] = {
#define MIXER(id, name, spellings) [WTL_MIXER_##id] = &wtl_mixer_##name,
#include "workloads/arch/mixers.def"
};

struct wtl_layer_traits wtl_layer_traits_of(const struct wtl_layer *layer)
{
    const bool attends = wtl_layer_attends(layer);
    const int span = layer->window > 0 ? layer->window : layer->chunk;

    return (struct wtl_layer_traits){
        .attends = attends,
        .recurs = wtl_layer_recurs(layer),
        .indexes = attends && layer->index.top_k > 0,
        .causal = layer->mask != WTL_MASK_BIDIRECTIONAL,
        .cached_tokens = span,
        .seen_tokens = layer->index.top_k > 0 ? layer->index.top_k : span,
    };
}

bool wtl_arch_treats_tokens_alike(const struct wtl_arch *arch)
{
    for (int kind = 0; kind < arch->kind_count; kind++) {
        const struct wtl_layer *layer = &arch->kinds[kind];

        if (layer->runs == WTL_RUNS_DECODE || layer->cross_tokens > 0)
            return false;
    }
    return true;
}

bool wtl_arch_has_one_phase_operators(const struct wtl_arch *arch)
{
    for (int kind = 0; kind < arch->kind_count; kind++)
        if (wtl_mixer_of(&arch->kinds[kind])->prompts_differ)
            return true;
    return false;
}

enum wtl_status wtl_need_key(int value, const char *key, const char *user, struct wtl_error *err)
{
    return value > 0 ? WTL_OK : wtl_fail(err, WTL_INVALID, "%s needs %s", user, key);
}

enum wtl_status wtl_need_divisor(int part, const char *part_key, int whole, const char *whole_key,
                                 struct wtl_error *err)
{
    if (part > 0 && whole % part != 0)
        return wtl_fail(err, WTL_INVALID, "%s is %d, but must divide the %d %s", part_key, part,
                        whole, whole_key);
    return WTL_OK;
}
