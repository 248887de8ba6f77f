/* A model's architecture: a list of stacks of layers. The first, which generates, has a few kinds
 * of layer and the order in which they occur. Others, such as a vision tower, feed it.
 *
 * The struct is plain data and may be copied. It holds dimensions only: every size, count and
 * cost that follows from them comes from the lowering (lower.h). */
#ifndef WTL_WORKLOADS_ARCH_ARCH_H
#define WTL_WORKLOADS_ARCH_ARCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "base/field.h"
#include "hw/dtype.h"

enum {
    WTL_MAX_KINDS = 32,    /* pruned models (Nemotron-NAS) have a dozen or two */
    WTL_MAX_PATTERN = 256, /* layers before the order repeats; not a limit on depth */
    WTL_MAX_LAYERS = 100000,
    WTL_MAX_SIDE_STACKS = 3,
    WTL_MAX_LAYER_KEYS = 96,
    WTL_MAX_WIDTH = 1 << 24,
    WTL_ARCH_NAME_SIZE = 96,
    WTL_KIND_NAME_SIZE = 32,
    WTL_ARCH_NOTES_SIZE = 1024,
};

enum wtl_mixer {
#define MIXER(id, name, spellings) WTL_MIXER_##id,
#include "workloads/arch/mixers.def"
    WTL_MIXER_COUNT
};

enum wtl_mlp { WTL_MLP_DENSE, WTL_MLP_EXPERTS, WTL_MLP_PROJECTION, WTL_MLP_NONE };
enum wtl_mask { WTL_MASK_CAUSAL, WTL_MASK_BIDIRECTIONAL, WTL_MASK_BLOCK_CAUSAL };
enum wtl_norm { WTL_NORM_RMS, WTL_NORM_LAYER, WTL_NORM_LAYER_NO_BIAS, WTL_NORM_UNWEIGHTED };
enum wtl_qk_norm { WTL_QK_NORM_NONE, WTL_QK_NORM_HEAD, WTL_QK_NORM_FULL, WTL_QK_NORM_UNWEIGHTED };

enum wtl_gate { WTL_GATE_NONE, WTL_GATE_FULL, WTL_GATE_HEAD };

/* How a diffusion transformer conditions a layer on the noise level (Peebles and Xie,
 * arXiv:2212.09748). */
enum wtl_modulation {
    WTL_MODULATION_NONE,
    WTL_MODULATION_SINGLE, /* each block's input is scaled and shifted, and its output gated */
    WTL_MODULATION_DUAL,   /* likewise, and the prompt's tokens have matrices of their own */
};

enum wtl_guidance { WTL_GUIDANCE_NONE, WTL_GUIDANCE_BATCHED, WTL_GUIDANCE_SEQUENTIAL };

enum wtl_runs {
    WTL_RUNS_ALWAYS,
    WTL_RUNS_DECODE, /* prompt tokens only fill the layer's cache (SwiftKV) */
    WTL_RUNS_NEVER,  /* holds weights that text does not use, such as attention to an image */
};

enum wtl_generation {
    WTL_GENERATION_AUTOREGRESSIVE,
    WTL_GENERATION_ENCODER,   /* one pass over the input, and no output tokens */
    WTL_GENERATION_DIFFUSION, /* `passes` passes over each block of `block_tokens` */
};

/* The matrices of a layer that a checkpoint may store in different ways. */
enum wtl_stored {
    WTL_STORED_WIDE, /* those that quantisers leave alone */
    WTL_STORED_MIXER,
    WTL_STORED_MIXER_OUT, /* its last ones; stored as the others unless they have a type */
    WTL_STORED_DENSE,
    WTL_STORED_SHARED,
    WTL_STORED_EXPERTS,
    WTL_STORED_COUNT
};

struct wtl_storage {
    int quantized;  /* has the model's type, and not 16 bits, unless it has one of its own: */
    int dtype;      /* enum wtl_dtype, or WTL_ARCH_UNSET */
    int activation; /* WTL_ARCH_UNSET: what dtype implies */
    double bits;    /* 0: likewise */
};

/* One kind of layer: a mixer, then an MLP. Fields that its mixer or MLP lacks are ignored.
 * Choices and flags are ints, so that a field table can set them. */
struct wtl_layer {
    char name[WTL_KIND_NAME_SIZE];
    int mixer;      /* enum wtl_mixer */
    int mlp;        /* enum wtl_mlp */
    int runs;       /* enum wtl_runs */
    int norms;      /* over the residual stream; 0: one before the mixer and one before the MLP */
    int modulation; /* enum wtl_modulation */
    int fp32_norms; /* eager code widens the stream for each norm, and narrows it again */
    int parallel;   /* the mixer and the MLP read the same input, and share one reduction */

