/* A kernel K, in backend B's build, on GPU G of architecture A, takes
 *
 *     factors of   all, architecture/A, kernel/K, kernel/K/GENERATION, backend/B
 *     biases of    architecture/A, gpu/G, kernel/K, architecture/A/K, and for the build
 *                  kernel/K+B, architecture/A/K+B, gpu/G/K+B
 *
 * and both from a variant's scopes and from the user's site. A scope that the fit never met adds
 * nothing, so an unmeasured build is the kernel's usual one, and an unmeasured kernel a typical
 * one. */
#include "model/device/scopes.h"

#include <string.h>

/* A kernel that was never timed on such a GPU counts as this far outside the data. */
static const float UNMEASURED_DISTANCE = 0.1F;

void wtl_scopes_add(struct wtl_scopes *scopes, const char *prefix, const char *name,
                    const char *detail)
{
    char *end = stpcpy(stpcpy(scopes->text[scopes->count], prefix), name);

    if (detail)
        stpcpy(stpcpy(end, "/"), detail);
    scopes->names[scopes->count] = scopes->text[scopes->count];
    scopes->count++;
}

void wtl_scopes_start(struct wtl_scopes *scopes, const struct wtl_gpu *gpu)
{
    scopes->count = 0;
    wtl_scopes_add(scopes, "all", "", NULL);
    if (*gpu->architecture)
        wtl_scopes_add(scopes, "architecture/", gpu->architecture, NULL);
    wtl_scopes_add(scopes, WTL_SITE_SCOPE, gpu->calibrate_as, NULL);
}

void wtl_scopes_calibrate(const struct wtl_scopes *scopes, const struct wtl_device *device,
                          const struct wtl_field_table *table, void *constants)
{
    wtl_fields_reset(table, constants);
    wtl_calibration_apply(device->calibration, scopes->names, scopes->count, table, constants);
}

/* Libraries keep one set of kernels for each way of feeding the matrix units. */
static const char *generation_of(const struct wtl_gpu *gpu)
{
    static const char *const names[] = {"none", "warp", "warpgroup", "tensor-memory"};

    return names[gpu->mma];
}

static bool is_shipped(enum wtl_backend backend)
{
    return backend != WTL_BACKEND_CUSTOM && backend != WTL_BACKEND_TYPICAL;
}

static const char *scope_name(enum wtl_backend backend)
{
    return wtl_backend_names[is_shipped(backend) ? backend : WTL_BACKEND_TYPICAL];
}

static const char *site_name(const struct wtl_device *device, enum wtl_backend backend)
{
    return backend == WTL_BACKEND_CUSTOM ? device->custom_backend : wtl_backend_names[backend];
}

/* A user's own rows go by the backend that they name, and the shipped ones by `like`. */
static void of_backend_like(struct wtl_scopes *scopes, const struct wtl_device *device,
                            enum wtl_backend backend, enum wtl_backend like)
{
    wtl_scopes_start(scopes, &device->gpu);
    wtl_scopes_add(scopes, WTL_SITE_SCOPE, device->gpu.calibrate_as, site_name(device, backend));
    if (!is_shipped(backend))
        return;
    wtl_scopes_add(scopes, "backend/", scope_name(like), NULL);
    wtl_scopes_add(scopes, "backend/", scope_name(like), generation_of(&device->gpu));
}

void wtl_scopes_of_backend(struct wtl_scopes *scopes, const struct wtl_device *device,
                           enum wtl_backend backend)
{
    of_backend_like(scopes, device, backend, backend);
}

/* No engine's row-wise kernels were timed alone. They are fused and vectorised, as the recorded
 * Triton ones are (vLLM's are compiled to Triton), and unlike PyTorch's. Release 1.0 did not make
 * that link. */
static enum wtl_backend measured_like(const struct wtl_device *device, const struct wtl_op *op)
{
    const bool fused =
        wtl_op_family(op->kind) == WTL_FAMILY_ROWS && wtl_backend_is_engine(op->backend);

    return fused && !wtl_calibration_is_outdated(device->calibration) ? WTL_BACKEND_TRITON
                                                                      : op->backend;
}

/* A user's fit moves the last site scope: the backend's, or the kernel's if the rows name only
 * that. */
static void add_site(struct wtl_scopes *scopes, const struct wtl_device *device,
                     const struct wtl_op *op)
{
    const char *gpu = device->gpu.calibrate_as;
    const char *backend = site_name(device, op->backend), *kernel = wtl_kernel_names[op->kernel];
    const bool by_kernel = op->backend == WTL_BACKEND_TYPICAL && op->build.named;

    if (strcmp(backend, kernel) != 0)
        wtl_scopes_add(scopes, WTL_SITE_SCOPE, gpu, by_kernel ? backend : kernel);
    wtl_scopes_add(scopes, WTL_SITE_SCOPE, gpu, by_kernel ? kernel : backend);
}

