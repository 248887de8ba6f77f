/* A training job: a query with every default filled in, checked, and placed on its GPUs. */
#ifndef WTL_WORKLOADS_TRAIN_JOB_JOB_H
#define WTL_WORKLOADS_TRAIN_JOB_JOB_H

#include "workloads/arch/lower/training/training.h"
#include "workloads/query/context.h"
#include "workloads/query/keys/train_choices.h"
#include "workloads/train/job/framework.h"
#include "workloads/train/job/layout.h"
#include "workloads/train/schedule/pipeline.h"

/* A larger NVLink domain is a rack of several servers. */
enum { WTL_SERVER_GPUS = 8 };

/* Bytes that one trained parameter takes. */
struct wtl_parameter_bytes {
    double weight;   /* as the products read it, before any cast to 8 or 4 bits */
    double gradient; /* as it is summed and sent */
    double master;   /* its fp32 copy; 0 if there is none */
    double state;    /* the optimizer's moments */
    double scratch;  /* what the update allocates while it runs */
};

struct wtl_job {
    const struct wtl_query *query; /* for the keys that need no resolving */
    struct wtl_context *context;   /* where its blocks are remembered */
    const struct wtl_device *device;
    const struct wtl_arch *arch;
    const struct wtl_framework *framework;

    struct wtl_layout layout;
    struct wtl_lowering how;
    struct wtl_batch batch; /* one micro-batch */
    struct wtl_parameter_bytes bytes;

    int zero;
    enum wtl_optimizer optimizer;
    enum wtl_dispatcher dispatcher;
    enum wtl_context_split cp_method;
    enum wtl_selective selective;
    enum wtl_store optimizer_store;
    enum wtl_recompute recompute; /* of the layers that recompute_layers leaves */
    double full_share;            /* of the layers, which are recomputed in full */
    double frozen_bits;           /* of a frozen matrix, where it is kept wider than it is used */
    bool graphed;                 /* the host launches the whole step at once */
    bool adapters;                /* the model's own weights are frozen */
    bool block_diffusion;         /* each sequence goes through twice, clean and noised */
    double mask_density;

    /* The keys that blocks depend on, which are costed without the query. */
    int mtp, tiled_mlp, drop_tokens, fused_kernels, async_tp, overlap;
};

enum wtl_status wtl_job_open(struct wtl_context *context, const struct wtl_query *query,
                             struct wtl_job *job, struct wtl_error *err);

/* The same with another job's GPU, model and framework. */
enum wtl_status wtl_job_vary(const struct wtl_job *like, const struct wtl_query *query,
                             struct wtl_job *job, struct wtl_error *err);

/* Why the framework would not start a job that can be costed; NULL if it would. */
const char *wtl_job_refusal(const struct wtl_job *job);

/* Tokens of a micro-batch on one GPU, between the layers. */
static inline double wtl_job_stream_tokens(const struct wtl_job *job)
{
    const double tokens = job->batch.groups[0].sequences * job->batch.groups[0].q_len;

    return tokens / job->layout.cp / (job->how.sharding.sequence_parallel ? job->layout.tp : 1);
}

/* Bytes of the residual stream that those tokens make. */
static inline double wtl_job_stream_bytes(const struct wtl_job *job)
{
    return wtl_job_stream_tokens(job) * job->arch->hidden * job->bytes.weight;
}

/* The share of the routed experts that one node trains. */
static inline double wtl_job_expert_share(const struct wtl_job *job)
{
    return job->query->local_experts ? 1.0 / job->layout.islands : 1;
}

/* Sets everything but the stages' times. */
void wtl_job_pipeline(const struct wtl_job *job, struct wtl_pipeline *pipeline);

/* The datasheet's FLOP/s in the format of the layers' products. */
double wtl_job_peak_flops(const struct wtl_job *job);

#endif
