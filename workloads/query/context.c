#include "workloads/query/context.h"

#include "base/cache.h"
#include "workloads/query/kind_sets.h"
#include "workloads/query/kinds.h"
#include "workloads/query/overrides.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    MAX_MODEL_PATHS = 64,
    KEY_SIZE = sizeof(struct wtl_query) /* a key is made of some of its members */
};

/* Descriptions are kept twice: as read, and as a query changed them. A grid over an override, or a
 * fit that changes the calibration, then never parses a file again. */
enum shelf {
    GPU_FILES,
    CLUSTER_FILES,
    ARCH_FILES,
    SOFTWARE_FILES,
    DEVICES,
    LIMITED_DEVICES,
    ARCHS,
    PROFILES,
    SHELVES
};

struct wtl_context {
    const struct wtl_calibration *calibration;
    char *model_paths[MAX_MODEL_PATHS];
    size_t model_path_count;
    struct wtl_cache shelves[SHELVES];
    uint64_t generation;
    void *scratch[WTL_SCRATCH_COUNT];
};

/* Everything that a cached value depends on. */
struct key {
    size_t length;
    char bytes[KEY_SIZE];
};

static void key_add(struct key *key, const void *bytes, size_t length)
{
    memcpy(key->bytes + key->length, bytes, length);
    key->length += length;
}

static void key_add_text(struct key *key, const char *text)
{
    key_add(key, text, strlen(text) + 1);
}

static void key_start(struct key *key, const char *text)
{
    key->length = 0;
    key_add_text(key, text);
}

/* Returns whether there were any. */
static bool key_add_overrides(struct key *key, const struct wtl_query *query, enum wtl_key target)
{
    const size_t before = key->length;

    for (int i = 0; i < query->override_count; i++) {
        if (query->overrides[i].target == target) {
            key_add(key, &target, sizeof target);
            key_add_text(key, query->overrides[i].field);
            key_add_text(key, query->overrides[i].value);
        }
    }
    return key->length > before;
}

/* A device is remembered under the keys marked DEVICE, and prepared from a query that has no
 * others. So an unmarked key has no effect at all, where it might have had a stale one. */
static void key_add_device_keys(struct key *key, const struct wtl_query *query)
{
#define WTL_EACH_KEY(name, kinds, ...)                                                             \
    if (DEVICE & (kinds))                                                                          \
        key_add(key, &query->name, sizeof query->name);
#define WTL_EACH_TEXT(name, kinds, ...)                                                            \
    if (DEVICE & (kinds))                                                                          \
        key_add_text(key, query->name);
#include "workloads/query/each_key.h"
}

