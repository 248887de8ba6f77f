import random

import pytest

SERVED = ["tpot_ms", "ttft_ms", "tokens_per_s", "kv_capacity_tokens"]


def traffic_of(choice):
    keys = ("gpu", "mode", "batch", "input_tokens", "output_tokens", "acceptance_rate")
    return [f"--{key.replace('_', '-')}={choice[key]}" for key in keys if key in choice]


def serving_plans(count, seed):
    draw = random.Random(seed)
    for _ in range(count):
        model = draw.choice(
            ["llama-3.1-8b", "llama-3.1-70b", "qwen3-32b", "qwen3-30b-a3b", "gpt-oss-120b", "deepseek-r1"]
        )
        feature = draw.choice(["", "", "--kv-dtype fp8", "--cuda-graph 0", "--token-budget 2048", "--dtype fp8",
                               "--memory-utilization 0.85", "--speculation head --acceptance-rate 0.7"])  # fmt: skip
        yield (
            f"plan infer --model {model} --gpu {draw.choice(['h100-sxm', 'h200-sxm', 'b200'])} {feature} "
            f"--engine {draw.choice(['vllm', 'sglang', 'trtllm'])} --input-tokens {draw.choice([512, 4096])} "
            f"--max-tpot-ms {draw.choice([30, 100])} --minimize gpus --top 6"
        )


def training_plans(count, seed):
    draw = random.Random(seed)
    for _ in range(count):
        framework = draw.choice(["megatron", "megatron", "nemo", "torchtitan", "deepspeed", "hf"])
        models = (
            ["llama-3.1-8b"] if framework in ("hf", "deepspeed") else ["llama-3.1-8b", "llama-3.1-70b", "qwen3-30b-a3b"]
        )
        feature = draw.choice(["", "--finetune lora", "--finetune qlora"] if framework == "hf" else ["", "--dtype fp8"])
        yield (
            f"plan train --model {draw.choice(models)} --gpu h100-sxm --gpus {draw.choice([64, 128])} "
            f"--global-batch 512 --seq-len {draw.choice([4096, 8192])} --framework {framework} "
            f"{'' if framework == 'deepspeed' else feature} --top 6"
        )


def choices_of(wattline, line):
    return [choice for choice in wattline.json_lines(line, status=None) if "launch" in choice]


@pytest.mark.parametrize("seed", range(4))
def test_a_serving_plans_launch_reads_back_as_the_plan(wattline, seed):
    choices = [choice for line in serving_plans(12, seed) for choice in choices_of(wattline, line)]
    assert len(choices) >= 40
    for choice in choices:
        again = wattline.json("infer --from -", *traffic_of(choice), stdin=choice["launch"])
        assert [again[name] for name in SERVED] == pytest.approx([choice[name] for name in SERVED], rel=1e-6), choice[
            "launch"
        ]


@pytest.mark.parametrize("seed", range(4))
def test_a_training_plans_launch_reads_back_as_the_plan(wattline, seed):
    choices = [choice for line in training_plans(12, seed) for choice in choices_of(wattline, line)]
    assert len(choices) >= 30
    for choice in choices:
        same = [f"--{key}={choice[key]}" for key in ("gpu", "model", "framework")]
        again = wattline.json("train --from -", *same, stdin=choice["launch"])
        for name in ("step_time_s", "memory_gib"):
            assert again[name] == pytest.approx(choice[name], rel=1e-6), choice["launch"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("text", "flags"),
    [
        (
            "#!/bin/bash\nexport TP=4\nVLLM_USE_V1=1 vllm serve meta-llama/Llama-3.1-70B-Instruct \\\n"
            "  -tp $TP --max_num_seqs=64 --kv-cache-dtype fp8 --port 8000 > log 2>&1 &\n",
            "--model llama-3.1-70b --tp 4 --max-running 64 --kv-dtype fp8",
        ),
        (
            "python3 -m sglang.launch_server --model-path Qwen/Qwen3-32B --tp 2 --mem-fraction-static 0.8",
            "--model qwen3-32b --engine sglang --tp 2 --memory-utilization 0.8",
        ),
        (
            "trtllm-serve Qwen/Qwen3-32B --tp_size 2 --max_num_tokens 4096",
            "--model qwen3-32b --engine trtllm --tp 2 --token-budget 4096",
        ),
        (
            "model: Qwen/Qwen3-32B\ntensor-parallel-size: 2\nenforce-eager: true\n",
            "--model qwen3-32b --tp 2 --cuda-graph 0",
        ),
    ],
)
def test_a_pasted_command_is_its_flags(wattline, tmp_path, text, flags, encoding):
    (tmp_path / "start").write_text(text, encoding=encoding, newline="\n" if encoding == "utf-8" else "\r\n")
    read = wattline.json("infer --gpu h100-sxm --batch 16 --from", tmp_path / "start")
    assert [read[name] for name in SERVED] == [
        wattline.json(f"infer --gpu h100-sxm --batch 16 {flags}")[name] for name in SERVED
    ]