static void start_kernel(struct wtl_scopes *scopes, const struct wtl_device *device,
                         const struct wtl_op *op)
{
    const char *kernel = wtl_kernel_names[op->build.kernel];

    wtl_scopes_start(scopes, &device->gpu);
    add_site(scopes, device, op);
    wtl_scopes_add(scopes, "kernel/", kernel, NULL);
    if (op->build.variant > 0) {
        const struct wtl_rule *rule =
            &wtl_device_rules(device, op->backend)->rules[op->build.variant - 1];
        char variant[WTL_NAME_SIZE];

        stpcpy(stpcpy(stpcpy(variant, kernel), "-"), rule->variant);
        wtl_scopes_add(scopes, "variant/", variant, NULL);
        wtl_scopes_add(scopes, "variant/", variant, generation_of(&device->gpu));
    }
}

static void of_kernel_constants(struct wtl_scopes *scopes, const struct wtl_device *device,
                                const struct wtl_op *op)
{
    const char *generation = generation_of(&device->gpu), *builder = scope_name(op->build.backend);

    start_kernel(scopes, device, op);
    wtl_scopes_add(scopes, "kernel/", wtl_kernel_names[op->build.kernel], generation);
    if (wtl_backend_is_engine(op->build.backend))
        wtl_scopes_add(scopes, "backend/", builder, NULL);
    /* Release 1.0 kept every kernel's factors by backend. */
    if (wtl_calibration_is_outdated(device->calibration)) {
        if (!wtl_backend_is_engine(op->build.backend))
            wtl_scopes_add(scopes, "backend/", builder, NULL);
        wtl_scopes_add(scopes, "backend/", builder, generation);
    }
}

/* Adds the scopes of `name` on this architecture and GPU. */
static void add_local(struct wtl_scopes *scopes, const struct wtl_gpu *gpu, const char *name)
{
    wtl_scopes_add(scopes, "gpu/", gpu->calibrate_as, NULL);
    if (*gpu->architecture)
        wtl_scopes_add(scopes, "architecture/", gpu->architecture, name);
    wtl_scopes_add(scopes, "gpu/", gpu->calibrate_as, name);
}

/* Returns the scope that shows whether the kernel was timed on a GPU like this one. */
static const char *of_kernel_biases(struct wtl_scopes *scopes, const struct wtl_device *device,
                                    const struct wtl_op *op)
{
    const char *kernel = wtl_kernel_names[op->build.kernel];
    char build[WTL_NAME_SIZE];

    stpcpy(stpcpy(stpcpy(build, kernel), "+"), scope_name(op->build.backend));
    start_kernel(scopes, device, op);
    wtl_scopes_add(scopes, "kernel/", build, NULL);
    add_local(scopes, &device->gpu, build);
    wtl_scopes_add(scopes, "architecture/", device->gpu.architecture, kernel);
    return scopes->names[scopes->count - 1];
}

void wtl_scopes_prepare(const struct wtl_device *device, const struct wtl_op *op,
                        enum wtl_regime regime, const struct wtl_field_table *table,
                        struct wtl_prepared *prepared)
{
    const enum wtl_backend like = measured_like(device, op);
    const char *network = wtl_regime_names[regime], *backend = scope_name(like);
    const bool unnamed = op->build.kernel <= WTL_KERNEL_TYPICAL;
    const char *witness = NULL;
    struct wtl_scopes scopes;

    if (unnamed)
        of_backend_like(&scopes, device, op->backend, like);
    else
        of_kernel_constants(&scopes, device, op);
    prepared->slowdown = 1;
    if (table) {
        wtl_scopes_calibrate(&scopes, device, &wtl_slowdown_tables[wtl_op_family(op->kind)],
                             &prepared->slowdown);
        wtl_scopes_calibrate(&scopes, device, table, prepared->constants);
    }

    if (unnamed)
        add_local(&scopes, &device->gpu, backend);
    else
        witness = of_kernel_biases(&scopes, device, op);
    wtl_correction_bind(&prepared->correction, device->calibration, network, scopes.names,
                        scopes.count);
    if (witness && prepared->correction.network &&
        device->evidence[wtl_op_family(op->kind)] != WTL_EVIDENCE_DATASHEET &&
        (op->kernel != op->build.kernel || !wtl_correction_knows(&prepared->correction, witness)))
        prepared->correction.least_outside = UNMEASURED_DISTANCE;
    if (!device->lone_kernels)
        return;
    wtl_scopes_add(&scopes, "looped/gpu/", device->gpu.calibrate_as, backend);
    wtl_correction_bind(&prepared->looped, device->calibration, network, scopes.names,
                        scopes.count);
    prepared->looped.least_outside = prepared->correction.least_outside;
}