static void keep_device_keys(struct wtl_query *query, enum wtl_key gpu_key)
{
#define WTL_EACH_KEY(name, kinds, ...)                                                             \
    if (!(DEVICE & (kinds)) && WTL_KEY_##name != gpu_key)                                          \
        wtl_query_unset(query, WTL_KEY_##name);
#include "workloads/query/each_key.h"
}

static void *find(struct wtl_context *context, enum shelf shelf, const struct key *key)
{
    return wtl_cache_find(&context->shelves[shelf], key->bytes, key->length);
}

static void *reserve(struct wtl_context *context, enum shelf shelf, const struct key *key,
                     size_t size)
{
    context->generation++;
    return wtl_cache_reserve(&context->shelves[shelf], key->bytes, key->length, size);
}

enum wtl_status wtl_context_new(const struct wtl_calibration *calibration, struct wtl_context **out,
                                struct wtl_error *err)
{
    *out = calloc(1, sizeof **out);
    if (!*out)
        return wtl_fail_no_memory(err);
    (*out)->calibration = calibration;
    return WTL_OK;
}

enum wtl_status wtl_context_clone(const struct wtl_context *context, struct wtl_context **out,
                                  struct wtl_error *err)
{
    WTL_TRY(wtl_context_new(context->calibration, out, err));
    for (size_t i = 0; i < context->model_path_count; i++) {
        const enum wtl_status status =
            wtl_context_add_model_path(*out, context->model_paths[i], err);

        if (status != WTL_OK) {
            wtl_context_free(*out);
            *out = NULL;
            return status;
        }
    }
    return WTL_OK;
}

void wtl_context_free(struct wtl_context *context)
{
    if (!context)
        return;
    for (size_t i = 0; i < context->model_path_count; i++)
        free(context->model_paths[i]);
    for (int shelf = 0; shelf < SHELVES; shelf++)
        wtl_cache_free(&context->shelves[shelf]);
    for (int use = 0; use < WTL_SCRATCH_COUNT; use++)
        free(context->scratch[use]);
    free(context);
}

uint64_t wtl_context_generation(const struct wtl_context *context)
{
    return context->generation;
}

void *wtl_context_scratch(struct wtl_context *context, enum wtl_scratch use, size_t size)
{
    if (!context->scratch[use])
        context->scratch[use] = calloc(1, size);
    return context->scratch[use];
}

void wtl_context_set_calibration(struct wtl_context *context,
                                 const struct wtl_calibration *calibration)
{
    context->calibration = calibration;
    wtl_cache_clear(&context->shelves[DEVICES]);
    wtl_cache_clear(&context->shelves[LIMITED_DEVICES]);
    wtl_cache_clear(&context->shelves[PROFILES]);
}

const struct wtl_calibration *wtl_context_calibration(const struct wtl_context *context)
{
    return context->calibration;
}

enum wtl_status wtl_context_add_model_path(struct wtl_context *context, const char *folder,
                                           struct wtl_error *err)
{
    struct stat about;

    if (stat(folder, &about) != 0)
        return wtl_fail_errno(err, "look for models in", folder, errno);
    if (!S_ISDIR(about.st_mode))
        return wtl_fail_errno(err, "look for models in", folder, ENOTDIR);
    if (context->model_path_count == MAX_MODEL_PATHS)
        return wtl_fail(err, WTL_INVALID, "there may be %d model paths at most", MAX_MODEL_PATHS);

    char *copy = strdup(folder);

    if (!copy)
        return wtl_fail_no_memory(err);
    context->model_paths[context->model_path_count++] = copy;
    wtl_cache_clear(&context->shelves[ARCH_FILES]);
    wtl_cache_clear(&context->shelves[ARCHS]);
    return WTL_OK;
}

static const char *text_of(const struct wtl_query *query, enum wtl_key key)
{
    return (const char *)query + wtl_query_table.fields[key].offset;
}

static enum wtl_status read_gpu(struct wtl_context *context, const char *name,
                                const struct wtl_gpu **gpu, struct wtl_error *err)
{
    struct wtl_cache *files = &context->shelves[GPU_FILES];
    struct wtl_gpu *read = wtl_cache_find(files, name, strlen(name));

    if (!read) {
        read = wtl_cache_reserve(files, name, strlen(name), sizeof *read);
        if (!read)
            return wtl_fail_no_memory(err);
        WTL_TRY(wtl_gpu_read(name, read, err));
        wtl_cache_keep(files);
    }
    *gpu = read;
    return WTL_OK;
}

static enum wtl_status get_gpu(struct wtl_context *context, const struct wtl_query *query,
                               enum wtl_key name_key, struct wtl_gpu *gpu, struct wtl_error *err)
{
    const char *name = text_of(query, name_key);
    const struct wtl_gpu *read;
    struct wtl_gpu usual;

    if (!*name)
        return wtl_fail(err, WTL_INVALID, "%s is missing; try h100-sxm, or see wattline list gpus",
                        wtl_query_table.fields[name_key].name);
    WTL_TRY(read_gpu(context, name, &read, err));
    *gpu = *read;
    if (wtl_overrides_scale(query, name_key)) {
        usual = *read;
        WTL_TRY(wtl_gpu_finish(&usual, err));
        wtl_device_fill_rates(context->calibration, &usual);
    }
    WTL_TRY(wtl_apply_overrides(query, name_key, &wtl_gpu_table, &usual, gpu, err));
    if (wtl_builtin_find(wtl_gpu_kind.folder, gpu->calibrate_as)) {
        WTL_TRY(read_gpu(context, gpu->calibrate_as, &read, err));
        gpu->alteration = wtl_gpu_distance(gpu, read);
    }
    return wtl_gpu_finish(gpu, err);
}

static enum wtl_status get_cluster(struct wtl_context *context, const struct wtl_query *query,
                                   const struct wtl_gpu *gpu, struct wtl_cluster *cluster,
                                   struct wtl_error *err)
{
    const char *name = query->cluster;
    struct wtl_cache *files = &context->shelves[CLUSTER_FILES];
    struct wtl_cluster *read = wtl_cache_find(files, name, strlen(name));

    if (!read) {
        read = wtl_cache_reserve(files, name, strlen(name), sizeof *read);
        if (!read)
            return wtl_fail_no_memory(err);
        WTL_TRY(wtl_cluster_read(name, read, err));
        wtl_cache_keep(files);
    }
    *cluster = *read;
    if (query->fabric != WTL_UNSET)
        wtl_cluster_set_fabric(cluster, (enum wtl_fabric)query->fabric);

    struct wtl_cluster usual = *cluster;

    if (wtl_overrides_scale(query, WTL_KEY_cluster))
        WTL_TRY(wtl_cluster_finish(&usual, gpu, err));
    WTL_TRY(wtl_apply_overrides(query, WTL_KEY_cluster, &wtl_cluster_table, &usual, cluster, err));
    if (query->gpus_per_node != WTL_UNSET)
        cluster->gpus_per_node = query->gpus_per_node;
    if (!isnan(query->network_gbps))
        cluster->network_bytes_per_s = query->network_gbps * WTL_GBPS;
    return wtl_cluster_finish(cluster, gpu, err);
}

static enum wtl_status prepare_device(struct wtl_context *context, const struct wtl_query *whole,
                                      enum wtl_key name_key, struct wtl_device_spec spec,
                                      struct wtl_device *device, struct wtl_error *err)
{
    struct wtl_query query;
    struct wtl_gpu gpu;
    struct wtl_cluster cluster;

    wtl_query_copy(&query, whole);
    keep_device_keys(&query, name_key);
    WTL_TRY(get_gpu(context, &query, name_key, &gpu, err));
    WTL_TRY(get_cluster(context, &query, &gpu, &cluster, err));
    spec.gpu = &gpu;
    spec.cluster = &cluster;
    return wtl_device_prepare(device, &spec, err);
}

/* A kernel query uses one backend, and a model may use any. */
static void prepare_backends(enum wtl_backend named, struct wtl_device *device)
{
    if (device->lone_kernels)
        wtl_device_need(device, named);
    else if (device->ready != (1U << WTL_BACKEND_COUNT) - 1)
        for (int backend = 0; backend < WTL_BACKEND_COUNT; backend++)
            wtl_device_need(device, (enum wtl_backend)backend);
}

/* A limit changes nothing that was calibrated, so a limited device is a copy of the free one. */
static enum wtl_status limit_device(struct wtl_context *context, const struct wtl_query *query,
                                    struct key *id, const struct wtl_device **device,
                                    struct wtl_error *err)
{
    const double limits[] = {isnan(query->power_limit_w) ? 0 : query->power_limit_w,
                             isnan(query->clock_limit_mhz) ? 0 : query->clock_limit_mhz * 1e6};

    key_add(id, limits, sizeof limits);
    key_add(id, &(*device)->ready, sizeof(*device)->ready);

    struct wtl_device *limited = find(context, LIMITED_DEVICES, id);

    if (!limited) {
        limited = reserve(context, LIMITED_DEVICES, id, sizeof *limited);
        if (!limited)
            return wtl_fail_no_memory(err);
        *limited = **device;
        WTL_TRY(wtl_device_set_limits(limited, limits[0], limits[1], err));
        wtl_cache_keep(&context->shelves[LIMITED_DEVICES]);
    }
    *device = limited;
    return WTL_OK;
}

enum wtl_status wtl_context_device(struct wtl_context *context, const struct wtl_query *query,
                                   enum wtl_key key, const struct wtl_device **device,
                                   struct wtl_error *err)
{
    const enum wtl_backend backend = wtl_backend_find(query->backend);
    const struct wtl_device_spec spec = {
        .calibration = context->calibration,
        .custom_backend = backend == WTL_BACKEND_CUSTOM ? query->backend : NULL,
        .lone_kernels = query->kind != WTL_UNSET && !wtl_kinds[query->kind].runs_model,
        .lazy = true,
    };
    struct key id;

    key_start(&id, text_of(query, key));
    key_add_text(&id, spec.custom_backend ? spec.custom_backend : "");
    key_add(&id, &spec.lone_kernels, sizeof spec.lone_kernels);
    key_add_device_keys(&id, query);
    key_add_overrides(&id, query, key);
    key_add_overrides(&id, query, WTL_KEY_cluster);

    struct wtl_device *found = find(context, DEVICES, &id);

    if (!found) {
        found = reserve(context, DEVICES, &id, sizeof *found);
        if (!found)
            return wtl_fail_no_memory(err);
        WTL_TRY(prepare_device(context, query, key, spec, found, err));
        wtl_cache_keep(&context->shelves[DEVICES]);
    }
    prepare_backends(backend, found);
    *device = found;
    if (isnan(query->power_limit_w) && isnan(query->clock_limit_mhz))
        return WTL_OK;
    return limit_device(context, query, &id, device, err);
}

static enum wtl_status read_arch(struct wtl_context *context, const char *name,
                                 const struct wtl_arch **arch, struct wtl_error *err)
{
    struct wtl_cache *files = &context->shelves[ARCH_FILES];
    struct wtl_arch *read = wtl_cache_find(files, name, strlen(name));

    if (!read) {
        context->generation++;
        read = wtl_cache_reserve(files, name, strlen(name), sizeof *read);
        if (!read)
            return wtl_fail_no_memory(err);
        WTL_TRY(wtl_arch_load(name, (const char *const *)context->model_paths,
                              context->model_path_count, read, err));
        wtl_cache_keep(files);
    }
    *arch = read;
    return WTL_OK;
}

enum wtl_status wtl_context_put_arch(struct wtl_context *context, const char *name,
                                     const struct wtl_arch *arch, struct wtl_error *err)
{
    struct wtl_cache *files = &context->shelves[ARCH_FILES];
    struct wtl_arch *kept = wtl_cache_find(files, name, strlen(name));

    if (!kept) {
        kept = wtl_cache_reserve(files, name, strlen(name), sizeof *kept);
        if (!kept)
            return wtl_fail_no_memory(err);
        wtl_cache_keep(files);
    }
    *kept = *arch;
    context->generation++;
    wtl_cache_clear(&context->shelves[ARCHS]);
    return WTL_OK;
}

enum wtl_status wtl_context_arch(struct wtl_context *context, const struct wtl_query *query,
                                 enum wtl_key key, const struct wtl_arch **arch,
                                 struct wtl_error *err)
{
    const char *name = text_of(query, key);
    const struct wtl_arch *read;
    struct key id;

    if (!*name)
        return wtl_fail(err, WTL_INVALID,
                        "%s is missing; try llama-3.1-8b, or see wattline list models",
                        wtl_query_table.fields[key].name);
    key_start(&id, name);
    if (!key_add_overrides(&id, query, key))
        return read_arch(context, name, arch, err);
    *arch = find(context, ARCHS, &id);
    if (*arch)
        return WTL_OK;
    WTL_TRY(read_arch(context, name, &read, err));

    struct wtl_arch *fresh = reserve(context, ARCHS, &id, sizeof *fresh);

    if (!fresh)
        return wtl_fail_no_memory(err);
    *fresh = *read;
    for (int i = 0; i < query->override_count; i++) {
        const struct wtl_override *override = &query->overrides[i];

        if (override->target == key &&
            wtl_arch_set(fresh, override->field, override->value, err) != WTL_OK)
            return wtl_fail_override(override, err);
    }
    WTL_TRY(wtl_arch_check(fresh, err));
    wtl_cache_keep(&context->shelves[ARCHS]);
    *arch = fresh;
    return WTL_OK;
}

enum wtl_status wtl_context_software(struct wtl_context *context, const struct wtl_query *query,
                                     enum wtl_key key, const struct wtl_software_kind *kind,
                                     const char *version, const struct wtl_gpu *gpu,
                                     const struct wtl_software **profile, struct wtl_error *err)
{
    struct wtl_cache *files = &context->shelves[SOFTWARE_FILES];
    struct wtl_software_target target;
    struct key id;

    key_start(&id, text_of(query, key));
    key_add_text(&id, kind->table->name);
    key_add_text(&id, version);
    wtl_software_target_of(gpu, query->tuned, &target);
    key_add(&id, &target, sizeof target);

    const size_t file_key_length = id.length;

    key_add_overrides(&id, query, key);
    *profile = find(context, PROFILES, &id);
    if (*profile)
        return WTL_OK;

    struct wtl_software *read = wtl_cache_find(files, id.bytes, file_key_length);

    if (!read) {
        read = wtl_cache_reserve(files, id.bytes, file_key_length, kind->size);
        if (!read)
            return wtl_fail_no_memory(err);
        WTL_TRY(wtl_software_read(kind, text_of(query, key), version, &target, read, err));
        wtl_cache_keep(files);
    }

    struct wtl_software *fresh = reserve(context, PROFILES, &id, kind->size);

    if (!fresh)
        return wtl_fail_no_memory(err);
    memcpy(fresh, read, kind->size);
    wtl_software_calibrate(kind, context->calibration, &target, fresh);
    WTL_TRY(wtl_apply_overrides(query, key, kind->table, fresh, fresh, err));
    wtl_cache_keep(&context->shelves[PROFILES]);
    *profile = fresh;
    return WTL_OK;
}
