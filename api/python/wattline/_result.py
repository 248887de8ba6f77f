"""Answers, copied out of the library into plain Python values."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    """One line of an explanation. What does not apply is NaN or empty."""

    group: str
    name: str
    text: str
    time_s: float
    energy_j: float
    flops: float
    bytes: float


@dataclass(frozen=True)
class ModelSize:
    parameters: float
    active_parameters: float
    weight_bytes: float
    kv_bytes_per_token: float
    state_bytes: float
    flops_per_token: float


@dataclass(frozen=True, eq=False, init=False)
class Result(Mapping[str, float]):
    """The numbers of one answer, as `result["tpot_ms"]` or `result.tpot_ms`, bands included."""

    numbers: dict[str, float]
    bound: str
    evidence: str
    message: str
    tables: dict[str, list[Row]]
    """The explanation, if one was asked for: "time", "memory", "energy" and "details"."""
    unmeasured: str = ""
    """The parts of this answer that no measurement backs."""

    def __init__(
        self,
        numbers: dict[str, float],
        bound: str,
        evidence: str,
        message: str,
        tables: dict[str, list[Row]],
        unmeasured: str = "",
    ) -> None:
        # A frozen dataclass's own constructor takes a seventh of a whole query.
        vars(self).update(
            numbers=numbers, bound=bound, evidence=evidence, message=message, tables=tables, unmeasured=unmeasured
        )

    def band(self, name: str) -> tuple[float, float]:
        """The range that holds nine measurements in ten."""
        return self[f"{name}_low"], self[f"{name}_high"]

    def __getitem__(self, name: str) -> float:
        return self.numbers[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.numbers)

    def __len__(self) -> int:
        return len(self.numbers)

    def __getattr__(self, name: str) -> float:
        numbers: dict[str, float] = self.__dict__.get("numbers", {})  # absent while unpickling
        if name not in numbers:
            raise AttributeError(f"this answer has no {name}" + (f": {self.message}" if numbers.get("oom") else ""))
        return numbers[name]
