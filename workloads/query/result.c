#include "workloads/query/result.h"

#include "workloads/query/kind_sets.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define BAND(name) .band = #name, .band_id = WTL_RESULT_##name

const struct wtl_result_field wtl_result_fields[] = {
#define RESULT(name, kinds, ...) {#name, kinds, __VA_ARGS__},
#include "workloads/query/results/all.def"
#undef RESULT
};

static const union wtl_values absent = {{
#define RESULT(...) NAN,
#include "workloads/query/results/all.def"
#undef RESULT
}};

int wtl_result_find(const char *name)
{
    const int found =
        wtl_name_find(wtl_result_fields, WTL_RESULT_COUNT, sizeof *wtl_result_fields, name);

    return found < 0 ? WTL_UNSET : found;
}

enum wtl_result_class wtl_result_class_of(int result)
{
    switch (result) {
    case WTL_RESULT_latency_us:
    case WTL_RESULT_latency_ms:
    case WTL_RESULT_latency_s:
    case WTL_RESULT_tpot_ms:
    case WTL_RESULT_tokens_per_s:
    case WTL_RESULT_step_time_s:
    case WTL_RESULT_tokens_per_s_per_gpu:
    case WTL_RESULT_mfu:
        return WTL_CLASS_TIME;
    case WTL_RESULT_ttft_ms:
        return WTL_CLASS_FIRST_TOKEN;
    case WTL_RESULT_power_w:
        return WTL_CLASS_POWER;
    case WTL_RESULT_energy_j:
    case WTL_RESULT_energy_per_token_j:
        return WTL_CLASS_ENERGY;
    case WTL_RESULT_clock_mhz:
        return WTL_CLASS_CLOCK;
    case WTL_RESULT_memory_gib:
    case WTL_RESULT_reserved_gib:
        return WTL_CLASS_MEMORY;
    default:
        return WTL_CLASS_OTHER;
    }
}

void wtl_result_clear(struct wtl_result *result)
{
    result->refused = false;
    result->value = result->low = result->high = result->roofline = absent;
    result->bound = "";
    result->evidence = WTL_EVIDENCE_DATASHEET;
    result->unmeasured[0] = '\0';
    result->basis = (struct wtl_basis){.gpu = WTL_EVIDENCE_DATASHEET};
    result->subject = (struct wtl_subject){.dtype = WTL_BF16, .kv_dtype = WTL_BF16};
    result->gpus = 1;
    result->device = NULL;
    result->message[0] = '\0';
    result->peak_flops = result->peak_bytes_per_s = 0;
    result->breakdown_count = result->detail_count = 0;
    result->memory_bytes.count = result->energy_j.count = 0;
}

void wtl_result_warn(struct wtl_result *result, const char *format, ...)
{
    size_t length = strlen(result->message);
    va_list args;

    if (length > 0 && length + sizeof "; " < sizeof result->message)
        length += (size_t)snprintf(result->message + length, sizeof "; ", "; ");
    va_start(args, format);
    vsnprintf(result->message + length, sizeof result->message - length, format, args);
    va_end(args);
}

void wtl_result_add_row(struct wtl_result *result, const struct wtl_breakdown_row *row)
{
    struct wtl_breakdown_row *at = result->breakdown, *end = at + result->breakdown_count;

    if (!result->detailed || (row->time_s == 0 && row->energy_j == 0))
        return;
    while (at < end && (strcmp(at->name, row->name) != 0 || strcmp(at->phase, row->phase) != 0))
        at++;
    if (at == end) {
        if (result->breakdown_count < WTL_MAX_BREAKDOWN_ROWS)
            result->breakdown[result->breakdown_count++] = *row;
        return;
    }
    if (row->time_s > at->time_s)
        at->bound = row->bound;
    at->time_s += row->time_s;
    at->energy_j += row->energy_j;
    at->flops += row->flops;
    at->bytes += row->bytes;
    at->kernels |= row->kernels;
}

static void add_share(struct wtl_shares *shares, const char *name, double value)
{
    int at = 0;

    while (at < shares->count && strcmp(shares->items[at].name, name) != 0)
        at++;
    if (at < shares->count)
        shares->items[at].value += value;
    else if (value != 0 && at < WTL_MAX_SHARES)
        shares->items[shares->count++] = (struct wtl_share){name, value};
}

void wtl_result_add_memory(struct wtl_result *result, const char *name, double bytes)
{
    if (result->detailed)
        add_share(&result->memory_bytes, name, bytes);
}

void wtl_result_add_energy(struct wtl_result *result, const char *name, double energy_j)
{
    if (result->detailed)
        add_share(&result->energy_j, name, energy_j);
}

void wtl_result_add_detail(struct wtl_result *result, const char *section, const char *name,
                           const char *format, ...)
{
    if (!result->detailed || result->detail_count == WTL_MAX_DETAILS)
        return;

    struct wtl_detail *detail = &result->details[result->detail_count++];
    va_list args;

    detail->section = section;
    wtl_copy_string(detail->name, sizeof detail->name, name);
    va_start(args, format);
    vsnprintf(detail->text, sizeof detail->text, format, args);
    va_end(args);
}
