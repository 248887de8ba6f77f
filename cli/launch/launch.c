#include "cli/launch/launch.h"

#include "cli/common/flags.h"
#include "cli/common/format.h"
#include "cli/common/predictions.h"
#include "cli/launch/derive.h"
#include "cli/launch/setup.h"
#include "cli/launch/shell.h"
#include "cli/launch/write.h"
#include "workloads/query/pools.h"

#include <math.h>
#include <string.h>

static void add_word_flag(struct wtl_text *out, const char *flag, const char *value)
{
    wtl_text_printf(out, " %s ", flag);
    wtl_add_shell_word(out, value);
}

static bool is_whole(double value)
{
    return value >= 1 && fabs(value - round(value)) <= 1e-12 * value;
}

/* As a person would type it: 2000/min and 1.5T. */
static void add_typed_value(struct wtl_text *out, const struct wtl_query *query, enum wtl_key key)
{
    if (key == WTL_KEY_rate && !is_whole(1e6 * query->rate) && is_whole(60 * query->rate))
        wtl_text_printf(out, "%.0f/min", 60 * query->rate);
    else if (key == WTL_KEY_train_tokens && is_whole(query->train_tokens / 1e9))
        wtl_text_printf(out, query->train_tokens < 1e12 ? "%.12gB" : "%.12gT",
                        query->train_tokens / (query->train_tokens < 1e12 ? 1e9 : 1e12));
    else
        wtl_add_key_value(out, query, key);
}

void wtl_add_query_command(struct wtl_text *out, const struct wtl_arguments *arguments,
                           const struct wtl_query *query)
{
    struct wtl_text value = {0};

    wtl_text_printf(out, "wattline %s", wtl_kind_names[query->kind]);
    for (enum wtl_key key = wtl_query_next_given(query, WTL_KEY_kind + 1); key < WTL_KEY_COUNT;
         key = wtl_query_next_given(query, (int)key + 1)) {
        wtl_text_clear(&value);
        add_typed_value(&value, query, key);
        add_word_flag(out, wtl_flag_name(wtl_query_table.fields[key].name).text,
                      value.data ? value.data : "");
    }
    for (int i = 0; i < query->override_count; i++) {
        const struct wtl_override *override = &query->overrides[i];

        wtl_text_clear(&value);
        wtl_text_printf(&value, "%s.%s=%s", wtl_query_table.fields[override->target].name,
                        override->field, override->value);
        add_word_flag(out, "--set", value.data ? value.data : "");
    }
    if (*arguments->calibration)
        add_word_flag(out, "--calibration", arguments->calibration);
    for (size_t i = 0; i < arguments->model_path_count; i++)
        add_word_flag(out, "--model-path", arguments->model_paths[i]);
    out->failed |= value.failed;
    wtl_text_free(&value);
}

static void add_comment(struct wtl_text *out, const char *text)
{
    if (!text)
        return;
    wtl_text_add(out, "# ");
    wtl_add_terminal_text(out, text);
    wtl_text_add(out, "\n");
}

static const struct wtl_node *table_of(const struct wtl_facts *facts)
{
    const struct wtl_node *table;

    for (size_t i = 0; (table = wtl_launch_table_at(facts->arena, i)); i++)
        if (wtl_node_get(table, "command") &&
            wtl_node_lists(table, "software", wtl_facts_get(facts, "software")))
            return table;
    return NULL;
}

static void add_commands(struct wtl_text *out, const struct wtl_facts *facts, const char *remark,
                         bool last)
{
    const struct wtl_node *table = table_of(facts);
    const bool quantises = wtl_facts_get(facts, "dtype") && wtl_node_get(table, "quantises");

    wtl_write_command(out, wtl_launch_table(facts->arena, "nvidia-smi"), facts, NULL);
    if (!table) {
        add_comment(out, "No launch line is known for this software");
        return;
    }
    wtl_write_command(out, table, facts, remark);
    if (!last)
        return;
    add_comment(out, quantises ? NULL : wtl_facts_get(facts, "checkpoint_note"));
    add_comment(out, wtl_facts_get(facts, "note"));
    add_comment(out, wtl_facts_get(facts, "several_nodes") ? wtl_node_get_text(table, "nodes_note")
                                                           : NULL);
    add_comment(out, wtl_node_get_text(table, "note"));
}

static enum wtl_status add_pool(struct wtl_text *out, struct wtl_context *context,
                                const struct wtl_query *query, const char *role, int replicas,
                                struct wtl_arena *arena)
{
    const bool prefills = role && strcmp(role, "prefill") == 0;
    struct wtl_facts facts = {.arena = arena};
    struct wtl_error remark;
    struct wtl_query pool;

