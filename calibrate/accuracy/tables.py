"""The tables of docs/accuracy.md. A row without measurements is left out."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from accuracy import choices
from accuracy import lines as count
from accuracy.lines import FINE_TUNING, LATENCY_RUNS, PRE_TRAINING, THROUGHPUT_RUNS, Line, Scores, percent

Table = list[list[str]]
Measure = Callable[[Iterable[Line]], float]

# A label, the result and the sources.
HEADLINES = [
    ("Time per output token", "tpot_ms", LATENCY_RUNS),
    ("Throughput", "tokens_per_s", THROUGHPUT_RUNS),
    ("Time to first token", "ttft_ms", LATENCY_RUNS),
    ("Energy per token", "energy_per_token_j", "mlenergy-v3 recorded-vllm"),
    ("Pre-training step", "step_time_s", PRE_TRAINING),
]
OPERATORS = {
    "GEMM": "gemm",
    "Attention": "attention",
    "Its gradient": "attention_backward",
    "Latent attention": "mla_prefill mla_decode",
    "Experts": "moe",
    "Sparse mixer": "mixer",
    "Recurrent": "delta_rule scan conv1d",
    "Dispatch": "dispatch combine",
    "Row-wise": "rmsnorm layernorm softmax silu_mul add copy",
    "Collectives": "all_reduce all_gather reduce_scatter all_to_all send_recv",
}
# A label, the results, whose errors are given side by side, and the sources.
SERVING = [
    ("Recorded PyTorch steps: time, energy", "latency_ms energy_j", "recorded"),
    ("Recorded vLLM steps", "latency_ms", "recorded-vllm"),
    (
        "Recorded vLLM runs: TPOT, tokens/s, energy, TTFT",
        "tpot_ms tokens_per_s energy_per_token_j ttft_ms",
        "recorded-vllm",
    ),
    ("Their logs through `replay`: mean latency", "replayed_s", "recorded-vllm"),
    ("`llmservingsim` logs: the same", "replayed_s", "llmservingsim"),
    ("Pools: TPOT, TTFT", "tpot_ms ttft_ms", "inferencex-disagg*"),
    ("Speculation, `inferencex-mtp`: TPOT", "tpot_ms", "inferencex-mtp"),
    ("Speculation, `angelslim`: tokens/s", "tokens_per_s", "angelslim"),
    ("AMD, `inferencemax-amd`: TPOT", "tpot_ms", "inferencemax-amd"),
    ("99th percentiles: TPOT, TTFT", "tpot_p99_ms ttft_p99_ms", "*"),
    ("`sglang-cookbook`: TPOT", "tpot_ms", "sglang-cookbook"),
    ("llama.cpp: TPOT", "tpot_ms", "llamacpp*"),
    ("Images and video: time, energy", "latency_s energy_per_request_j", "mlenergy-image mlenergy-video"),
    ("`mlenergy-v3`: energy per token", "energy_per_token_j", "mlenergy-v3"),
    ("`dgx-spark`: power", "power_w", "dgx-spark"),
    ("Unfused Transformers, `energaizer`: time", "latency_ms", "energaizer"),
    ("Engines' logs: weights, KV capacity", "weights_gib kv_capacity_tokens", "llm-d workstation-logs"),
]
TRAINING = [
    ("`mlperf-5.1`: step", "step_time_s", "mlperf-5.1"),
    ("Fine-tuning: step", "step_time_s", FINE_TUNING),
    ("`automodel`: step", "step_time_s", "automodel"),
    ("Recorded: step, memory", "step_time_s memory_gib", "recorded"),
    ("`fms-acceleration`: memory", "memory_gib", "fms-acceleration"),
    ("Reserved memory", "reserved_gib", "*"),
]
# The source, what is left out, and its results for time and for energy.
SWEEPS = [
    ("geometric", "shape", "latency_us", "energy_j"),
    ("energaizer-dvfs", "family", "latency_ms", "energy_j"),
    ("club-3090", "family", "tokens_per_s ttft_ms", "energy_per_token_j"),
]
WORST_PAIRS = 3


def expect(scores: Scores) -> Table:
    table = [["", "New family", "New source", "New GPU", "New architecture", "In band", "Band, high / low"]]
    for label, result, sources in HEADLINES:
        for mlp in ("dense", "experts"):
            left_out = [scores.pick(x, result, sources, mlp=mlp) for x in ("family", "source", "gpu", "architecture")]
            errors = [percent(count.per_model_error(lines), 0) for lines in left_out]
            bands = " / ".join(percent(count.coverage(lines), 0) for lines in left_out[:2] if lines)
            widths = f"{count.band_width(left_out[0]):.2f}"
            table += [[f"{label}, {mlp}", *errors, bands, widths]] if left_out[0] else []
    return table


def worst(scores: Scores) -> Table:
    table = [["", "The worst pairs, with their median error"]]
    for label, result, sources in (HEADLINES[0], HEADLINES[1], HEADLINES[4]):
        pairs = count.pairs(scores.pick("family", result, sources))
        errors = sorted(((count.median_error(lines), *pair) for pair, lines in pairs.items()), reverse=True)
        cells = [f"{model} on `{source}`, {percent(error, 0)}" for error, source, model in errors[:WORST_PAIRS]]
        table += [[label, "; ".join(cells)]] if cells else []
    return table


def kernels(scores: Scores) -> Table:
    table = [["", "Recorded", "Public", "New GPU", "New architecture"]]
    for label, ops in OPERATORS.items():
        by_source = count.grouped(scores.pick("shape", "latency_us", op=ops), lambda x: x["source"] == "recorded")
        unmeasured = [scores.pick(x, "latency_us", op=ops) for x in ("gpu", "architecture")]
        errors = [percent(count.mean_error(lines)) for lines in (by_source[True], by_source[False], *unmeasured)]
        table += [[label, *errors]] if any(errors) else []
    for label, result in (("Power", "power_w"), ("Clock", "clock_mhz")):
        by_source = count.grouped(scores.pick("shape", result, kind="kernel"), lambda x: x["source"] == "recorded")
        table.append([label, *(percent(count.mean_error(by_source[own])) for own in (True, False)), "", ""])
    return table


def _by_source(scores: Scores, rows: list[tuple[str, str, str]]) -> Table:
    measures: list[Measure] = [count.per_model_error, count.mean_error]
    table = [["", "Per model", "Mean of rows"]]
    for label, results, sources in rows:
        groups = [scores.pick("family", result, sources) for result in results.split()]
        cells = [", ".join(percent(measure(lines)) for lines in groups) for measure in measures]
        table += [[label, *cells]] if all(groups) else []
    return table


def serving(scores: Scores) -> Table:
    return _by_source(scores, SERVING)


def training(scores: Scores) -> Table:
    return _by_source(scores, TRAINING)


def limits(scores: Scores) -> Table:
    table = [["Sweeps", "Left out", "Time", "Energy"]]
    for source, holdout, *results in SWEEPS:
        errors = [percent(count.mean_error(count.ratios(scores.pick(holdout, x, source)))) for x in results]
        table += [[f"`{source}`", holdout, *errors]] if any(errors) else []
    return table


def decisions(scores: Scores) -> Table:
    table = [["", ""]]
    runs = [scores.pick("family", x, "inferencex inferencex-mtp inferencex-disagg*") for x in ("tpot_ms", "ttft_ms")]
    if picks := list(choices.picks(*runs)):
        lost, missed = (percent(count.mean(values)) for values in zip(*picks, strict=True))
        table.append([f"InferenceX, {len(picks)} picks: mean throughput lost; mean speed missed", f"{lost}; {missed}"])
    for source in ("parallel-folding", "simumax", "vtrain-single", "vtrain-multi"):
        if lines := scores.pick("family", "step_time_s", source):
            rates = scores.pick("family", "tokens_per_s_per_gpu", source) or lines
            table.append([f"`{source}`: Kendall's τ of a job's layouts", f"{choices.mean_tau(rates):.2f}"])
    for source, verdicts in sorted(count.grouped(scores.pick("family", "oom"), lambda x: x["source"]).items()):
        if any(line.measured for line in verdicts):
            wrong = sum(line.predicted != line.measured for line in verdicts)
            table.append([f"`{source}`: wrong verdicts on fitting in memory", f"{wrong} of {len(verdicts)}"])
    return table


TABLES = {table.__name__: table for table in (expect, worst, kernels, serving, training, limits, decisions)}
