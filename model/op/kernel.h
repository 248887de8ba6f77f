/* Kernels: the implementations of an operator. A cost belongs to one of these. An engine or a
 * library (model/op/backend.h) only chooses among them, by its table in data/kernels/. */
#ifndef WTL_MODEL_OP_KERNEL_H
#define WTL_MODEL_OP_KERNEL_H

#include <stdbool.h>
#include <stdint.h>

#include "hw/gpu.h"
#include "model/op/backend.h"

enum wtl_kernel {
    WTL_KERNEL_AUTO, /* the one that the backend would choose */
    WTL_KERNEL_BEST, /* the fastest that any backend would choose */
#define KERNEL(id, ...) WTL_KERNEL_##id,
#include "model/op/kernels.def"
    WTL_KERNEL_COUNT
};

struct wtl_kernel_traits {
    unsigned families;      /* a bit for each that it implements */
    enum wtl_mma least_mma; /* of the GPUs that it runs on */

    double least_rows; /* of a product: it has no kernel for fewer, so those take as long */

    /* Attention. */
    double head_step;      /* heads are padded to a multiple of this; 0: to a power of two */
    bool by_warps;         /* written in warp-level instructions, whatever the GPU has */
    bool splits_by_rounds; /* FlashAttention-2's rule, and its tiles */
    bool fits_tile;        /* a decode's tile is cut to the heads */
    bool packs_prefill;    /* the heads of a group share a tile in a prefill too */
    bool unpacked;         /* in a decode, each query head reads the keys for itself */
    bool never_splits;     /* a query's keys stay in one thread block, however few the queries */

    bool fuses_chunks; /* a chunked scan is one kernel, which keeps the state on the chip */
};

/* "auto", "best", "typical", "cublas" ... then NULL: the choices of a field. */
extern const char *const wtl_kernel_names[WTL_KERNEL_COUNT + 1];
extern const struct wtl_kernel_traits wtl_kernels[WTL_KERNEL_COUNT];

/* What a backend's choice depends on, besides the operator and the GPU. Zeros are the usual. */
struct wtl_caller {
    uint32_t release;      /* from wtl_release_number(); 0 is the newest */
    bool tuned;            /* a vendor's recipe, and not the defaults */
    bool keeps_activation; /* the activations' format was stated, so no rule may change it */
};

/* Orders releases by their first three parts. Absent parts are taken as `absent`. */
uint32_t wtl_release_number(const int *parts, int count, int absent);

/* How a chosen kernel is costed. Each backend that bundles a kernel has a build of it, with its own
 * version, tuning and wrappers. */
struct wtl_build {
    enum wtl_kernel kernel; /* whose constants: its own, or a stand-in's. AUTO: not chosen yet */
    enum wtl_backend backend;
    int variant; /* 1 + the index of the caller's rule that names a variant; 0 if none does */
    bool named;  /* by the user */
};

#endif
