#include "model/op/backend.h"

#include "base/text.h"
#include <stddef.h>

const char *const wtl_backend_names[WTL_BACKEND_COUNT + 1] = {
    "typical", "torch",   "cudnn", "flash2",   "triton", "vllm",   "sglang",
    "trtllm",  "sarathi", "aiter", "tinygemm", "nccl",   "custom", NULL,
};

#define ENGINE .wraps_kernels = true, .reads_peers = true

const struct wtl_backend_traits wtl_backends[WTL_BACKEND_COUNT] = {
    [WTL_BACKEND_TORCH] = {.measured_in_fp16 = true},
    [WTL_BACKEND_VLLM] = {ENGINE, .hosts_latent = true, .always_sparse = true,
                          .small_triton_tiles = true},
    [WTL_BACKEND_SGLANG] = {ENGINE, .absorbs_prefill = true},
    [WTL_BACKEND_TRTLLM] = {ENGINE, .always_sparse = true, .narrow_state = true},
    [WTL_BACKEND_SARATHI] = {.measured_in_fp16 = true},
    [WTL_BACKEND_AITER] = {.reads_peers = true},
};

static const struct {
    const char *name;
    enum wtl_backend backend;
} aliases[] = {
    {"cublas", WTL_BACKEND_TORCH},
    {"cublaslt", WTL_BACKEND_TORCH},
    {"pytorch", WTL_BACKEND_TORCH},
    {"fa2", WTL_BACKEND_FLASH2},
    {"flash-attention-2", WTL_BACKEND_FLASH2},
    {"tensorrt-llm", WTL_BACKEND_TRTLLM},
    {"trt-llm", WTL_BACKEND_TRTLLM},
};

enum wtl_backend wtl_backend_find(const char *name)
{
    if (!name || !*name)
        return WTL_BACKEND_TYPICAL;
    for (int i = 0; i < WTL_BACKEND_CUSTOM; i++) {
        if (wtl_lower(name[0]) == wtl_backend_names[i][0] &&
            wtl_same_name(name, wtl_backend_names[i]))
            return (enum wtl_backend)i;
    }
    for (size_t i = 0; i < WTL_LENGTH(aliases); i++) {
        if (wtl_same_name(name, aliases[i].name))
            return aliases[i].backend;
    }
    return WTL_BACKEND_CUSTOM;
}
