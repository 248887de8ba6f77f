"""`step` rows from a scheduler's log, which let a fit tell a step's cost from the schedule.

An asynchronous scheduler sees a step end only after it has launched the next, so one interval can belong to either.
A stretch of like steps has no such doubt: its first and last are dropped, and the rest give their mean.

    python3 -m wattline_record.step_rows RUNS.csv STEPS.csv.xz > ROWS.csv
"""

import csv
import lzma
import math
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from statistics import fmean

Record = Mapping[str, str]

_SETUP = [
    "source",
    "gpu",
    "model",
    "engine",
    "engine_version",
    "dtype",
    "kv_dtype",
    "routing",
    "cuda_graph",
    "token_budget",
    "engine.graphs.tokens",
    "engine.kernels.attention",
    "cluster.host.speed",
]
_SHAPE = ["batch", "q_len", "kv_len", "prefills", "prefill_q_len", "prefill_kv_len"]
COLUMNS = ["kind", *_SETUP, *_SHAPE, "measured_latency_ms", "note"]

_LEAST_DECODE_STEPS = 16  # short steps jitter by a tenth, and this brings their mean within a few percent
_LEAST_PROMPT_STEPS = 3


def _likeness(step: Record) -> tuple[bool, int]:
    """Steps are alike if they only decode as many sequences, or have prompts and as many tokens."""
    return step["new_tokens"] != step["one_token_sequences"], int(step["new_tokens"])


def _stretches(steps: Sequence[Record]) -> Iterator[tuple[Sequence[Record], float]]:
    """The inner steps of each stretch that is long enough, and their mean seconds."""
    for (has_prompts, _), group in groupby(steps, _likeness):
        like = list(group)
        inner = like[1:-1]
        if len(inner) >= (_LEAST_PROMPT_STEPS if has_prompts else _LEAST_DECODE_STEPS):
            yield inner, (float(inner[-1]["end_s"]) - float(like[0]["end_s"])) / len(inner)


def _shape(steps: Sequence[Record], input_tokens: float) -> dict[str, float]:
    """The log has one context for a whole step. Beside prompts, a decoding sequence is given its prompt's."""
    tokens, decoding, context = (
        fmean(float(step[key]) for step in steps) for key in ("new_tokens", "one_token_sequences", "context_tokens")
    )
    if tokens == decoding:
        return {"batch": decoding, "q_len": 1, "kv_len": round(context / decoding) + 1}
    batch = round(decoding)
    prompts = max(1, round((tokens - batch) / input_tokens))
    q_len = round((tokens - batch) / prompts)
    # However prompts are cut, their mean token attends to half a prompt, which is kv_len - q_len / 2.
    kv_len = max(q_len, round((q_len + input_tokens) / 2))
    if batch == 0:
        return {"batch": prompts, "q_len": q_len, "kv_len": kv_len}
    prefill = {"prefills": prompts, "prefill_q_len": q_len, "prefill_kv_len": kv_len}
    return {"batch": batch, "q_len": 1, "kv_len": round(input_tokens) + 1, **prefill}


def step_rows(run: Record, steps: Sequence[Record]) -> list[dict[str, str]]:
    """One row for each power of two of the batch, with prompts and without: that of the longest stretch.

    `step` has no key for a shared prefix or a draft, and the log does not say how varied prompts were cut, so those
    give no rows."""
    if float(run.get("prefix_hit_rate") or 0) > 0 or run.get("draft_tokens"):
        return []
    longest: dict[tuple[bool, int], tuple[Sequence[Record], float]] = {}
    for inner, seconds in _stretches(steps):
        has_prompts = _likeness(inner[0])[0]
        key = has_prompts, round(math.log2(int(inner[0]["sequences"])))
        usable = not has_prompts or float(run.get("input_cv") or 0) == 0
        if usable and (key not in longest or len(inner) > len(longest[key][0])):
            longest[key] = inner, seconds
    setup = {"kind": "step", **{key: run.get(key, "") for key in _SETUP}}
    name = run["note"].split(";")[0]
    return [
        {
            **setup,
            **{key: f"{value:g}" for key, value in _shape(inner, float(run["input_tokens"])).items()},
            "measured_latency_ms": f"{1e3 * seconds:.5g}",
            "note": f"{name}; mean of {len(inner)} steps",
        }
        for inner, seconds in longest.values()
    ]


def rows_of_runs(runs: Iterable[Record], steps: Iterable[Record]) -> Iterator[dict[str, str]]:
    by_run = {name: list(group) for name, group in groupby(steps, lambda step: step["run"])}
    for run in runs:
        yield from step_rows(run, by_run.get(run["note"].split(";")[0], []))


if __name__ == "__main__":
    with open(sys.argv[1], encoding="utf-8") as runs_file, lzma.open(sys.argv[2], "rt", encoding="utf-8") as log:
        writer = csv.DictWriter(sys.stdout, COLUMNS, lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows_of_runs(csv.DictReader(runs_file), csv.DictReader(log)))