def test_a_megatron_script_with_arrays_and_arithmetic(wattline):
    script = """
        GPUS_PER_NODE=8; NNODES=2
        PARALLEL=(--tensor-model-parallel-size 2 --pipeline-model-parallel-size $((NNODES * 1)))
        BATCH="--micro-batch-size 1 --global-batch-size ${GBS:-128} --seq-length 4096"
        torchrun --nproc_per_node $GPUS_PER_NODE --nnodes $NNODES pretrain_gpt.py ${PARALLEL[@]} $BATCH --bf16
    """
    read = wattline.json("train --gpu h100-sxm --model llama-3.1-8b --from -", stdin=script)
    assert [read[key] for key in ("gpus", "tp", "pp", "global_batch", "seq_len")] == [16, 2, 2, 128, 4096]


def test_no_shell_runs_and_what_cannot_be_known_is_asked_for(wattline, tmp_path):
    line = f"vllm serve Qwen/Qwen3-32B -tp $(touch {tmp_path}/ran) --block-size 32"
    assert "--tp" in wattline.refuses("infer --gpu h100-sxm --from -", stdin=line)
    done = wattline.run("infer --gpu h100-sxm --tp 2 --from - --format json", stdin=line)
    assert '"tp": 2' in done.stdout and "block-size" in done.stderr and not (tmp_path / "ran").exists()


def test_a_config_that_several_engines_accept_is_the_default_engines(wattline, tmp_path):
    path = tmp_path / "serve.yaml"
    path.write_text("model: Qwen/Qwen3-32B\ntensor-parallel-size: 2\n")
    assert wattline.json("infer --gpu h100-sxm --from", path)["engine"] == "vllm"
    assert wattline.json("infer --gpu h100-sxm --engine sglang --from", path)["engine"] == "sglang"


@pytest.mark.parametrize(
    ("flags", "graph_tokens"),
    [
        ("--max-num-seqs 8", 16),
        ("--max-num-seqs 8 --max-cudagraph-capture-size 256", 256),
        ("--max-num-seqs 400", 512),
    ],
)
def test_vllms_graphs_follow_its_limit_on_requests(wattline, flags, graph_tokens):
    def is_launched(tokens):
        ask = f"infer --gpu h100-sxm --set engine.host.compiled_layer=100ms --input-tokens {tokens} --from -"
        return wattline.json(ask, stdin=f"vllm serve meta-llama/Llama-3.1-8B {flags}")["ttft_ms"] > 3200

    assert (is_launched(graph_tokens), is_launched(graph_tokens + 1)) == (False, True)


def test_a_launch_with_few_requests_keeps_the_graphs_that_were_costed(wattline):
    ask = "infer --gpu h100-sxm --model llama-3.1-8b --launch --batch"
    assert "--max-num-seqs 8 --max-cudagraph-capture-size 512" in wattline.run(ask, 8).stdout
    assert "cudagraph" not in wattline.run(ask, 256).stdout
    stated = wattline.run(ask, 8, "--set", "engine.graphs.tokens=64").stdout
    assert "--max-cudagraph-capture-size 64" in stated and "graphs.tokens" not in stated
