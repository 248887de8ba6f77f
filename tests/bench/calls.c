/* Times the library's calls, through its public header, and prints "name seconds" for each.
 *
 * Every call gets new values, so that no answer is repeated. */
#include "api/wattline.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { ROUNDS = 7, BATCHES = 64, REQUESTS = 256, PREFILLS = 4 };

static const double round_s = 0.05;

struct bench {
    wattline_context *context;
    wattline_query *query;
    wattline_result *result;
    wattline_predictor *predictor;
    wattline_error error;
    wattline_request requests[BATCHES][REQUESTS];
};

/* Makes call number `i`, and returns something of its answer. */
typedef double call(struct bench *bench, unsigned i);

static void check(const struct bench *bench, wattline_status status)
{
    if (status == WATTLINE_OK)
        return;
    fprintf(stderr, "%s\n", bench->error.message);
    exit(EXIT_FAILURE);
}

static void set(struct bench *bench, const char *key, double value)
{
    check(bench, wattline_query_set_number(bench->query, key, value, &bench->error));
}

/* A configuration that does not fit has no time, and would be a cheaper question. */
static double ask(struct bench *bench, const char *result)
{
    check(bench, wattline_evaluate(bench->context, bench->query, bench->result, &bench->error));
    return wattline_result_number(bench->result, "oom") == 1
               ? NAN
               : wattline_result_number(bench->result, result);
}

static double infer(struct bench *bench, unsigned i)
{
    set(bench, "batch", 1 + i % 64);
    set(bench, "input_tokens", 128 + i % 1901);
    set(bench, "output_tokens", 32 + i % 479);
    return ask(bench, "tpot_ms");
}

/* A context remembers what steps of each size cost on a replica. Another width for the weights
 * makes it another replica, so nothing is remembered. */
static double infer_afresh(struct bench *bench, unsigned i)
{
    set(bench, "weight_bits", 16 + 1e-7 * i);
    return infer(bench, i);
}

static double infer_at_a_rate(struct bench *bench, unsigned i)
{
    set(bench, "rate", 0.5 + 0.02 * (i % 64));
    set(bench, "input_tokens", 128 + i % 1901);
    set(bench, "output_tokens", 32 + i % 479);
    return ask(bench, "tpot_ms");
}

static double train(struct bench *bench, unsigned i)
{
    set(bench, "global_batch", 16 * (16 + i % 64));
    set(bench, "seq_len", 512 + 8 * (i % 449));
    return ask(bench, "step_time_s");
}

/* It also remembers what a micro-batch costs, which another mask makes new. */
static double train_afresh(struct bench *bench, unsigned i)
{
    set(bench, "mask_density", 1 - 1e-9 * i);
    return train(bench, i);
}

static double step(struct bench *bench, unsigned i)
{
    set(bench, "batch", 1 + i % 64);
    set(bench, "kv_len", 128 + i % 1901);
    return ask(bench, "latency_ms");
}

static double kernel(struct bench *bench, unsigned i)
{
    set(bench, "m", 1 + i % 8191);
    return ask(bench, "latency_us");
}

static double prepare(struct bench *bench, unsigned i)
{
    (void)i;
    wattline_predictor_free(bench->predictor);
    check(bench, wattline_predictor_new(bench->context, bench->query, 0.95, &bench->predictor,
                                        &bench->error));
    return 1;
}

static double predict_sums(struct bench *bench, unsigned i)
{
    const double decodes = 1 + i % 256, chunk = 1 + i % 1901;
    const wattline_sums sums = {sizeof sums,
                                .decodes = decodes,
                                .decode_context = decodes * (128 + i % 3001),
                                .prefills = 1,
                                .prefill_tokens = chunk,
                                .prefill_context = chunk + 512,
                                .prefill_products = chunk * (chunk + 512)};
    wattline_estimate estimate = {.size = sizeof estimate};

    check(bench, wattline_predict_sums(bench->predictor, &sums, &estimate, &bench->error));
    return estimate.time_s;
}