    wtl_pool_query(query, prefills, &pool);
    WTL_TRY(wtl_derive_server(context, &pool, role, &facts, NULL));
    wtl_error_set(&remark, "%d %s%sreplica%s on %s", replicas, role ? role : "", role ? " " : "",
                  replicas == 1 ? "" : "s", pool.gpu);
    add_commands(out, &facts, remark.message, !prefills);
    return WTL_OK;
}

static enum wtl_status add_programs(struct wtl_text *out, struct wtl_context *context,
                                    const struct wtl_query *query, const struct wtl_result *result,
                                    struct wtl_arena *arena)
{
    const bool has_pools = wtl_is_disaggregated(query);
    struct wtl_facts facts = {.arena = arena};

    if (query->kind == WTL_KIND_TRAIN) {
        WTL_TRY(wtl_derive_job(context, query, &facts, NULL));
        add_commands(out, &facts, NULL, true);
        return WTL_OK;
    }
    if (has_pools)
        WTL_TRY(add_pool(out, context, query, "prefill",
                         wtl_prefill_replicas(query, result->value.total_gpus), arena));
    return add_pool(out, context, query, has_pools ? "decode" : NULL, query->replicas, arena);
}

static bool same_model(struct wtl_context *context, const struct wtl_query *a,
                       const struct wtl_query *b, enum wtl_key key)
{
    const struct wtl_arch *first = NULL, *second = NULL;

    return wtl_context_arch(context, a, key, &first, NULL) == WTL_OK &&
           wtl_context_arch(context, b, key, &second, NULL) == WTL_OK &&
           strcmp(first->name, second->name) == 0 && first->dtype == second->dtype;
}

static bool is_said(struct wtl_context *context, const struct wtl_query *query,
                    const struct wtl_query *said, enum wtl_key key)
{
    const struct wtl_field *field = &wtl_query_table.fields[key];
    const double value = wtl_field_number(field, query), rounding = 1e-4;

    if (key == WTL_KEY_model || key == WTL_KEY_draft_model)
        return same_model(context, query, said, key);
    if (field->type == WTL_FIELD_TEXT)
        return strcmp((const char *)query + field->offset, (const char *)said + field->offset) == 0;
    return fabs(wtl_field_number(field, said) - value) <=
           (field->type == WTL_FIELD_REAL ? rounding * value : 0);
}

/* The commands are read back, and whatever of the query they do not give is listed. */
static void add_left(struct wtl_text *out, const char *commands, struct wtl_context *context,
                     const struct wtl_query *query, struct wtl_arena *arena)
{
    struct wtl_setup setup = {"launch",         false,           NULL, {.arena = arena},
                              {.arena = arena}, {.arena = arena}};
    struct wtl_text left = {0}, value = {0};
    struct wtl_query said;

    wtl_query_init(&said);
    (void)wtl_setup_read(context, commands, &setup, NULL);
    for (size_t i = 0; i < setup.keys.count; i++)
        (void)wtl_query_set(&said, setup.keys.items[i].name, setup.keys.items[i].value, NULL);
    for (enum wtl_key key = wtl_query_next_given(query, WTL_KEY_kind + 1); key < WTL_KEY_COUNT;
         key = wtl_query_next_given(query, (int)key + 1)) {
        wtl_text_clear(&value);
        add_typed_value(&value, query, key);
        if (value.length && !is_said(context, query, &said, key))
            add_word_flag(&left, wtl_flag_name(wtl_query_table.fields[key].name).text, value.data);
    }
    for (int i = 0; i < query->override_count; i++) {
        const struct wtl_override *override = &query->overrides[i];

        wtl_text_clear(&value);
        wtl_text_printf(&value, "--%s.%s", wtl_query_table.fields[override->target].name,
                        override->field);

        const char *given =
            value.data ? wtl_facts_get(&setup.keys, value.data + strlen("--")) : NULL;

        if (!given || strcmp(given, override->value) != 0)
            add_word_flag(&left, value.data ? value.data : "", override->value);
    }
    wtl_text_add(out, WTL_LEFT_COMMENT);
    wtl_add_terminal_text(out, left.length ? left.data : "");
    wtl_text_add(out, "\n");
    out->failed |= left.failed || value.failed;
    wtl_text_free(&left);
    wtl_text_free(&value);
}

void wtl_add_launch(struct wtl_text *out, struct wtl_context *context,
                    const struct wtl_query *query, const struct wtl_result *result)
{
    struct wtl_arena arena = {0};
    struct wtl_text commands = {0};

    /* The query has been answered, so only memory can fail. */
    out->failed |=
        add_programs(&commands, context, query, result, &arena) != WTL_OK || commands.failed;
    if (!out->failed && commands.data) {
        wtl_text_add(out, commands.data);
        add_left(out, commands.data, context, query, &arena);
    }
    wtl_text_free(&commands);
    wtl_arena_free(&arena);
}
