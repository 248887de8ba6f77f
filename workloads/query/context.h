/* What one thread needs to answer queries: the calibration, the folders to look for models in, and
 * the descriptions that it has loaded, so that only the first query reads or allocates anything.
 *
 * Each getter applies the query's dotted keys. What it returns stays valid for the whole query, and
 * until a hundred other descriptions of its kind have been asked for or the calibration changes. */
#ifndef WTL_WORKLOADS_QUERY_CONTEXT_H
#define WTL_WORKLOADS_QUERY_CONTEXT_H

#include "model/device/device.h"
#include "workloads/arch/arch.h"
#include "workloads/query/query.h"
#include "workloads/query/software.h"

struct wtl_context;

/* The calibration (NULL for the closed form) is borrowed, so threads can share one. */
enum wtl_status wtl_context_new(const struct wtl_calibration *calibration, struct wtl_context **out,
                                struct wtl_error *err);
/* A context for another thread, with the same calibration and model paths. */
enum wtl_status wtl_context_clone(const struct wtl_context *context, struct wtl_context **out,
                                  struct wtl_error *err);
void wtl_context_free(struct wtl_context *context);

/* Cheap, and reads no file again. Call it too after changing a calibration in place. */
void wtl_context_set_calibration(struct wtl_context *context,
                                 const struct wtl_calibration *calibration);
const struct wtl_calibration *wtl_context_calibration(const struct wtl_context *context);

enum wtl_status wtl_context_add_model_path(struct wtl_context *context, const char *folder,
                                           struct wtl_error *err);

/* Changes whenever a description is loaded or prepared. While it stays the same, so does what any
 * address that a getter has returned holds. */
uint64_t wtl_context_generation(const struct wtl_context *context);

enum wtl_scratch { WTL_SCRATCH_WEIGHTS, WTL_SCRATCH_STEPS, WTL_SCRATCH_BLOCKS, WTL_SCRATCH_COUNT };

/* Zeroed memory that lasts as long as the context, of one size for each use; NULL if there is none
 * to be had. */
void *wtl_context_scratch(struct wtl_context *context, enum wtl_scratch use, size_t size);

/* The GPU that `key` names (WTL_KEY_gpu, usually), in the query's cluster and under its limits. */
enum wtl_status wtl_context_device(struct wtl_context *context, const struct wtl_query *query,
                                   enum wtl_key key, const struct wtl_device **device,
                                   struct wtl_error *err);

/* Makes `name` stand for a model that no file holds, as if it had just been read. */
enum wtl_status wtl_context_put_arch(struct wtl_context *context, const char *name,
                                     const struct wtl_arch *arch, struct wtl_error *err);

/* The model that `key` names (WTL_KEY_model, usually). */
enum wtl_status wtl_context_arch(struct wtl_context *context, const struct wtl_query *query,
                                 enum wtl_key key, const struct wtl_arch **arch,
                                 struct wtl_error *err);

/* The profile that `key` names (WTL_KEY_engine or WTL_KEY_framework), calibrated for that GPU. A
 * dotted key has the last word: the calibration does not scale it. */
enum wtl_status wtl_context_software(struct wtl_context *context, const struct wtl_query *query,
                                     enum wtl_key key, const struct wtl_software_kind *kind,
                                     const char *version, const struct wtl_gpu *gpu,
                                     const struct wtl_software **profile, struct wtl_error *err);

#endif