    int heads;
    int kv_heads;     /* 0: as many as heads */
    int head_dim;     /* of queries and keys, rope_dim included; 0: hidden / heads */
    int v_head_dim;   /* 0: head_dim */
    int mask;         /* enum wtl_mask */
    int window;       /* a query sees this many keys, its own included; 0: all */
    int chunk;        /* a query sees only its own chunk of this many tokens; 0: all */
    double density;   /* share of the keys that a block-sparse mask keeps */
    int qk_norm;      /* enum wtl_qk_norm */
    int cross_tokens; /* length of a second sequence that the layer also attends to; 0: none */
    int rope;
    int qkv_bias;
    int output_bias;
    int output_gate; /* enum wtl_gate */
    int sinks;
    int k_equals_v; /* one projection yields both keys and values */
    int shared_kv;  /* reads an earlier layer's cache, and has none of its own */

    /* One struct for each group of the mixers' own keys: latent.kv_rank, state.heads and so on. */
#define GROUP(group, ...)                                                                          \
    struct {                                                                                       \
        __VA_ARGS__                                                                                \
    } group;
#define KEY(group, member, ...) int member;
#include "workloads/arch/mixers.def"

    int intermediate; /* of a dense MLP */
    int gated;
    int mlp_bias;
    int experts;
    int top_k;
    int expert_intermediate;
    int expert_hidden;       /* tokens are projected to this width for the experts; 0: hidden */
    int shared_intermediate; /* all shared experts together; 0: none */
    int shared_gate;
    int router_bias;

    int extra_parameters; /* small vectors that cost no time: scales, modulation tables */

    struct wtl_storage stored[WTL_STORED_COUNT];
};

enum wtl_stack_input { WTL_READS_OTHER, WTL_READS_IMAGES, WTL_READS_PROMPT };

/* How an image becomes patches. */
enum wtl_resize {
    WTL_RESIZE_NATIVE, /* keeps its size, within image_size a side and image_tokens in all */
    WTL_RESIZE_SQUARE, /* becomes image_size x image_size */
    WTL_RESIZE_BUDGET, /* keeps its shape, and is scaled up or down to image_tokens */
    WTL_RESIZE_TILES,  /* is cut into up to max_tiles such squares; several get a thumbnail too */
};

/* A stack beside the first. It runs once over its input, and keeps no cache. */
struct wtl_stack {
    int input; /* enum wtl_stack_input */
    int hidden;
    int layers;
    int norm;                    /* enum wtl_norm */
    int full_layers;             /* those that ignore the window or chunk of `layer` */
    double extra_parameters;     /* position tables and the like, which take memory but no time */
    double projector_parameters; /* of the matrices that each output token passes through */

    int resize; /* enum wtl_resize */
    int patch;  /* pixels a side */
    int merge;  /* patches a side that make one token */
    int image_size;
    int image_tokens;
    int max_tiles;
    int marker_tokens; /* that the prompt puts around an image */
    int row_markers;   /* and one after each row of tokens, or each tile */

    struct wtl_layer layer; /* its name is the stack's */
};

/* What a model that makes images or video adds to its transformer. */
struct wtl_picture_model {
    int vae_pixels;   /* a side, for each latent one; 0: the model makes no pictures */
    int vae_frames;   /* for each latent frame but the first; 0: it makes only images */
    int vae_channels; /* of the decoder's last level */
    int vae_fp32;
    int patch, patch_frames; /* latent pixels a side, and latent frames, in a token */
    int guidance;            /* enum wtl_guidance */
    int width, height, frames, steps, prompt_tokens; /* its pipeline's defaults */
};

struct wtl_arch {
    char name[WTL_ARCH_NAME_SIZE];
    char title[WTL_ARCH_NAME_SIZE];
    int hidden;
    int layers;
    int vocab;               /* 0: inputs and outputs are not tokens */
    int max_context;         /* tokens; 0: not stated */
    int learned_positions;   /* rows of the position table; 0: none */
    int embedding_dim;       /* projected to and from hidden; 0: hidden */
    int layer_embedding_dim; /* each layer also looks up a vector this wide; 0: none */
    int streams;             /* residual streams, which hyper-connections mix */
    int stream_rank;         /* of the mixing; 0: it is a few scalars a token */
    int norm;                /* enum wtl_norm */
    int tied_embeddings;
    int embedding_norm;
    int final_norm;
    int head_bias;
    int capped_logits;
    double extra_parameters; /* outside the layers; they take memory but no time */

    int generation;   /* enum wtl_generation */
    int block_tokens; /* generated together; 0: the whole output */
    int passes;       /* forward passes over each block */
    int mtp_layers;   /* multi-token-prediction modules; not among `layers` or the parameters */

    struct wtl_picture_model picture;

    /* The checkpoint's types, as enum wtl_dtype. A query's own dtype keys take precedence. */
    int dtype;
    int activation_dtype;  /* WTL_ARCH_UNSET: what dtype implies */
    int kv_dtype;          /* WTL_ARCH_UNSET: not stated */
    double weight_bits;    /* scales included; 0: what dtype implies */
    double embedding_bits; /* of the two tables, if the checkpoint quantises them; else 0 */
    double head_bits;
    int fp8_release; /* the type of its publisher's FP8 checkpoint */
    int is_gguf;
    int fp32_state; /* recurrent state is kept in fp32 */

