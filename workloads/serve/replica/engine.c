#include "workloads/serve/replica/engine.h"

#include <math.h>

#include "base/error.h"
#include "model/op/kernel.h"

static const char *const fp8_cache_choices[] = {"never", "with-fp4", "with-fp8", NULL};
static const char *const dispatch_names[] = {"all-to-all", "gather",    "deepep",
                                             "one-sided",  "two-sided", NULL};
const enum wtl_dispatch wtl_engine_dispatches[] = {WTL_DISPATCH_ALL_TO_ALL, WTL_DISPATCH_GATHER,
                                                   WTL_DISPATCH_DEEPEP, WTL_DISPATCH_ONE_SIDED,
                                                   WTL_DISPATCH_TWO_SIDED};
static const char *const memory_bases[] = {"total", "static", "free", NULL};

#define FLAG(member) WTL_FLAG(struct wtl_engine, member)
#define COUNT(member) WTL_COUNT(struct wtl_engine, member)
#define REAL(member, unit) WTL_REAL(struct wtl_engine, member, unit)
#define BACKEND(member) WTL_CHOICE(struct wtl_engine, member, wtl_backend_names)
#define KERNEL(member) WTL_CHOICE(struct wtl_engine, member, wtl_kernel_names)
#define FUSES(member) FLAG(fuses.member), .initial = 1
#define FACTOR(member, sd)                                                                         \
    REAL(member, WTL_PLAIN), .min = 0.1, .max = 100, .initial = 1, .prior_sd = (sd)
#define DISPATCH(span) WTL_CHOICE(struct wtl_engine, dispatch[WTL_SPAN_##span], dispatch_names)
#define BYTES(member) REAL(memory.member, WTL_BYTES), .max = 1e15
#define HOST(member, sd) REAL(member, WTL_SECONDS), .max = 10, .prior_sd = (sd)

