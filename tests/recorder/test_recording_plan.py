"""What the recorder chooses to measure."""

import dataclasses
import itertools
import random

import pytest
from simulated import H100
from wattline_record import routing
from wattline_record.card import Card
from wattline_record.plan import ON_REQUEST, SHARES, make_parts
from wattline_record.rows import Row
from wattline_record.shapes import SHAPES
from wattline_record.traces import columns, table

A10 = dataclasses.replace(H100, product="NVIDIA A10", compute_capability=(8, 6), memory_bytes=24 << 30)


def planned(card: Card, seed: int = 0) -> list[Row]:
    parts = make_parts(SHARES, card, list(SHAPES), seed)
    return [query for part in parts for query in itertools.islice(part.queries, 300)]


def test_the_seed_decides_the_plan() -> None:
    assert planned(H100) == planned(H100) != planned(H100, seed=1)


def test_every_operator_and_kind_of_step_is_planned_and_has_its_columns() -> None:
    queries = planned(H100)
    assert {query.get("op") for query in queries} == {
        *("gemm", "attention", "attention_backward", "mla_prefill", "mla_decode", "moe"),
        *("rmsnorm", "layernorm", "softmax", "silu_mul", "add", "copy", None),
    }
    assert {query["kind"] for query in queries} == {"kernel", "step", "infer", "train"}
    assert any("prefills" in query for query in queries)
    assert any(query.get("cuda_graph") == 0 for query in queries)
    assert all(set(query) <= set(columns(table(query))) for query in queries)


def test_a_small_old_card_gets_only_what_it_can_run() -> None:
    queries = planned(A10)
    assert not any(query["dtype"].startswith("fp8") for query in queries)
    for query in queries:
        if query["kind"] == "step":
            shape = SHAPES[query["model"]]
            assert shape.weight_bytes + query["batch"] * query["kv_len"] * shape.kv_bytes_per_token < A10.memory_bytes


def test_the_parts_on_request_have_both_passes_and_every_way_to_tune() -> None:
    parts = make_parts(ON_REQUEST, H100, list(SHAPES), 0)
    scans, steps = (list(itertools.islice(part.queries, 100)) for part in parts)
    assert {(query["op"], query["backward"]) for query in scans} == {*itertools.product(("scan", "delta_rule"), (0, 1))}
    assert {query["finetune"] for query in steps} == {"full", "lora", "dora"}
    assert {query["recompute"] for query in steps if "model.layers" in query} == {"none", "full"}
    for queries, name in ((scans, "layer"), (steps, "finetune")):
        assert all(table(query) == name and set(query) <= set(columns(name)) for query in queries)


def test_a_card_that_holds_no_model_plans_no_steps() -> None:
    (steps,) = make_parts({"steps": 1}, dataclasses.replace(A10, memory_bytes=4 << 30), list(SHAPES), 0)
    assert list(steps.queries) == []


@pytest.mark.parametrize("name", ["balanced", "uniform", "power_law_1.2"])
@pytest.mark.parametrize(("tokens", "experts", "top_k"), [(1, 8, 2), (5, 256, 8), (1000, 8, 2), (333, 128, 8)])
def test_every_token_gets_top_k_distinct_experts(name: str, tokens: int, experts: int, top_k: int) -> None:
    loads = routing.expert_loads(tokens, experts, top_k, name, random.Random(1))
    assert (len(loads), sum(loads)) == (experts, tokens * top_k)
    assert 0 <= min(loads) <= max(loads) <= tokens


def test_the_busiest_rank_is_the_one_timed() -> None:
    assert routing.busiest_rank([1, 2, 0, 9, 4, 4], 3) == (3, [0, 9])
