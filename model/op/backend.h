/* Backends: the engines and libraries that call kernels. Each chooses them by its table in
 * data/kernels/, and has its own build of those that it bundles. */
#ifndef WTL_MODEL_OP_BACKEND_H
#define WTL_MODEL_OP_BACKEND_H

#include <stdbool.h>

enum wtl_backend {
    WTL_BACKEND_TYPICAL, /* unnamed: a typical tuned library */
    WTL_BACKEND_TORCH,   /* ATen and cuBLAS */
    WTL_BACKEND_CUDNN,
    WTL_BACKEND_FLASH2,
    WTL_BACKEND_TRITON,
    WTL_BACKEND_VLLM, /* whatever the engine picks on that GPU */
    WTL_BACKEND_SGLANG,
    WTL_BACKEND_TRTLLM,
    WTL_BACKEND_SARATHI,
    WTL_BACKEND_AITER,
    WTL_BACKEND_TINYGEMM, /* PyTorch's own kernel for 4-bit weights */
    WTL_BACKEND_NCCL,
    WTL_BACKEND_CUSTOM, /* any other name: typical, until the user calibrates it */
    WTL_BACKEND_COUNT
};

/* "typical", "torch", ... "custom", then NULL: the choices of a field in a software profile. */
extern const char *const wtl_backend_names[WTL_BACKEND_COUNT + 1];

/* NULL and "" are the typical library; an unknown name is the custom one. */
enum wtl_backend wtl_backend_find(const char *name);

struct wtl_backend_traits {
    /* As serving engines do: attention also writes the new keys and values to the cache, and a
     * quantised product first quantises its input. */
    bool wraps_kernels;
    bool reads_peers;      /* in a collective, every rank reads its peers' buffers at once */
    bool measured_in_fp16; /* in an older release, so the difference is no guide to others */

    /* How its latent attention was timed alone, on GPUs without tensor memory. */
    bool absorbs_prefill; /* a prefill runs in the absorbed form */
    bool hosts_latent;    /* the host launches it piece by piece */

    bool always_sparse; /* a prompt too short for the indexer to drop a key goes the sparse way too
                         */
    bool small_triton_tiles; /* its Triton attention runs prompts on a decode's tile of 16 x 32 */
    bool narrow_state; /* a recurrent state has the activations' type unless it is told otherwise */
};

extern const struct wtl_backend_traits wtl_backends[WTL_BACKEND_COUNT];

static inline bool wtl_backend_is_engine(enum wtl_backend backend)
{
    return wtl_backends[backend].wraps_kernels;
}

#endif
