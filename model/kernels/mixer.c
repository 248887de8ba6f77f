/* What a mixer takes beyond its operators when its module is called by itself, as in a benchmark:
 *
 *     time = its row-wise kernels, unfused + their passes over the queries
 *     host = the launches of a prompt, which no graph captures
 *
 * A model never pays this. Fitting it apart keeps it out of the operators' own constants. */
#include "model/kernels/pipes.h"

struct constants {
    double glue_s;
    double token_passes;
    double query_passes;
    double host_s;
    double quantize_host_s;
    double fp4_host_s;
};

#define FIELD(name, member, unit, value, sd)                                                       \
    "mixer." name, WTL_REAL(struct constants, member, unit), .initial = (value), .prior_sd = (sd)

/* clang-format off */
static const struct wtl_field fields[] = {
    {FIELD("glue_time", glue_s, WTL_SECONDS, 15e-6, 4.0),
     .help = "to start its norms and other row-wise kernels"},
    {FIELD("token_passes", token_passes, WTL_PLAIN, 4, 3.0),
     .help = "how often they move a row as wide as the model"},
    {FIELD("query_passes", query_passes, WTL_PLAIN, 1, 3.0), .help = "and every head's query"},
    {FIELD("host_time", host_s, WTL_SECONDS, 1.2e-3, 0.8),
     .help = "to launch a prompt's kernels from Python"},
    {FIELD("quantize_host_time", quantize_host_s, WTL_SECONDS, 0.4e-3, 1.0),
     .help = "more with 8-bit activations"},
    {FIELD("fp4_host_time", fp4_host_s, WTL_SECONDS, 0.9e-3, 1.0),
     .help = "more with 4-bit ones"},
};
/* clang-format on */

static const struct wtl_field_table table = {"kernel", fields, WTL_LENGTH(fields)};

static void set_demand(const struct wtl_device *device, const struct wtl_op *op,
                       const struct wtl_tile *tile, struct wtl_demand *demand)
{
    const struct constants *constants =
        wtl_demand_begin(device, op, WTL_REGIME_MIXER, &table, demand);
    const struct wtl_module *module = &op->module;
    const double bits = wtl_dtype_bits(op->precision.activation);

    (void)tile;
    demand->terms.fixed_s = constants->glue_s;
    wtl_demand_pass(device,
                    module->tokens * wtl_dtype_bytes(wtl_precision_stream(&op->precision)) *
                        (constants->token_passes * module->hidden +
                         constants->query_passes * module->query_width),
                    demand);
    if (module->prompt && wtl_backends[op->backend].hosts_latent)
        demand->terms.host_s = constants->host_s + (bits < 8    ? constants->fp4_host_s
                                                    : bits < 16 ? constants->quantize_host_s
                                                                : 0);
}

static bool has_work(const struct wtl_op *op)
{
    return op->module.tokens > 0;
}

const struct wtl_operator_model wtl_mixer_model = {has_work, NULL, set_demand};
