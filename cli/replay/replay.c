/* wattline replay: a request log, simulated step by step. */
#include "cli/replay/replay.h"

#include "base/approx.h"
#include "base/io/output_file.h"
#include "cli/common/commands.h"
#include "cli/common/flags.h"
#include "cli/common/predictions.h"
#include "cli/common/progress.h"
#include "cli/launch/from.h"
#include "cli/replay/requests.h"
#include "cli/replay/summary.h"
#include "workloads/query/pools.h"

#include <string.h>

struct replay_options {
    double max_ttft_ms, max_tpot_ms, max_latency_s;
    int router;
    double speedup;
    int clients;
    double requests;
    struct wtl_log_options log;
    int seed;
    double daily_peak, day_s;
    int max_replicas;
    double target_requests, startup_s;
    char per_request[WTL_PATH_SIZE];
};

static const char *const routers[] = {"least-loaded", "round-robin", "prefix", NULL};

/* clang-format off */
static const struct wtl_field option_fields[] = {
    {"max_ttft_ms", WTL_REAL(struct replay_options, max_ttft_ms, WTL_SECONDS), .bare_unit = 1e-3,
     .min = 1e-9, .initial = NAN, .help = "SLO: limit on a request's time to its first token"},
    {"max_tpot_ms", WTL_REAL(struct replay_options, max_tpot_ms, WTL_SECONDS), .bare_unit = 1e-3,
     .min = 1e-9, .initial = NAN, .help = "SLO: limit on the mean time of its later tokens"},
    {"max_latency_s", WTL_REAL(struct replay_options, max_latency_s, WTL_SECONDS), .bare_unit = 1,
     .min = 1e-9, .initial = NAN, .help = "SLO: limit on its whole time"},
    {"router", WTL_CHOICE(struct replay_options, router, routers), .initial = NAN,
     .help = "which rank gets a request; by default least-loaded, or with turns prefix"},
    {"speedup", WTL_REAL(struct replay_options, speedup, WTL_PLAIN), .min = 1e-6, .max = 1e12,
     .initial = 1, .help = "plays the log this many times as fast"},
    {"clients", WTL_COUNT(struct replay_options, clients), .min = 1, .max = 1e6, .initial = NAN,
     .help = "instead of the log's times, a closed loop of this many clients in all"},
    {"requests", WTL_REAL(struct replay_options, requests, WTL_PLAIN), .min = 1, .max = 1e15,
     .initial = NAN, .help = "plays only the first so many"},
    WTL_LOG_FIELDS(struct replay_options),
    {"seed", WTL_COUNT(struct replay_options, seed), .help = "of the arrivals, lengths and pauses that are drawn"},
    {"daily_peak", WTL_REAL(struct replay_options, daily_peak, WTL_PLAIN), .min = 1, .max = 1.99,
     .initial = 1, .help = "--rate follows a daily curve, which peaks at so many times its mean"},
    {"day_s", WTL_REAL(struct replay_options, day_s, WTL_SECONDS), .bare_unit = 1, .min = 1,
     .max = 1e8, .initial = 86400, .help = "the length of that day"},
    {"max_replicas", WTL_COUNT(struct replay_options, max_replicas), .min = 1,
     .max = WTL_MAX_REPLAY_REPLICAS, .initial = NAN,
     .help = "replicas are added up to this many, and removed down to --replicas"},
    {"target_requests", WTL_REAL(struct replay_options, target_requests, WTL_PLAIN), .min = 0.01,
     .max = 1e9, .initial = 32, .help = "so that each has this many outstanding"},
    {"startup_s", WTL_REAL(struct replay_options, startup_s, WTL_SECONDS), .bare_unit = 1,
     .max = 1e6, .initial = 120, .help = "time before an added replica takes requests"},
    {"per_request", WTL_TEXT(struct replay_options, per_request),
     .help = "CSV file to write each request's outcome to; - prints it instead of the summary"},
};
/* clang-format on */

