#include "base/text.h"

#include "base/number.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *wtl_text_reserve(struct wtl_text *text, size_t extra)
{
    if (text->failed || extra > SIZE_MAX / 4 - text->length) {
        text->failed = true;
        return NULL;
    }
    if (text->length + extra >= text->capacity) {
        const size_t capacity = 2 * (text->length + extra) + 64;
        char *data = realloc(text->data, capacity);

        if (!data) {
            text->failed = true;
            return NULL;
        }
        text->data = data;
        text->capacity = capacity;
    }
    return text->data + text->length;
}

void wtl_text_add_bytes(struct wtl_text *text, const char *bytes, size_t length)
{
    char *end = wtl_text_reserve(text, length);

    if (!end)
        return;
    if (length > 0)
        memcpy(end, bytes, length);
    end[length] = '\0';
    text->length += length;
}

void wtl_text_add(struct wtl_text *text, const char *string)
{
    wtl_text_add_bytes(text, string, strlen(string));
}

void wtl_text_printf(struct wtl_text *text, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    const int length = vsnprintf(NULL, 0, format, args);
    va_end(args);

    char *end = length < 0 ? NULL : wtl_text_reserve(text, (size_t)length);

    if (!end) {
        text->failed = true;
        return;
    }
    va_start(args, format);
    vsnprintf(end, (size_t)length + 1, format, args);
    va_end(args);
    text->length += (size_t)length;
}

void wtl_text_add_number(struct wtl_text *text, double value, int digits)
{
    char *end = wtl_text_reserve(text, WTL_NUMBER_SIZE);

    if (end)
        text->length += wtl_format_number(end, value, digits);
}

void wtl_text_add_quoted(struct wtl_text *text, const char *string)
{
    wtl_text_add(text, "\"");
    for (; *string; string++) {
        const unsigned char c = (unsigned char)*string;

        if (c == '"' || c == '\\')
            wtl_text_printf(text, "\\%c", c);
        else if (c < ' ' || c == 0x7f)
            wtl_text_printf(text, "\\u%04x", c);
        else
            wtl_text_add_bytes(text, string, 1);
    }
    wtl_text_add(text, "\"");
}

void wtl_text_clear(struct wtl_text *text)
{
    text->length = 0;
    if (text->data)
        text->data[0] = '\0';
}

void wtl_text_free(struct wtl_text *text)
{
    free(text->data);
    *text = (struct wtl_text){0};
}

bool wtl_copy_string(char *out, size_t size, const char *source)
{
    const size_t length = strlen(source);
    const size_t kept = length < size ? length : size - 1;

    memmove(out, source, kept);
    out[kept] = '\0';
    return kept == length;
}

bool wtl_has_suffix(const char *string, const char *suffix)
{
    const size_t length = strlen(string), suffix_length = strlen(suffix);

    return length >= suffix_length && wtl_same_name(string + length - suffix_length, suffix);
}

static char fold(char c)
{
    return (char)(c == '-' || c == ' ' ? '_' : wtl_lower(c));
}

bool wtl_same_name(const char *a, const char *b)
{
    for (; *a && fold(*a) == fold(*b); a++)
        b++;
    return *a == '\0' && *b == '\0';
}

static const char *name_at(const void *rows, size_t row_size, size_t index)
{
    return *(const char *const *)((const char *)rows + index * row_size);
}

/* Programs ask for the same few names again and again, so the place where each was last found is
 * tried first. That is only a guess, which threads may share and overwrite. */
int wtl_name_find(const void *rows, size_t count, size_t row_size, const char *name)
{
    static _Atomic unsigned short guesses[512];
    size_t hash = count;

    for (const char *letter = name; *letter; letter++)
        hash = 31 * hash + (unsigned char)*letter;

    _Atomic unsigned short *guess = &guesses[hash % (sizeof guesses / sizeof *guesses)];
    const size_t last = atomic_load_explicit(guess, memory_order_relaxed);

    if (last < count && strcmp(name_at(rows, row_size, last), name) == 0)
        return (int)last;
    for (size_t i = 0; i < count; i++) {
        if (wtl_same_name(name_at(rows, row_size, i), name)) {
            atomic_store_explicit(guess, (unsigned short)i, memory_order_relaxed);
            return (int)i;
        }
    }
    return -1;
}

bool wtl_contains_name(const char *text, const char *name)
{
    for (; *text; text++) {
        size_t i = 0;

        while (name[i] && fold(text[i]) == fold(name[i]))
            i++;
        if (!name[i])
            return true;
    }
    return false;
}

enum { LONGEST_COMPARED = 95 };

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* Insertions, deletions, replacements and swaps of neighbours needed to turn one into the other. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t rows[3][LONGEST_COMPARED + 1] = {{0}};

    for (size_t j = 0; j <= b_length; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];

        row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            const size_t replaced = above[j - 1] + (fold(a[i - 1]) != fold(b[j - 1]));

            row[j] = least(replaced, least(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && fold(a[i - 1]) == fold(b[j - 2]) &&
                fold(a[i - 2]) == fold(b[j - 1]))
                row[j] = least(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

void wtl_suggestion_start(struct wtl_suggestion *suggestion, const char *typed)
{
    *suggestion = (struct wtl_suggestion){.typed = typed, .distance = SIZE_MAX};
}

void wtl_suggestion_offer(struct wtl_suggestion *suggestion, const char *candidate)
{
    const size_t typed_length = strlen(suggestion->typed), length = strlen(candidate);

    if (typed_length > LONGEST_COMPARED || length > LONGEST_COMPARED)
        return;
    const size_t close = 1 + typed_length / 4;
    size_t distance = edit_distance(suggestion->typed, typed_length, candidate, length);

    /* Part of a name ("bandwidth" for "memory_bandwidth") ranks just behind any typo. */
    if (distance > close) {
        if (typed_length < 3 || !strstr(candidate, suggestion->typed))
            return;
        distance += close;
    }
    if (distance < suggestion->distance) {
        suggestion->distance = distance;
        wtl_copy_string(suggestion->best, sizeof suggestion->best, candidate);
    }
}

bool wtl_suggestion_append(const struct wtl_suggestion *suggestion, struct wtl_error *err)
{
    if (suggestion->distance == SIZE_MAX)
        return false;
    wtl_error_append(err, "; did you mean %s?", suggestion->best);
    return true;
}
