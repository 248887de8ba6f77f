"""The scheduler for vLLM, over a stand-in that has the members of vLLM's which it uses."""

import importlib
import os
import sys
from collections import deque
from pathlib import Path
from types import SimpleNamespace

import pytest

PROGRAM = Path(os.environ.get("WATTLINE", Path(__file__).resolve().parents[2] / "build" / "wattline")).resolve()
os.environ["WATTLINE_LIBRARY"] = str(PROGRAM.parent / "libwattline.so.1")
wattline = importlib.import_module("wattline")

BUDGET = 8192
GRAPH_TOKENS = 512
SLOWER = 1.4  # than predicted


class FirstComeScheduler:
    def __init__(self, vllm_config):
        self.vllm_config, self.block_size, self.max_num_scheduled_tokens = vllm_config, 16, BUDGET
        self.running, self.waiting, self.requests = [], deque(), {}

    def add(self, prompt):
        request = SimpleNamespace(
            name=len(self.requests),
            num_prompt_tokens=prompt,
            num_tokens=prompt,
            num_computed_tokens=0,
            spec_token_ids=[],
        )
        self.requests[request.name] = request
        self.waiting.append(request)

    def schedule(self):
        left, scheduled = self.max_num_scheduled_tokens, {}
        for request in [*self.running, *self.waiting]:
            if tokens := min(request.num_tokens - request.num_computed_tokens, left):
                if not request.num_computed_tokens:
                    self.running.append(self.waiting.popleft())
                scheduled[request.name] = tokens
                request.num_computed_tokens += tokens
                left -= tokens
        return SimpleNamespace(num_scheduled_tokens=scheduled)

    def update_from_output(self, output):
        for request in map(self.requests.get, output.num_scheduled_tokens):
            request.num_tokens += request.num_computed_tokens == request.num_tokens


@pytest.fixture
def plug_in(monkeypatch):
    for module, name in (("scheduler", "Scheduler"), ("async_scheduler", "AsyncScheduler")):
        monkeypatch.setitem(sys.modules, f"vllm.v1.core.sched.{module}", SimpleNamespace(**{name: FirstComeScheduler}))
    monkeypatch.delitem(sys.modules, "wattline.vllm", raising=False)
    return importlib.import_module("wattline.vllm")


def config(graph_tokens=0, **own):
    return SimpleNamespace(
        additional_config={"wattline": own},
        model_config=SimpleNamespace(
            model="meta-llama/Llama-3.1-8B-Instruct", enforce_eager=False, is_multimodal_model=False
        ),
        parallel_config=SimpleNamespace(tensor_parallel_size=1, pipeline_parallel_size=1, enable_expert_parallel=False),
        compilation_config=SimpleNamespace(max_cudagraph_capture_size=graph_tokens),
        cache_config=SimpleNamespace(cache_dtype="auto"),
        scheduler_config=SimpleNamespace(enable_chunked_prefill=True, async_scheduling=False),
    )


def steps_beside_decodes(scheduler, plug_in, monkeypatch, slower=SLOWER, launching_s=0, long_prompts=5):
    """Twenty requests decode while long prompts come. Returns the times of the steps with prompt tokens."""
    card, clock, times_s = wattline.Predictor(gpu="h100-sxm", model="llama-3.1-8b"), [0.0], []
    monkeypatch.setattr(plug_in, "time", SimpleNamespace(monotonic=lambda: clock[0]))
    for prompts in ([100] * 20, [16000] * long_prompts):
        for prompt in prompts:
            scheduler.add(prompt)
        times_s.clear()
        while any(request.num_tokens == request.num_prompt_tokens for request in scheduler.requests.values()):
            output = scheduler.schedule()
            batch = [
                (new, scheduler.requests[name].num_computed_tokens - new)
                for name, new in output.num_scheduled_tokens.items()
            ]
            is_launched = sum(output.num_scheduled_tokens.values()) > GRAPH_TOKENS
            times_s.append(max(slower * card.predict(batch).time_s, launching_s * is_launched))
            clock[0] += times_s[-1]
            scheduler.update_from_output(output)
    return times_s


def test_it_learns_a_slower_card_and_then_fills_the_limit(plug_in, monkeypatch):
    scheduler = plug_in.Scheduler(vllm_config=config(gpu="h100-sxm", max_gap_ms=40))
    times_s = steps_beside_decodes(scheduler, plug_in, monkeypatch)
    assert scheduler.pacer.correction.factor == pytest.approx(SLOWER, rel=0.01)
    assert all(0.028 < time_s <= 0.040 for time_s in times_s[20:-1]) and len(times_s) > 60


def test_it_keeps_to_the_graphs_where_the_host_cannot_launch_a_step_in_time(plug_in, monkeypatch):
    scheduler = plug_in.Scheduler(config(GRAPH_TOKENS, gpu="h100-sxm", max_gap_ms=30))
    times_s = steps_beside_decodes(scheduler, plug_in, monkeypatch, 1, launching_s=0.04, long_prompts=20)
    assert 0 < sum(time_s > 0.030 for time_s in times_s) <= 0.01 * len(times_s)


def test_it_then_fills_the_graphs_while_the_limit_allows(plug_in, monkeypatch):
    scheduler = plug_in.Scheduler(config(GRAPH_TOKENS, gpu="h100-sxm", max_gap_ms=30))
    times_s = steps_beside_decodes(scheduler, plug_in, monkeypatch, 1, launching_s=0.04, long_prompts=4)
    assert len(times_s) == pytest.approx(4 * 16000 / (GRAPH_TOKENS - 22), rel=0.03)


def test_it_leaves_the_graphs_where_the_host_can(plug_in, monkeypatch):
    scheduler = plug_in.Scheduler(config(GRAPH_TOKENS, gpu="h100-sxm", max_gap_ms=60))
    times_s = steps_beside_decodes(scheduler, plug_in, monkeypatch, 1, launching_s=0.04)
    assert max(times_s) <= 0.060 and len(times_s) < 5 * 16000 / (2 * GRAPH_TOKENS)


def test_prompts_go_on_under_a_limit_that_cannot_be_held(plug_in):
    pacer = plug_in.Scheduler(config(gpu="h100-sxm", max_gap_ms=0.1)).pacer
    assert pacer.budget([(1, 500)] * 8, [(4000, 0)], BUDGET) == 8 + 32
    assert pacer.budget([], [(40000, 0)], BUDGET) == BUDGET


@pytest.mark.parametrize("own", [{}, {"gpu": "h100-smx", "max_gap_ms": 40}, {"gpu": "h100-sxm", "max_gap_ms": "soon"}])
def test_without_a_predictor_the_engines_own_policy_runs(plug_in, monkeypatch, caplog, own):
    scheduler = plug_in.Scheduler(config(**own))
    assert len(steps_beside_decodes(scheduler, plug_in, monkeypatch)) == 10  # 80,000 tokens in steps of 8,192
    assert "own policy" in caplog.text