static const struct wtl_field_table options_table = {"replay", option_fields,
                                                     WTL_LENGTH(option_fields)};

const struct wtl_usage wtl_usage_replay = {
    .name = "replay",
    .operands = "[TRACE]",
    .summary = "simulate a log of requests, step by step",
    .description =
        "TRACE is CSV or JSON lines with arrival_s, input_tokens and output_tokens, or has the "
        "layout of the Azure, BurstGPT or Mooncake traces. - is standard input. Without "
        "TRACE, the traffic is drawn from the keys of `wattline infer`.\n"
        "The replica is described as for `wattline infer`. --rate replaces the log's times with "
        "Poisson arrivals, --mode offline queues every request at the start, and --batch limits "
        "the "
        "requests that run at once.",
    .examples =
        "wattline replay examples/replay/chat.csv --gpu h100-sxm --model llama-3.1-8b "
        "--max-ttft-ms 200\n"
        "wattline replay examples/replay/conversations.jsonl --gpu l40s --model llama-3.1-8b "
        "--replicas 2 --router prefix",
    .max_operands = 1,
    .takes =
        WTL_TAKES_FORMAT | WTL_TAKES_OUTPUT | WTL_TAKES_REPORT | WTL_TAKES_SOURCES | WTL_TAKES_FROM,
    .kinds = 1U << WTL_KIND_INFER,
    .options = &options_table,
};

struct job {
    const struct replay_options *options;
    struct wtl_predictions predictions;
    struct wtl_trace *trace; /* NULL for synthetic traffic */
    struct wtl_playback run;
    struct wtl_output_file requests_file;
    struct wtl_text row;
    struct wtl_progress progress;
};

static enum wtl_status write_row(struct job *job, struct wtl_error *err)
{
    if (job->row.failed)
        return wtl_fail_no_memory(err);
    WTL_TRY(wtl_output_file_write(&job->requests_file, job->row.data, job->row.length, err));
    wtl_text_clear(&job->row);
    return WTL_OK;
}

static enum wtl_status on_request(void *self, const struct wtl_served *served,
                                  struct wtl_error *err)
{
    enum { REQUESTS_PER_UPDATE = 256 };
    struct job *job = self;

    if (wtl_is_interrupted())
        return wtl_fail(err, WTL_IO, "interrupted");
    if ((int64_t)job->run.tally.completed % REQUESTS_PER_UPDATE == 0)
        wtl_progress_update(&job->progress, job->run.tally.completed,
                            job->trace ? wtl_trace_progress(job->trace)
                                       : (double)job->run.synthetic.started /
                                             (double)job->run.synthetic.conversations);
    if (!job->requests_file.stream)
        return WTL_OK;
    wtl_write_request(&job->run.spec.slo, served, &job->row);
    return write_row(job, err);
}

static enum wtl_status read_keys(const struct wtl_arguments *arguments, struct job *job,
                                 struct wtl_error *err)
{
    static const enum wtl_key unused[] = {WTL_KEY_input_tokens, WTL_KEY_output_tokens,
                                          WTL_KEY_input_cv,     WTL_KEY_output_cv,
                                          WTL_KEY_turns,        WTL_KEY_shared_prefix_tokens};
    const struct replay_options *options = job->options;
    struct wtl_query *query = &job->run.query;