    bool overridden[WTL_MAX_LAYER_KEYS]; /* which of wtl_layer_fields wtl_arch_set has set */
    struct wtl_layer common; /* what the kinds start from: the model's heads, experts and so on */
    struct wtl_layer kinds[WTL_MAX_KINDS];
    int kind_count;

    /* Indices into kinds. After its end the pattern starts again from pattern[leading]. */
    unsigned char pattern[WTL_MAX_PATTERN];
    int pattern_length;
    int leading;

    struct wtl_stack sides[WTL_MAX_SIDE_STACKS];
    int side_count;

    /* What the reader assumed or left out, each line ending in a newline. Warnings may change an
     * answer and belong with every one; remarks belong with `show model`. Usually both are "". */
    char warnings[WTL_ARCH_NOTES_SIZE];
    char remarks[WTL_ARCH_NOTES_SIZE];
};

enum { WTL_ARCH_UNSET = -1 };

/* Loads a shipped name, a Hub name, a YAML description, a config.json or the folder that holds
 * one. NAME.yaml and NAME.json in model_dirs come first. */
enum wtl_status wtl_arch_load(const char *name_or_path, const char *const *model_dirs,
                              size_t dir_count, struct wtl_arch *arch, struct wtl_error *err);

/* Overrides one field. The key has no "model." prefix: "layers", "kv_heads" (in every kind) or
 * "local.window" (in one). Call wtl_arch_check after the last override. */
enum wtl_status wtl_arch_set(struct wtl_arch *arch, const char *key, const char *value,
                             struct wtl_error *err);

/* Refuses dimensions that contradict each other. The lowering relies on it. */
enum wtl_status wtl_arch_check(const struct wtl_arch *arch, struct wtl_error *err);

/* Appends a description that loads back to the same architecture. */
void wtl_arch_write_yaml(const struct wtl_arch *arch, struct wtl_text *text);

/* The keys of a description: those of the whole model, and those that a kind may override. */
extern const struct wtl_field_table wtl_arch_fields;
extern const struct wtl_field_table wtl_layer_fields;
/* Those of a further stack, which also takes a layer's. */
extern const struct wtl_field_table wtl_stack_fields;

/* One of `sides` as a model of its own, which is lowered like any other. */
void wtl_arch_side(const struct wtl_arch *arch, int index, struct wtl_arch *side);

/* What a tower makes of one image. */
struct wtl_image {
    double tiles, tile_patches; /* sequences that it runs, and their length */
    double features;            /* tokens that leave it */
    double tokens;              /* that the prompt gains: those, and their markers */
};

struct wtl_image wtl_image_of(const struct wtl_stack *tower, double width, double height);

/* The first of `sides` that reads that, or WTL_ARCH_UNSET. */
int wtl_arch_find_side(const struct wtl_arch *arch, enum wtl_stack_input input);

/* The index into kinds of layer 0, 1, ... */
int wtl_arch_kind_of(const struct wtl_arch *arch, int layer);

/* Routed experts in the layer that has most; 0 for a dense model. */
int wtl_arch_experts(const struct wtl_arch *arch);

/* What code outside arch/ may know of a layer's mixers. */
struct wtl_layer_traits {
    bool attends; /* has work and a cache that grow with the context */
    bool recurs;  /* keeps a state of constant size */
    bool indexes; /* scores the whole context, to pick the keys that it attends to */
    bool causal;
    int cached_tokens; /* the most that its cache keeps; 0: all */
    int seen_tokens;   /* the most that one query attends to; 0: all */
};

struct wtl_layer_traits wtl_layer_traits_of(const struct wtl_layer *layer);

/* True if the operators that tokens share depend only on how many there are, and not on which are
 * prompts or on how many sequences they form. */
bool wtl_arch_treats_tokens_alike(const struct wtl_arch *arch);
/* That leaves out operators which serve only prompts, or only decoding: whether there are any. */
bool wtl_arch_has_one_phase_operators(const struct wtl_arch *arch);

/* Consecutive layers, as one pipeline stage holds them. */
struct wtl_stage {
    int first_layer;
    int layers;
    int kind_layers[WTL_MAX_KINDS]; /* how many are of each kind; the first kind_count are set */
    bool has_embedding;
    bool has_head;
};

/* Stage `index` of `stages`, earlier ones taking the remainder: 126 in 4 is 32 + 32 + 31 + 31. */
void wtl_arch_stage(const struct wtl_arch *arch, int stages, int index, struct wtl_stage *stage);

/* Any other split. It has the embedding if it starts the model, and the head if it ends it. */
void wtl_arch_span(const struct wtl_arch *arch, int first_layer, int layers,
                   struct wtl_stage *stage);

#endif
