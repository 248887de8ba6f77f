/* wattline record: starts the recorder, which is written in Python because it drives PyTorch. */
#include "cli/common/commands.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

struct record_options {
    char output[WTL_PATH_SIZE];
    double minutes;
    char device[96];
    char name[96];
    char parts[1024];
    char models[1024];
    int seed;
    char engine[96];
    char model[WTL_PATH_SIZE];
    char weights[96];
    char engine_args[4096];
    char python[WTL_PATH_SIZE];
};

#define TEXT(member) #member, WTL_TEXT(struct record_options, member)

/* All but the last are handed on to the recorder, which has flags of the same names. */
static const struct wtl_field option_fields[] = {
    {TEXT(output), .help = "the folder to write; by default traces"},
    {"minutes", WTL_REAL(struct record_options, minutes, WTL_SECONDS), .bare_unit = 60, .min = 0.1,
     .max = 1e5, .initial = 10, .help = "time budget"},
    {TEXT(device),
     .help = "index in nvidia-smi, or UUID; by default the first in CUDA_VISIBLE_DEVICES, or 0"},
    {TEXT(name), .help = "what to call the card and its files; by default after the product"},
    {TEXT(parts),
     .help = "what to measure, each as PART or PART=SHARE of the time: gemm, row-wise, decode, "
             "prefill, backward, mla, experts, power, clocks, steps, requests, transformers, "
             "training-experts; only when named, recurrent and fine-tuning; "
             "for an engine closed, varied, rate, prefix"},
    {TEXT(models), .help = "the dense models to run; by default all that the recorder knows"},
    {"seed", WTL_COUNT(struct record_options, seed), .help = "chooses the random shapes"},
    {TEXT(engine), .help = "vllm: measure that engine under load, and not kernels and steps"},
    {TEXT(model), .help = "for the engine: a folder, or a name on the Hub"},
    {TEXT(weights), .help = "for the engine: random, which needs only a config, or real"},
    {TEXT(engine_args), .help = "the engine's own flags, as one argument"},
    {TEXT(python), .help = "the interpreter that has PyTorch; by default python3"},
};
static const struct wtl_field_table options_table = {"record", option_fields,
                                                     WTL_LENGTH(option_fields)};

enum { HANDED_ON = WTL_LENGTH(option_fields) - 1 };

const struct wtl_usage wtl_usage_record = {
    .name = "record",
    .summary = "measure the NVIDIA GPU in this machine",
    .description =
        "Writes traces for validate and calibrate, and a description of the card. It "
        "needs Python with PyTorch and nvidia-ml-py, and changes no GPU setting. Running "
        "it again into the same folder adds to the traces.",
    .examples =
        "wattline record --output traces\n"
        "wattline record --minutes 3 --parts steps --models llama-3.1-8b\n"
        "wattline record --engine vllm --model Qwen/Qwen3-8B --engine-args='--kv-cache-dtype fp8'",
    .options = &options_table,
};

/* Puts the recorder of this build tree or installation first on Python's path. Failing both, the
 * interpreter may have it as a package. */
static enum wtl_status add_recorder_to_path(struct wtl_error *err)
{
    static const char *const places[] = {"recorder", "../share/wattline/recorder"};
    const char *inherited = getenv("PYTHONPATH");
    char folder[WTL_PATH_SIZE];

    for (size_t i = 0; i < WTL_LENGTH(places); i++) {
        if (!wtl_beside_program(places[i], folder) || !wtl_is_folder(folder))
            continue;

        struct wtl_text path = {0};

        wtl_text_add(&path, folder);
        if (inherited && *inherited)
            wtl_text_printf(&path, ":%s", inherited);

        const bool failed = path.failed || setenv("PYTHONPATH", path.data, 1) != 0;

        wtl_text_free(&path);
        return failed ? wtl_fail_no_memory(err) : WTL_OK;
    }
    return WTL_OK;
}

/* "--name=value", so that a value may begin with a hyphen; NULL if memory runs out. */
static char *flag_of(const struct wtl_field *field, const void *options, struct wtl_arena *arena)
{
    struct wtl_text text = {0};

    wtl_text_printf(&text, "--%s=", field->name);
    if (field->type == WTL_FIELD_TEXT)
        wtl_field_format(field, options, &text);
    else
        wtl_text_add_number(&text, wtl_field_number(field, options), WTL_EXACT);

    char *flag = text.failed ? NULL : wtl_arena_copy_text(arena, text.data, text.length);

    wtl_text_free(&text);
    return flag;
}

static enum wtl_status run_record(struct wtl_arguments *arguments, void *options,
                                  struct wtl_error *err)
{
    char *python = ((struct record_options *)options)->python;
    char *argv[3 + HANDED_ON + 1] = {*python ? python : "python3", "-m", "wattline_record"};
    size_t count = 3;

    for (size_t i = 0; i < HANDED_ON; i++) {
        if (!wtl_field_is_set(&option_fields[i], options))
            continue;
        argv[count] = flag_of(&option_fields[i], options, &arguments->arena);
        if (!argv[count++])
            return wtl_fail_no_memory(err);
    }
    WTL_TRY(add_recorder_to_path(err));
    execvp(argv[0], argv);
    wtl_error_set_errno(err, "run", argv[0], errno);
    wtl_error_append(err, "; recording needs Python with PyTorch, which --python can name");
    return WTL_IO;
}

int wtl_command_record(int argc, char **argv)
{
    struct record_options options;

    return wtl_run_command(&wtl_usage_record, argc, argv, &options, run_record);
}
