"""The trace files of one recording: a row reaches the disk as soon as it is measured."""

import csv
import io
from pathlib import Path

from .rows import RecordError, Row

_LEADING = ("kind", "source", "gpu")
_TRAILING = ("measured_power_w", "measured_clock_mhz", "note")
_QUERY = {
    "kernel": "op backend dtype m n k batch tokens hidden residual heads kv_heads head_dim q_len kv_len causal window "
    "intermediate experts top_k tp ep routing sustained",
    "clock": "op backend dtype m n k batch tokens hidden heads kv_heads head_dim q_len kv_len causal "
    "operands sustained",
    "layer": "op backward backend dtype batch q_len heads kv_heads head_dim v_head_dim tokens hidden intermediate "
    "experts top_k tp ep routing sustained",
    "step": "model engine dtype batch q_len kv_len prefills prefill_q_len prefill_kv_len cuda_graph",
    "infer": "model engine dtype mode batch input_tokens output_tokens",
    "vllm": "model engine engine_version dtype kv_dtype tp pp dp ep routing token_budget max_running "
    "memory_utilization max_model_len cuda_graph engine.graphs.tokens engine.server.request "
    "engine.server.prompt_token mode batch rate requests input_tokens output_tokens input_cv output_cv "
    "shared_prefix_tokens",
    "train": "model framework dtype gpus optimizer micro_batch global_batch seq_len recompute",
    "finetune": "model model.layers framework dtype gpus optimizer finetune lora_rank lora_targets "
    "micro_batch global_batch seq_len recompute",
}
_MEASURED = {
    "kernel": "measured_latency_us",
    "clock": "measured_latency_us",
    "layer": "measured_latency_us",
    "step": "measured_latency_ms",
    "infer": "measured_latency_s measured_energy_per_token_j",
    "vllm": "measured_ttft_ms measured_tpot_ms measured_ttft_p99_ms measured_tpot_p99_ms measured_latency_s "
    "measured_tokens_per_s measured_energy_per_token_j",
    "train": "measured_oom measured_step_time_s measured_memory_gib",
    "finetune": "measured_oom measured_step_time_s measured_memory_gib",
}
_FILE = {kind: kind + "s" * (kind in ("kernel", "clock", "layer", "step")) for kind in _QUERY}
_TABLE_OF_KEY = {"operands": "clock", "backward": "layer", "finetune": "finetune"}


def table(row: Row) -> str:
    """Which file a row belongs in. Rows with further keys have their own, so the others keep their columns."""
    usual = "vllm" if row.get("engine") == "vllm" else str(row["kind"])
    return next((name for key, name in _TABLE_OF_KEY.items() if row.get(key) not in (None, "")), usual)


def columns(kind: str) -> list[str]:
    return [*_LEADING, *_QUERY[kind].split(), "power_limit_w", *_MEASURED[kind].split(), *_TRAILING]


def identity(row: Row) -> str:
    """The query in a row as one line of text; the same for a planned row and for one read back."""
    keys = ["kind", *_QUERY[table(row)].split(), "power_limit_w"]
    return " ".join(f"{key}={row[key]}" for key in keys if row.get(key, "") != "")


class Traces:
    """One CSV file for each kind of query, and a list of the queries that crashed the GPU's context."""

    def __init__(self, folder: Path, name: str, constants: Row) -> None:
        """`constants` go into every row. Files from an earlier run are continued."""
        self._paths = {kind: folder / f"{name}-{word}.csv" for kind, word in _FILE.items()}
        self._crashed = folder / f"{name}-crashed.txt"
        self._constants = constants
        self._seen: set[str] = set()
        folder.mkdir(parents=True, exist_ok=True)
        for kind in self._paths:
            self._resume(kind)
        self.resumed_rows = len(self._seen)
        if self._crashed.exists():
            self._seen.update(self._crashed.read_text(encoding="utf-8").splitlines())

    def _resume(self, kind: str) -> None:
        path = self._paths[kind]
        data = path.read_bytes() if path.exists() else b""
        if not data:
            return
        whole_lines = data[: data.rfind(b"\n") + 1]
        reader = csv.DictReader(io.StringIO(whole_lines.decode("utf-8", errors="replace")))
        if reader.fieldnames != columns(kind):
            raise RecordError(f"{path} has other columns than this recorder writes; choose another --output")
        self._seen.update(identity(row) for row in reader if table(row) == kind)
        if len(whole_lines) < len(data):  # a run was killed in mid-row, and half a number is a wrong number
            with path.open("r+b") as file:
                file.truncate(len(whole_lines))

    def has(self, query: Row) -> bool:
        return identity(self._constants | query) in self._seen

    def add(self, query: Row, measured: Row) -> None:
        row = {"source": "recorded"} | self._constants | query | measured
        row["note"] = " ".join(part["note"] for part in (self._constants, measured) if "note" in part)
        with self._paths[table(query)].open("a", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, columns(table(query)), lineterminator="\n")
            if file.tell() == 0:
                writer.writeheader()
            writer.writerow(row)
        self._seen.add(identity(row))

    def ban(self, query: Row) -> None:
        """Keeps later runs away from a query that crashed this one."""
        with self._crashed.open("a", encoding="utf-8") as file:
            file.write(identity(self._constants | query) + "\n")

    def files(self) -> list[Path]:
        return [path for path in self._paths.values() if path.exists()]
