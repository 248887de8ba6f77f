"""The command line of `wattline record`."""

import argparse
import math
import re
import shlex
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NoReturn

from . import description, timing
from .meter import Meter
from .plan import ON_REQUEST, SHARES, make_parts
from .preparation import need, open_cards, row_constants
from .rows import RecordError
from .serving import loads, recording
from .session import Session
from .shapes import SHAPES
from .traces import Traces

EXIT_INTERRUPTED = 130  # 128 + SIGINT, as shells report it


def _positive(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 < value < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive number")
    return value


def _shares(text: str | None, usual: Mapping[str, float], others: Mapping[str, float]) -> dict[str, float]:
    shares, known = {}, {**usual, **others}
    for item in text.split(",") if text else usual:
        name, has_share, share = item.partition("=")
        if name not in known:
            raise argparse.ArgumentTypeError(f"no part is named {name!r}; there are {', '.join(known)}")
        shares[name] = _positive(share) if has_share else known[name]
    return shares


def _models(text: str) -> list[str]:
    for name in text.split(","):
        if name not in SHAPES:
            raise argparse.ArgumentTypeError(f"the recorder cannot run {name!r}; it has {', '.join(sorted(SHAPES))}")
    return text.split(",")


def _name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]*", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a name of letters, digits, '.', '_' and '-'")
    return text


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """One line, as from the other commands."""
        self.exit(2, f"{self.prog}: {message}\n")


def parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(
        prog="wattline record",
        description="Measure the NVIDIA GPU in this machine, and write traces and a description of it. "
        "No GPU setting is changed. Running it again into the same folder adds to the traces.",
    )
    add = parser.add_argument
    add("--output", type=Path, default=Path("traces"), metavar="DIR", help="folder to write (default: traces)")
    add("--minutes", type=_positive, default=10.0, help="time budget (default: 10)")
    add("--device", help="index in nvidia-smi, or UUID (default: the first in CUDA_VISIBLE_DEVICES, else 0)")
    add("--name", type=_name, help="name for the card and its files (default: from the product name)")
    add(
        "--parts",
        metavar="PART[=SHARE],...",
        help=f"of {', '.join(SHARES | ON_REQUEST)}; for vLLM, {', '.join(loads.SHARES)}",
    )
    add("--models", type=_models, metavar="MODEL,...", help=f"of {', '.join(SHAPES)}")
    add("--seed", type=int, default=0, help="chooses the random shapes (default: 0)")
    add("--engine", choices=["vllm"], help="measure this serving engine, and not kernels and steps")
    add("--model", help="for the engine: a folder, or a name on the Hub")
    add("--weights", choices=["random", "real"], help="for the engine (default: random, which needs only a config)")
    add(
        "--engine-args",
        "--engine_args",
        type=shlex.split,
        metavar="FLAGS",
        help="the engine's own flags, as one argument",
    )
    options = parser.parse_args(argv)
    try:
        options.parts = _shares(options.parts, *((loads.SHARES, {}) if options.engine else (SHARES, ON_REQUEST)))
    except argparse.ArgumentTypeError as error:
        parser.error(f"argument --parts: {error}")
    if options.engine and (options.models or not options.model):
        parser.error("--engine serves one --model, and takes no --models")
    if not options.engine and (options.weights or options.engine_args):
        parser.error("--weights and --engine-args need --engine vllm")
    try:
        options.models = options.models or (
            _models(options.model) if options.model and not options.engine else [*SHAPES]
        )
    except argparse.ArgumentTypeError as error:
        parser.error(f"argument --model: {error}")
    options.weights, options.engine_args = options.weights or "random", options.engine_args or []
    return options


def record(options: argparse.Namespace) -> int:
    deadline_s = time.perf_counter() + 60 * options.minutes
    need(["torch", "triton"], "PyTorch", "torch transformers nvidia-ml-py")
    if "fine-tuning" in options.parts:
        need(["peft"], "PEFT for fine-tuning", "peft")
    if "recurrent" in options.parts:
        need(["fla", "mamba_ssm"], "the kernels of recurrent layers", "fla-core mamba-ssm")
    (nvml,) = open_cards(options.device, 1)
    card = nvml.card
    name = options.name or description.default_name(card)
    print(f"recording {card.product} as {name} for {options.minutes:g} minutes", file=sys.stderr, flush=True)
    meter = Meter(nvml, time)
    meter.start()
    idle_w = None if nvml.processes() else timing.idle_w(meter)

    from .gpu.bench import Bench  # imports PyTorch, which takes seconds, and wakes the card

    bench = Bench(meter, card.memory_bytes)
    description_path = options.output / f"{name}.yaml"
    traces = Traces(options.output, name, row_constants(card, name, description_path, bench.versions()))
    if not description_path.exists():  # the user may have edited it since
        description_path.write_text(description.describe(name, card, bench.survey(idle_w)), encoding="utf-8")
    session = Session(bench.measure, lambda: nvml.processes() - 1, traces, time, sys.stderr)
    try:
        session.run(make_parts(options.parts, card, options.models, options.seed), deadline_s)
    finally:
        session.sum_up()
        print(description_path, *traces.files(), sep="\n")
    return 0 if session.rows else 1


def main(argv: Sequence[str]) -> int:
    options = parse(argv)
    try:
        return recording.record(options) if options.engine else record(options)
    except (RecordError, OSError) as error:
        print(f"wattline record: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("wattline record: interrupted; run the same command to go on", file=sys.stderr)
        return EXIT_INTERRUPTED