static double predict_batch(struct bench *bench, unsigned i)
{
    wattline_estimate estimate = {.size = sizeof estimate};

    check(bench, wattline_predict(bench->predictor, bench->requests[i % BATCHES], REQUESTS,
                                  &estimate, &bench->error));
    return estimate.time_s;
}

static void fill_batches(struct bench *bench)
{
    for (unsigned i = 0; i < BATCHES * REQUESTS; i++)
        bench->requests[i / REQUESTS][i % REQUESTS] = (wattline_request){
            i % (REQUESTS / PREFILLS) == 0 ? 2 + i * 7919 % 509 : 1, 16 + i * 104729 % 3001};
}

static double cpu_s(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* The least of several rounds' means. Rounds double in length until they are long enough. */
static double seconds_per_call(struct bench *bench, call *make)
{
    double least = INFINITY, sum = 0;

    for (unsigned rounds = 0, calls = 1, next = 0; rounds < ROUNDS;) {
        const double start = cpu_s();

        for (const unsigned end = next + calls; next < end; next++)
            sum += make(bench, next);

        const double elapsed = cpu_s() - start;

        if (elapsed < round_s) {
            calls *= 2;
            continue;
        }
        least = fmin(least, elapsed / calls);
        rounds++;
    }
    return sum > 0 ? least : NAN;
}

/* `keys` are pairs of key and value, ending with NULL. */
static void start_query(struct bench *bench, const char *const *keys)
{
    wattline_query_free(bench->query);
    check(bench, wattline_query_new(&bench->query, &bench->error));
    check(bench, wattline_query_set(bench->query, "gpu", "h100-sxm", &bench->error));
    for (; *keys; keys += 2)
        check(bench, wattline_query_set(bench->query, keys[0], keys[1], &bench->error));
}

#define KEYS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define DEEPSEEK "kind", "infer", "model", "deepseek-r1", "gpu", "h200-sxm", "tp", "8"

/* With an argument, only the call of that name is timed, as for a profiler. */
int main(int argc, char **argv)
{
    const char *const *serving = KEYS("kind", "step", "model", "llama-2-70b", "tp", "4");
    const char *const *training =
        KEYS("kind", "train", "model", "llama-2-70b", "gpus", "512", "tp", "8", "pp", "4");
    const struct {
        const char *name;
        call *make;
        const char *const *keys;
    } cases[] = {
        {"infer", infer, KEYS("kind", "infer", "model", "llama-2-70b", "tp", "4")},
        {"afresh", infer_afresh, KEYS("kind", "infer", "model", "llama-2-70b", "tp", "4")},
        {"rate", infer_at_a_rate,
         KEYS("kind", "infer", "model", "llama-2-70b", "tp", "4", "mode", "rate")},
        {"pools", infer,
         KEYS("kind", "infer", "model", "llama-2-70b", "tp", "4", "prefill_tp", "4")},
        {"experts", infer, KEYS(DEEPSEEK)},
        {"experts_rate", infer_at_a_rate, KEYS(DEEPSEEK, "mode", "rate")},
        {"train", train, training},
        {"train_afresh", train_afresh, training},
        {"step", step, serving},
        {"kernel", kernel, KEYS("kind", "kernel", "op", "gemm", "n", "8192", "k", "4096")},
        {"prepare", prepare, serving},
        {"sums", predict_sums, serving},
        {"batch", predict_batch, serving},
    };
    static struct bench bench;

    check(&bench, wattline_context_new(NULL, &bench.context, &bench.error));
    check(&bench, wattline_result_new(&bench.result, &bench.error));
    fill_batches(&bench);
    start_query(&bench, serving);
    prepare(&bench, 0);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        if (argc > 1 && strcmp(argv[1], cases[i].name) != 0)
            continue;
        start_query(&bench, cases[i].keys);
        printf("%s %.4g\n", cases[i].name, seconds_per_call(&bench, cases[i].make));
    }
    wattline_predictor_free(bench.predictor);
    wattline_result_free(bench.result);
    wattline_query_free(bench.query);
    wattline_context_free(bench.context);
    return EXIT_SUCCESS;
}