    wtl_query_init(query);
    WTL_TRY(wtl_query_apply_flags(arguments, query, err));
    query->kind = WTL_KIND_INFER;
    for (size_t i = 0; i < WTL_LENGTH(unused) && arguments->operand_count; i++) {
        if (wtl_query_given(query, unused[i]))
            wtl_warn("%s has no effect on a replay of a log",
                     wtl_flag_name(wtl_query_table.fields[unused[i]].name).text);
        wtl_query_unset(query, unused[i]);
    }
    if (query->mode == WTL_MODE_STATIC)
        return wtl_fail(err, WTL_INVALID,
                        "a replay batches continuously; for --mode static, ask `wattline infer`");
    if ((query->rate > 0) + (options->clients > 0) + (query->mode == WTL_MODE_OFFLINE) +
            (options->speedup != 1) >
        1)
        return wtl_fail(
            err, WTL_INVALID,
            "--rate, --clients, --speedup and --mode offline each set the arrivals; give one");
    if (options->daily_peak > 1 && isnan(query->rate))
        return wtl_fail(err, WTL_INVALID, "--daily-peak needs --rate, the mean over the day");
    if (arguments->operand_count && wtl_query_given(query, WTL_KEY_batch) &&
        query->max_running == WTL_UNSET)
        query->max_running = query->batch;
    return WTL_OK;
}

/* Drawn traffic gets the prefill pool that the closed form would give it. */
static enum wtl_status ask_closed_form(struct job *job, struct wtl_error *err)
{
    struct wtl_query *query = &job->run.query;
    struct wtl_result result = {0};

    if (query->rate > 0)
        query->mode = WTL_MODE_RATE;
    if (job->options->clients > 0 && !wtl_query_given(query, WTL_KEY_batch))
        query->batch = (job->options->clients + query->replicas - 1) / query->replicas;
    WTL_TRY(wtl_evaluate_values(job->predictions.context, query, &result, err));
    if (wtl_is_disaggregated(query) && result.value.oom != 1)
        query->prefill_replicas = wtl_prefill_replicas(query, result.value.total_gpus);
    /* The closed form gives every client a slot. Twice what it runs leaves room for short requests.
     */
    if (query->mode == WTL_MODE_CONTINUOUS && query->max_running == WTL_UNSET &&
        result.value.running > 0)
        query->max_running = (int)wtl_min(query->batch, wtl_ceil(2 * result.value.running));
    return WTL_OK;
}

static enum wtl_status describe(const struct wtl_arguments *arguments, struct job *job,
                                struct wtl_error *err)
{
    const struct replay_options *options = job->options;
    struct wtl_playback *run = &job->run;
    const int usual_router = run->query.turns > 1 ? WTL_ROUTER_PREFIX : WTL_ROUTER_LEAST_LOADED;

    run->arrivals = (struct wtl_arrivals){
        .speedup = options->speedup,
        .daily_peak = options->daily_peak,
        .day_s = options->day_s,
        .max_requests = (int64_t)wtl_or(options->requests, 0),
    };
    run->spec = (struct wtl_replay_spec){
        .scaling = {(int)wtl_or(options->max_replicas, 0), options->target_requests,
                    options->startup_s},
        .router = (enum wtl_router)(options->router == WTL_UNSET ? usual_router : options->router),
        .clients = wtl_or(options->clients, 0),
        .seed = (uint64_t)options->seed,
        .slo = {wtl_or(options->max_ttft_ms, 0) / 1e3, wtl_or(options->max_tpot_ms, 0) / 1e3,
                wtl_or(options->max_latency_s, 0)},
        .ended = on_request,
        .self = job,
    };
    if (arguments->operand_count == 0)
        return ask_closed_form(job, err);
    WTL_TRY(wtl_trace_open(arguments->operands[0], &options->log, &job->trace, err));
    run->arrivals.log = wtl_trace_source(job->trace);
    run->block_tokens = wtl_trace_notes(job->trace)->block_tokens;
    return WTL_OK;
}

static const struct wtl_trace_notes *notes_of(const struct job *job)
{
    static const struct wtl_trace_notes drawn = {.has_times = true};

    return job->trace ? wtl_trace_notes(job->trace) : &drawn;
}

/* Warns of what the figures leave out, and refuses a log that gave no request. */
static enum wtl_status review(struct wtl_arguments *arguments, const struct job *job,
                              struct wtl_error *err)
{
    const struct wtl_trace_notes *notes = notes_of(job);
    const struct wtl_tally *tally = &job->run.tally;
    const struct wtl_arrivals *arrivals = &job->run.arrivals;

