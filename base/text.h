/* A growing string, and the comparison of names as people type them. ASCII rules throughout, so
 * that nothing depends on the locale. */
#ifndef WTL_BASE_TEXT_H
#define WTL_BASE_TEXT_H

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>

/* Starts as {0}. A failed allocation sets `failed` and makes later appends do nothing, so a
 * writer checks once, at the end. `data` is terminated once anything has been appended. */
struct wtl_text {
    char *data;
    size_t length;
    size_t capacity;
    bool failed;
};

/* Makes room for `extra` more bytes and a terminator; returns where they go, or NULL. */
char *wtl_text_reserve(struct wtl_text *text, size_t extra);
void wtl_text_add_bytes(struct wtl_text *text, const char *bytes, size_t length);
void wtl_text_add(struct wtl_text *text, const char *string);
/* Not for real numbers, whose decimal point follows the locale: see wtl_text_add_number. */
void wtl_text_printf(struct wtl_text *text, const char *format, ...) WTL_PRINTF(2, 3);
void wtl_text_add_number(struct wtl_text *text, double value, int digits);
/* In double quotes, escaped so that it is a valid string in both JSON and YAML. */
void wtl_text_add_quoted(struct wtl_text *text, const char *string);
void wtl_text_clear(struct wtl_text *text);
void wtl_text_free(struct wtl_text *text);

/* Copies and terminates; false if `source` had to be cut short. */
bool wtl_copy_string(char *out, size_t size, const char *source);
bool wtl_has_suffix(const char *string, const char *suffix);

static inline char wtl_lower(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

static inline bool wtl_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* Equal but for case, and for the choice among hyphen, underscore and space. */
bool wtl_same_name(const char *a, const char *b);

/* The index of the row of that name, or -1. Each row begins with a pointer to its own. */
int wtl_name_find(const void *rows, size_t count, size_t row_size, const char *name);
bool wtl_contains_name(const char *text, const char *name);

/* Finds the known name nearest to a mistyped one: offer each candidate, then append the hint. */
struct wtl_suggestion {
    const char *typed;
    char best[96];
    size_t distance;
};

void wtl_suggestion_start(struct wtl_suggestion *suggestion, const char *typed);
void wtl_suggestion_offer(struct wtl_suggestion *suggestion, const char *candidate);
/* Appends "; did you mean X?" and returns true, if any candidate was close. */
bool wtl_suggestion_append(const struct wtl_suggestion *suggestion, struct wtl_error *err);

#endif
