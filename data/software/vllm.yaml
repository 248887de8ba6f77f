format_version: 1
kind: engine
title: vLLM
source: >-
  Limits, graphs and memory are the API server's defaults in releases 0.11.1 to 0.36.0: engine/arg_utils.py,
  config/vllm.py, config/cache.py, platforms/cuda.py and v1/worker/. Reserves are from start-up logs. Times are round
  starting values, which the calibration scales.

latest_release: "0.36"
kernels:
  backend: vllm
  prefill_attention: vllm
  decode_attention: vllm
  collectives: vllm
  hides_shared_experts: true
  routing_time: 1 us  # a trace of 0.26 shows one copy beside the router and the experts
  fp8_cache: with-fp4  # such checkpoints declare it
  sampling_passes: 4
# Its own default is gather everywhere but on Blackwell. Across hosts a launch names DeepEP.
dispatch:
  host: gather
  rack: deepep
  network: deepep
  overlap_tokens: 32  # the dbo thresholds of config/parallel.py
  overlap_prefill_tokens: 512
fuses: {quantize: false, rope_cache: false, reduce_norm: true}
graphs: {tokens: 512, prefills: true, padding: 8}
host:
  step: 1.5 ms  # the shortest steps recorded, which are Qwen3-0.6B's
  sequence: 16 us
  worker: 0.3 ms
  overlap: 0.98  # scheduling runs a step ahead: recorded steps on a slow host take only the GPU's time
  own_workers: true  # v1/executor/multiproc_executor.py
  launch: 25 us
  compiled_layer: 0.35 ms  # compilation/piecewise_backend.py and Inductor's wrappers, for each piece
  expert_layer: 0.5 ms
  shared_expert: 0.35 ms  # it runs inside the experts' custom op, and so is not compiled
  graph_piece: 0.15 ms
  recurrent_layer: 0.5 ms
  tower_layer: 0.5 ms  # data/traces/vllm/towers.csv, at that host's speed
# `request` is what HTTP added to the recorded runs of one client.
server: {request: 6 ms, prompt_token: 2 us, serial: 1 ms, stream: 25 us, handover: 100 ms}
scheduler:
  token_budget: 8192
  max_sequences: 1024
  queued_steps: 1
memory:  # the cache is sized from what is really free, so the context and the graphs count
  utilization: 1
  margin: 1.2 GiB
  reserve: 1.7 GiB
  parallel_reserve: 1.85 GiB
  logit_bytes: 2
  mxfp4_inner_multiple: 128
  mxfp4_hidden_multiple: 256
  checks_max_len: true

eras:
  "0.13":  # before asynchronous scheduling was the default
    host: {overlap: 0.3}
    fuses: {reduce_norm: false}
    kernels:
      routing_time: 5 us
      expert_padding: 1  # fused_moe/deep_gemm_utils.py gives spare rows to expert 0, and later to none
      sampling_passes: 16  # top-p sorts the vocabulary
  "0.7":  # the V0 engine, with output handled while the next step runs
    kernels: {hides_shared_experts: false, expert_padding: 0}
    graphs: {tokens: 256, prefills: false}
    host: {step: 1.5 ms, sequence: 30 us, worker: 1 ms, compiled_layer: 0, shared_expert: 0}
    scheduler:
      max_sequences: 256
      chunks_prefill: false
      mixes_prefill: false
      queued_steps: 0
  "0.5":  # one Python process schedules, samples and detokenises between steps
    host: {step: 2 ms, sequence: 56 us, overlap: 0}
    server: {sequence: 150 us, worker: 2 ms}  # that process also serves HTTP, and calls Ray
  "0.2":  # no graphs
    graphs: {tokens: 0}
    kernels: {collectives: nccl}
    fuses: {add_norm: false}

cases:
  - when: {until: "0.33"}
    memory: {utilization: 0.92, margin: 0, reserve: 0.6 GiB, logit_bytes: 12}
  - when: {until: "0.30"}  # v1/spec_decode/llm_base_proposer.py, before the second model runner drafts
    graphs: {drafts: false}
  - when: {until: "0.26"}  # config/vllm.py turns asynchronous scheduling off
    host: {overlaps_draft_model: false}
  - when: {until: "0.20"}  # graphs are not counted
    memory: {utilization: 0.9, reserve: 0.25 GiB, logit_bytes: 14}
  - when: {until: "0.13"}  # the sampler sorts
    memory: {logit_bytes: 37}
  - when: {until: "0.11.0"}  # shared experts have no stream of their own
    kernels: {hides_shared_experts: false}
  - when: {after: "0.7", until: "0.11"}  # config/model.py: disable_cascade_attn is true by 0.26
    kernels: {cascades: true}
  - when: {unified_memory: true, after: "0.33"}  # the host needs its share
    memory: {utilization: 0.92}
  - when: {architecture: hopper, after: "0.13"}  # Triton's kernels; Marlin and FlashInfer pad both widths
    memory: {mxfp4_hidden_multiple: 1}

  - when: {memory_from: 160 GiB, after: "0.26"}
    scheduler: {token_budget: 16384}
  - when: {memory_below: 70 GiB, after: "0.7"}
    scheduler: {token_budget: 2048, max_sequences: 256}
  - when: {architecture: ampere, after: "0.7"}
    scheduler: {token_budget: 2048, max_sequences: 256}
  - when: {unified_memory: true, after: "0.26"}
    scheduler: {token_budget: 2048, max_sequences: 256}

  - when: {architecture: blackwell, after: "0.26"}
    graphs: {tokens: 1024}
  - when: {architecture: blackwell, after: "0.34"}
    graphs: {prefill_tokens: 8192}
    dispatch: {host: one-sided, rack: one-sided}
  - when: {tuned: true, after: "0.7"}  # recipes capture every batch, and schedule a step ahead
    graphs: {tokens: 2048}
    host: {overlap: 0.98}
