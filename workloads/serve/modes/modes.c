#include "workloads/serve/modes/modes.h"

#include "model/power/power.h"
#include "workloads/serve/service/instance.h"
#include "workloads/serve/service/lengths.h"

void wtl_outcome_clear(struct wtl_outcome *out)
{
    out->totals = (struct wtl_totals){0};
    out->prompt_s = out->prompt_p99_s = out->step_s = out->step_p99_s = NAN;
    out->latency_s = out->max_rate = NAN;
    out->overloaded = out->memory_bound = false;
    out->decode_steps = out->prefill_steps = 0;
}

/* Steps are costed for every rank. Those of a dense model that get no request only wait. */
static void rest_idle_ranks(const struct wtl_replica *replica, struct wtl_outcome *out)
{
    const double idle = wtl_instances(replica) > 1 ? 1 - out->ranks / replica->dp : 0;
    struct wtl_totals *totals = &out->totals;

    if (idle <= 0)
        return;
    for (int use = 0; use < WTL_USE_COUNT; use++)
        totals->use_j[use] *= 1 - idle;
    totals->use_j[WTL_USE_IDLE] +=
        idle * replica->gpus * wtl_power_waiting_w(replica->device) * totals->time_s;
}

void wtl_serve(const struct wtl_service *service, const struct wtl_traffic *traffic,
               struct wtl_outcome *out)
{
    wtl_outcome_clear(out);
    switch (traffic->mode) {
    case WTL_MODE_CONTINUOUS:
        wtl_serve_continuous(service, traffic, out);
        break;
    case WTL_MODE_STATIC:
        wtl_serve_static(service, traffic, out);
        break;
    case WTL_MODE_OFFLINE:
        wtl_serve_offline(service, traffic, out);
        break;
    case WTL_MODE_RATE:
        wtl_serve_rate(service, traffic, out);
        break;
    }
    rest_idle_ranks(&service->replica, out);
}

/* The verifier's own token is certain, so only the rest of the gain varies. */
double wtl_acceptance_p99_factor(const struct wtl_service *service)
{
    const double gain = service->draft.gain;

    return gain / (1 + (gain - 1) * (1 - WTL_NORMAL_P99 * WTL_ACCEPTANCE_CV));
}
