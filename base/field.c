#include "base/field.h"

#include <limits.h>
#include <math.h>
#include <string.h>

/* Far beyond any real quantity, yet a product of ten of them is still finite. */
static const double largest_real = 1e30;

static const char *const flag_choices[] = {"false|no|off|n", "true|yes|on|y", NULL};

static double upper_limit(const struct wtl_field *field)
{
    if (field->max != 0)
        return field->max;
    if (field->type == WTL_FIELD_FLAG || field->dimension == WTL_FRACTION)
        return 1;
    return field->type == WTL_FIELD_REAL ? largest_real : INT_MAX;
}

static void store(const struct wtl_field *field, void *object, double value)
{
    char *member = (char *)object + field->offset;

    if (field->type == WTL_FIELD_REAL) {
        memcpy(member, &value, sizeof value);
    } else {
        const int whole = isnan(value) ? WTL_UNSET : (int)value;

        memcpy(member, &whole, sizeof whole);
    }
}

double wtl_field_number(const struct wtl_field *field, const void *object)
{
    const char *member = (const char *)object + field->offset;
    double real;
    int whole;

    if (field->type == WTL_FIELD_TEXT)
        return NAN;
    if (field->type == WTL_FIELD_REAL) {
        memcpy(&real, member, sizeof real);
        return real;
    }
    memcpy(&whole, member, sizeof whole);
    return whole == WTL_UNSET ? (double)NAN : whole;
}

bool wtl_field_is_set(const struct wtl_field *field, const void *object)
{
    if (field->type == WTL_FIELD_TEXT)
        return ((const char *)object)[field->offset] != '\0';
    return !isnan(wtl_field_number(field, object));
}

void wtl_field_reset(const struct wtl_field *field, void *object)
{
    if (field->type == WTL_FIELD_TEXT)
        ((char *)object)[field->offset] = '\0';
    else
        store(field, object, field->required ? (double)NAN : field->initial);
}

const struct wtl_field *wtl_field_find(const struct wtl_field_table *table, const char *name)
{
    const int found = wtl_name_find(table->fields, table->count, sizeof *table->fields, name);

    return found < 0 ? NULL : &table->fields[found];
}

enum wtl_status wtl_field_unknown(const struct wtl_field_table *table, const char *name,
                                  struct wtl_error *err)
{
    struct wtl_suggestion suggestion;

    wtl_suggestion_start(&suggestion, name);
    for (size_t i = 0; i < table->count; i++)
        wtl_suggestion_offer(&suggestion, table->fields[i].name);
    wtl_error_set(err, "unknown %s key %.80s", table->name, name);
    wtl_suggestion_append(&suggestion, err);
    return WTL_INVALID;
}

/* Copies the spelling that starts at `at`; returns the start of the next, or NULL. */
static const char *next_spelling(const char *at, struct wtl_number_text *spelling)
{
    const size_t length = strcspn(at, "|");

    wtl_copy_string(spelling->text,
                    length < sizeof spelling->text ? length + 1 : sizeof spelling->text, at);
    return at[length] ? at + length + 1 : NULL;
}

int wtl_choice_find(const char *const *choices, const char *text)
{
    for (int i = 0; choices[i]; i++) {
        for (const char *at = choices[i]; at;) {
            struct wtl_number_text spelling;

            at = next_spelling(at, &spelling);
            if (wtl_same_name(spelling.text, text))
                return i;
        }
    }
    return WTL_UNSET;
}

struct wtl_number_text wtl_choice_name(const char *const *choices, int index)
{
    struct wtl_number_text name;

    next_spelling(choices[index], &name);
    return name;
}

static enum wtl_status fail_choice(const struct wtl_field *field, const char *text,
                                   struct wtl_error *err)
{
    struct wtl_suggestion suggestion;

    wtl_suggestion_start(&suggestion, text);
    wtl_error_set(err, "%s is \"%.80s\", but must be one of", field->name, text);
    for (int i = 0; field->choices[i]; i++) {
        const struct wtl_number_text name = wtl_choice_name(field->choices, i);

        wtl_error_append(err, "%s %s", i > 0 ? "," : "", name.text);
        wtl_suggestion_offer(&suggestion, name.text);
    }
    wtl_suggestion_append(&suggestion, err);
    return WTL_INVALID;
}