    if (tally->completed + tally->rejected == 0)
        return notes->invalid ? wtl_fail(err, WTL_INVALID, "%s", notes->problem.message)
                              : wtl_fail(err, WTL_INVALID,
                                         "%s has no request with both input and output tokens",
                                         arguments->operands[0]);
    if (notes->invalid)
        wtl_warn("left out %lld invalid row%s; the first: %s", (long long)notes->invalid,
                 notes->invalid == 1 ? "" : "s", notes->problem.message);
    arguments->failed = notes->invalid > 0;
    if (!notes->has_times && !arrivals->ignore_times && arrivals->rate_per_s == 0)
        wtl_warn(
            "the log has no arrival_s, so every request arrives at once; see --rate and --clients");
    if (tally->rejected > 0)
        wtl_warn("%s of the requests can never fit in the KV cache; try a higher tp",
                 wtl_number(tally->rejected, 1).text);
    return WTL_OK;
}

static enum wtl_status simulate(struct wtl_arguments *arguments, struct job *job,
                                struct wtl_error *err)
{
    const struct replay_options *options = job->options;

    WTL_TRY(wtl_predictions_open(arguments, &job->predictions, err));
    WTL_TRY(wtl_apply_from(arguments, job->predictions.context, WTL_KIND_INFER, err));
    WTL_TRY(read_keys(arguments, job, err));
    WTL_TRY(describe(arguments, job, err));
    WTL_TRY(wtl_playback_open(&job->run, job->predictions.context, err));
    if (*options->per_request) {
        wtl_defer_interrupts();
        WTL_TRY(wtl_output_file_open(&job->requests_file, options->per_request, err));
        wtl_write_request_header(&job->row);
    }

    const enum wtl_status status = wtl_replay(&job->run.spec, &job->run.tally, err);

    wtl_progress_clear(&job->progress);
    WTL_TRY(status);
    WTL_TRY(review(arguments, job, err));
    return *options->per_request ? wtl_output_file_commit(&job->requests_file, err) : WTL_OK;
}

static enum wtl_status present(const struct wtl_arguments *arguments, const struct job *job,
                               struct wtl_error *err)
{
    const struct wtl_replayed replayed = {&job->run.query,
                                          job->predictions.context,
                                          job->run.deployment.predictors[0],
                                          &job->run.spec,
                                          notes_of(job),
                                          &job->run.tally};
    struct wtl_text out = {0};

    if (*arguments->report)
        WTL_TRY(wtl_report_replay(&replayed, arguments, err));
    if (strcmp(job->options->per_request, "-") == 0 && !*arguments->output)
        return WTL_OK;
    wtl_write_replay(&replayed, arguments->format, &out);
    return wtl_print(arguments, &out, err);
}

static enum wtl_status run_replay(struct wtl_arguments *arguments, void *options,
                                  struct wtl_error *err)
{
    struct job *job = wtl_arena_alloc(&arguments->arena, 1, sizeof *job);

    if (!job)
        return wtl_fail_no_memory(err);
    job->options = options;
    job->progress.noun = "requests";

    enum wtl_status status = simulate(arguments, job, err);

    if (status == WTL_OK)
        status = present(arguments, job, err);
    wtl_output_file_discard(&job->requests_file);
    wtl_text_free(&job->row);
    wtl_playback_close(&job->run);
    wtl_trace_close(job->trace);
    wtl_predictions_close(&job->predictions);
    return status;
}

enum wtl_status wtl_replay_query(struct wtl_arguments *arguments, struct wtl_error *err)
{
    struct replay_options options;

    wtl_fields_reset(&options_table, &options);
    return run_replay(arguments, &options, err);
}

int wtl_command_replay(int argc, char **argv)
{
    struct replay_options options;

    return wtl_run_command(&wtl_usage_replay, argc, argv, &options, run_replay);
}