/* clang-format off */
static const struct wtl_field fields[] = {
    {"kernels.backend", BACKEND(backend), .help = "library of the kernels"},
    {"kernels.prefill_attention", BACKEND(prefill_attention_backend),
     .help = "library of attention over prompts"},
    {"kernels.decode_attention", BACKEND(decode_attention_backend),
     .help = "library of attention during generation"},
    {"kernels.collectives", BACKEND(collective_backend), .help = "library of the collectives"},
    {"kernels.row_wise", BACKEND(row_backend), .help = "library of norms and activations, if not the backend"},
    {"kernels.gemm", KERNEL(gemm_kernel), .help = "kernel of the linear layers, in place of the backend's choice"},
    {"kernels.attention", KERNEL(attention_kernel), .help = "the same for attention"},
    {"kernels.experts", KERNEL(expert_kernel), .help = "the same for routed experts"},
    {"kernels.quantizes_tables", FLAG(quantizes_tables),
     .help = "the embedding and the output head are quantised with the layers"},
    {"kernels.hides_shared_experts", FLAG(hides_shared_experts),
     .help = "shared experts are fused with the routed ones, or run on a second stream"},
    {"latest_release", WTL_TEXT(struct wtl_engine, latest_release),
     .help = "the last release that the profile was checked against"},
    {"kernels.cascades", FLAG(cascades),
     .help = "decoding reads a prefix that all sequences share once for all of them"},
    {"kernels.absorbs_prompts", FLAG(absorbs_prompts),
     .help = "latent attention reads the latents for prompts too, and never expands them"},
    {"kernels.copies_cache", FLAG(copies_cache),
     .help = "every step copies the KV cache to append to it"},
    {"kernels.fp8_cache", WTL_CHOICE(struct wtl_engine, fp8_cache, fp8_cache_choices),
     .help = "the widest activations with which kv_dtype defaults to fp8"},
    {"kernels.routing_likeness", REAL(routing_likeness, WTL_FRACTION), .initial = 0.25,
     .prior_sd = 0.7, .help = "how alike tokens choose experts: 0 is independently, and 1 the same"},
    {"kernels.balanced_likeness", REAL(balanced_likeness, WTL_FRACTION), .initial = 0.25,
     .prior_sd = 0.7, .help = "the same for a router that a bias for each expert keeps in balance"},
    {"kernels.unshared_likeness", REAL(unshared_likeness, WTL_FRACTION), .initial = 0.25,
     .prior_sd = 0.7, .help = "the same for any other router that has no shared expert beside it"},
    {"kernels.routing_skew", REAL(routing_skew, WTL_PLAIN), .max = 3, .initial = NAN,
     .help = "in place of that, the exponent of a power law of expert loads; 0 is uniform"},
    {"kernels.redundant_experts", REAL(redundant_experts, WTL_FRACTION), .initial = 0.125,
     .help = "copies of popular experts that eplb adds, as a share of the experts"},
    {"kernels.routing_time", REAL(routing_s, WTL_SECONDS), .max = 1, .prior_sd = 0.8,
     .help = "fixed time in each expert layer, for the small kernels around the experts"},
    /* vLLM 0.26, fused_moe/router/grouped_topk_router.py */
    {"kernels.biased_routing_share", REAL(biased_routing_share, WTL_PLAIN), .max = 100, .initial = 1, .prior_sd = 0.8,
     .help = "what a router with a balancing bias adds to that, choosing groups and then experts"},
    {"kernels.exposed_share", REAL(exposed_share, WTL_FRACTION), .initial = 0.25, .prior_sd = 0.8,
     .help = "share of the fixed time that is left of hidden shared experts, and of fused norms"},
    {"kernels.expert_padding", REAL(expert_padding, WTL_PLAIN), .max = 10,
     .help = "1 if block-FP8 experts multiply a whole buffer that is sized for the worst routing"},
    {"kernels.gemv_bytes_per_clock", REAL(gemv_bytes_per_clock, WTL_PLAIN), .max = 1e4,
     .prior_sd = 0.5, .help = "weights that one SM can multiply by a vector; 0 is no limit"},
    {"kernels.gemv_row_share", REAL(gemv_row_share, WTL_FRACTION), .prior_sd = 0.5,
     .help = "on a GPU without matrix units, each further row counts as this many bytes of each weight"},
    {"kernels.gemv_key_share", REAL(gemv_key_share, WTL_FRACTION), .prior_sd = 0.5,
     .help = "and each query head as this share of the cached bytes that it attends to"},
    {"kernels.sampling_passes", REAL(sampling_passes, WTL_PLAIN), .max = 1e4, .initial = 4,
     .prior_sd = 1, .help = "passes of the sampler over each sequence's fp32 logits"},
    {"kernels.decoder_passes", REAL(decoder_passes, WTL_PLAIN), .max = 1e4, .initial = 40,
     .prior_sd = 1, .help = "passes over the activations for each convolution of a VAE's decoder"},
    {"kernels.streams_tokens", COUNT(streams_tokens),
     .help = "with cpu_compute, weights are still copied to the GPU for this many tokens; 0 is never"},
    {"memory.text_only", FLAG(text_only), .help = "a vision tower is loaded only if the query has images"},

    {"dispatch.host", DISPATCH(HOST), .help = "how tokens reach their experts, among up to eight GPUs"},
    {"dispatch.rack", DISPATCH(RACK), .help = "the same in a larger NVLink domain"},
    {"dispatch.network", DISPATCH(NETWORK), .help = "the same across the network"},
    {"dispatch.overlap_tokens", COUNT(overlap_tokens), .min = 2, .initial = 2,
     .help = "with overlap_dispatch, the smallest step that is split in two"},
    {"dispatch.overlap_prefill_tokens", COUNT(overlap_prefill_tokens), .min = 2, .initial = 2,
     .help = "the same for a step with prompt tokens"},

    {"fuses.qkv", FUSES(qkv), .help = "one GEMM for queries, keys and values"},
    {"fuses.gate_up", FUSES(gate_up), .help = "one GEMM for both halves of a gated MLP"},
    {"fuses.norm", FUSES(norm), .help = "a norm is one kernel"},
    {"fuses.add_norm", FUSES(add_norm), .help = "the norm also adds the residual"},
    {"fuses.reduce_norm", FLAG(reduces_with_norm), .help = "the all-reduce before it does all that"},
    {"fuses.rope", FUSES(rope), .help = "rotary embedding is one kernel"},
    {"fuses.rope_cache", FUSES(rope_cache), .help = "that kernel also writes the cache"},
    {"fuses.activation", FUSES(activation), .help = "activation and gating are one kernel"},
    {"fuses.quantize", FUSES(quantize), .help = "a GEMM's input is quantised where it is made"},
    {"fuses.attention", FUSES(attention), .help = "attention scores stay on the chip"},
    {"fuses.softmax", FUSES(softmax), .help = "otherwise one kernel scales, masks and normalises them"},
    {"fuses.routing", FUSES(routing), .help = "top-k and the permutation of tokens are fused"},

    {"factor.matmul", FACTOR(matmul_factor, 0.1),
     .help = "time of compute-bound GEMMs in the engine, over that of the kernels alone"},
    {"factor.weight_read", FACTOR(weight_read_factor, 0.1),
     .help = "the same for memory-bound GEMMs"},
    {"factor.one_row", FACTOR(one_row_factor, 0.2),
     .help = "a further factor on one sequence's products where cuBLAS has only its GEMV for them"},
    {"factor.weight_only", FACTOR(weight_only_factor, 0.2),
     .help = "a further factor where weights are narrower than activations"},
    {"factor.prefill_attention", FACTOR(prefill_attention_factor, 0.15),
     .help = "the same for attention over prompts"},
    {"factor.decode_attention", FACTOR(decode_attention_factor, 0.15),
     .help = "the same for attention during generation"},
    {"factor.experts", FACTOR(expert_factor, 0.1), .help = "the same for routed experts, while their weights bound them"},
    {"factor.expert_matmul", FACTOR(expert_matmul_factor, 0.15),
     .help = "a further factor where their arithmetic does"},
    {"factor.collectives", FACTOR(collective_factor, 0.2), .help = "the same for collectives"},
    {"factor.small_collectives", FACTOR(small_collective_factor, 0.3),
     .help = "a further factor on those far from their links' rate, which wait for the last rank"},
    {"factor.gather", FACTOR(gather_factor, 0.3),
     .help = "a further factor where collectives gather tokens for the experts, in buffers as large as the fullest rank's"},
    {"factor.dispatch", FACTOR(dispatch_factor, 0.15), .help = "on the time of dispatch and combine kernels"},
    {"factor.small_kernels", FACTOR(small_kernel_factor, 0.3),
     .help = "the same for norms, activations and other row-wise kernels"},
    {"factor.latency", FACTOR(latency_factor, 0.3),
     .help = "instead of those, on the fixed time of any kernel but a collective"},

    {"energy.matmul", FACTOR(matmul_energy, 0.1),
     .help = "joules of its matrix products over those of the power model"},
    {"energy.attention", FACTOR(attention_energy, 0.25), .help = "the same for attention"},
    {"energy.experts", FACTOR(expert_energy, 0.25), .help = "the same for routed experts"},

    {"graphs.tokens", COUNT(graph_tokens),
     .help = "the largest step that replays a captured graph; 0 if none does"},
    {"graphs.full_tp", COUNT(graph_full_tp), .help = "with a lower tp than this, half as large"},
    {"graphs.prefill_tokens", COUNT(graph_prefill_tokens),
     .help = "the largest captured step with prompt tokens; 0 if the same"},
    {"graphs.prefills", FLAG(graph_prefills), .help = "steps with prompt tokens are captured too"},
    {"graphs.drafts", FLAG(graph_drafts), .initial = 1,
     .help = "a drafting pass is captured whole; else in a piece for each layer"},
    {"graphs.padding", COUNT(graph_padding), .min = 1, .initial = 1,
     .help = "captured sizes are powers of two up to this, and then its multiples"},

    {"host.step", HOST(step_s, 0.6), .help = "host time for each step"},
    {"host.sequence", HOST(sequence_s, 0.6), .help = "more for each sequence in the step"},
    {"host.worker", HOST(worker_s, 0.8), .help = "more for each step on several GPUs"},
    /* The engines' schedulers say whether they run ahead, so this is hardly left to the fit. */
    {"host.overlap", REAL(host_overlap, WTL_FRACTION), .prior_sd = 0.08,
     .help = "share of those three that is done while the GPU runs"},
    {"host.overlaps_draft_model", FLAG(overlaps_draft_model), .initial = 1,
     .help = "that also holds where a draft model speculates"},
    {"host.own_workers", FLAG(own_workers),
     .help = "on several GPUs other processes launch the kernels, so no token waits for a later step's"},
    {"host.launch", HOST(launch_s, 0.7), .help = "host time for each kernel outside a graph"},
    {"host.compiled_layer", HOST(compiled_layer_s, 0.7),
     .help = "more for each layer outside a graph, where the model is compiled; turning graphs off ends that"},
    {"host.expert_layer", HOST(expert_layer_s, 0.7),
     .help = "more for each expert layer outside a graph, which chooses its kernels in Python"},
    {"host.shared_expert", HOST(shared_expert_s, 0.7),
     .help = "more again where that layer also calls a shared expert"},
    {"host.recurrent_layer", HOST(recurrent_layer_s, 0.7),
     .help = "more for each recurrent layer in a step with prompt tokens, whose scan no graph holds"},
    {"host.tower_layer", HOST(tower_layer_s, 0.7),
     .help = "host time for each layer of a vision tower, which is neither compiled nor captured"},
    {"host.graph_piece", HOST(graph_piece_s, 0.7),
     .help = "host time for each layer of a captured step with prompt tokens, whose attention is not"},

#include "workloads/serve/scheduler/fields.def"

    {"memory.utilization", REAL(memory.utilization, WTL_FRACTION), .min = 0.01, .initial = 0.9,
     .help = "share of the GPU's memory that the engine takes"},
    {"memory.basis", WTL_CHOICE(struct wtl_engine, memory.basis, memory_bases),
     .help = "that share holds everything; or weights and cache; or the cache, as a share of the free memory"},
    {"memory.reserve", BYTES(reserved_bytes),
     .help = "memory outside the allocator, and graphs if the engine counts them"},
    {"memory.parallel_reserve", BYTES(parallel_reserved_bytes),
     .help = "more for communication buffers, where GPUs share a layer"},
    {"memory.margin", BYTES(margin_bytes),
     .help = "left out of that share, unless the query states memory_utilization"},
    {"memory.margin_per_token", BYTES(margin_token_bytes), .help = "more for each token of the budget"},
    {"memory.logit_bytes", REAL(memory.logit_bytes, WTL_PLAIN), .max = 1e3, .initial = 6,
     .help = "bytes for each logit at the sampler's peak"},
    {"memory.mxfp4_inner_multiple", COUNT(memory.mxfp4_inner_multiple), .min = 1, .initial = 1,
     .help = "MXFP4 experts' inner width is padded to a multiple of this"},
    {"memory.mxfp4_hidden_multiple", COUNT(memory.mxfp4_hidden_multiple), .min = 1, .initial = 1,
     .help = "the same for their outer width"},
    {"memory.window_pool_ratio", REAL(memory.window_pool_ratio, WTL_PLAIN), .max = 1,
     .help = "tokens in a sliding-window layer's pool over those in a full layer's; 0 if they share one"},
    {"memory.state_pool_ratio", REAL(memory.state_pool_ratio, WTL_PLAIN), .max = 100,
     .help = "bytes of the pool of recurrent states over those of the KV pool; 0 if they share one"},
    {"memory.state_copies", REAL(memory.state_copies, WTL_PLAIN), .min = 1, .max = 100, .initial = 1,
     .help = "states in that pool for each running request"},
    {"memory.checks_max_len", FLAG(memory.checks_max_len),
     .help = "the engine will not start unless its cache holds max_model_len tokens"},

    {"slowdown", FACTOR(slowdown, 0.5), .help = "stretches all time; for a site's own calibration"},
};
/* clang-format on */

const struct wtl_field_table wtl_engine_table = {"engine", fields, WTL_LENGTH(fields)};
const struct wtl_software_kind wtl_engine_kind = {&wtl_engine_table, sizeof(struct wtl_engine),
                                                  "vllm"};