static struct wtl_number_text written(const struct wtl_field *field, double value, int digits)
{
    return wtl_quantity(value, field->bare_unit == 0 ? field->dimension : WTL_PLAIN, digits);
}

enum wtl_status wtl_field_set_number(const struct wtl_field *field, void *object, double value,
                                     struct wtl_error *err)
{
    const int digits = 9;

    if (field->type == WTL_FIELD_TEXT || field->type == WTL_FIELD_CHOICE)
        return wtl_field_set(field, object, wtl_number(value, WTL_EXACT).text, err);
    if (isnan(value))
        return wtl_fail(err, WTL_INVALID, "%s is not a number", field->name);
    if (value < field->min || value > upper_limit(field))
        return wtl_fail(
            err, WTL_INVALID, "%s is %s, but must be at %s %s", field->name,
            written(field, value, digits).text, value < field->min ? "least" : "most",
            written(field, value < field->min ? field->min : upper_limit(field), digits).text);
    if (field->type != WTL_FIELD_REAL && value != floor(value))
        return wtl_fail(err, WTL_INVALID, "%s is %s, but must be a whole number", field->name,
                        wtl_number(value, WTL_EXACT).text);
    store(field, object, value);
    return WTL_OK;
}

enum wtl_status wtl_field_set(const struct wtl_field *field, void *object, const char *text,
                              struct wtl_error *err)
{
    double value;

    if (field->type == WTL_FIELD_TEXT) {
        if (strlen(text) >= field->size)
            return wtl_fail(err, WTL_INVALID, "%s is longer than the limit of %zu bytes",
                            field->name, field->size - 1);
        wtl_copy_string((char *)object + field->offset, field->size, text);
        return WTL_OK;
    }
    if (field->type == WTL_FIELD_CHOICE) {
        const int index = wtl_choice_find(field->choices, text);

        if (index == WTL_UNSET)
            return fail_choice(field, text, err);
        store(field, object, index);
        return WTL_OK;
    }
    if (field->type == WTL_FIELD_FLAG) {
        if (!wtl_parse_number(text, &value))
            value = wtl_choice_find(flag_choices, text);
        if (value != 0 && value != 1)
            return wtl_fail(err, WTL_INVALID, "%s is \"%.80s\", but must be 1 or 0 (yes or no)",
                            field->name, text);
    } else if (wtl_parse_quantity(text, field->dimension, field->bare_unit, &value, err)) {
        wtl_error_prefix(err, "%s: ", field->name);
        return WTL_INVALID;
    }
    return wtl_field_set_number(field, object, value, err);
}

void wtl_field_format(const struct wtl_field *field, const void *object, struct wtl_text *out)
{
    const double value = wtl_field_number(field, object);

    if (field->type == WTL_FIELD_TEXT)
        wtl_text_add(out, (const char *)object + field->offset);
    else if (isnan(value))
        wtl_text_add(out, "");
    else if (field->type == WTL_FIELD_CHOICE)
        wtl_text_add(out, wtl_choice_name(field->choices, (int)value).text);
    else if (field->type == WTL_FIELD_FLAG)
        wtl_text_add(out, wtl_choice_name(flag_choices, value != 0).text);
    else
        wtl_text_add(out, written(field, value, WTL_EXACT).text);
}

void wtl_field_scale(const struct wtl_field *field, void *object, double factor)
{
    const double value = wtl_field_number(field, object);

    if (field->type != WTL_FIELD_REAL || isnan(value))
        return;
    /* Odds p / (1 - p) times f are the odds of p f / (1 - p + p f). */
    const double scaled = field->dimension == WTL_FRACTION
                              ? value * factor / (1 - value + value * factor)
                              : value * factor;

    store(field, object, fmin(fmax(scaled, field->min), upper_limit(field)));
}
