format_version: 1
kind: engine
title: SGLang
source: >-
  Limits, graphs and memory are the defaults of releases 0.5.10 (srt/server_args.py) and 1.0.1
  (srt/arg_groups/memory_hook.py). Times are round starting values, which the calibration scales.

kernels:
  backend: sglang
  prefill_attention: sglang
  decode_attention: sglang
  collectives: sglang
  hides_shared_experts: true
  routing_time: 5 us
  fp8_cache: with-fp4
# Its own default is gather. Across hosts a launch names DeepEP.
dispatch: {host: gather, rack: deepep, network: deepep}
fuses: {quantize: false, rope_cache: false, reduce_norm: true}
graphs: {tokens: 512, full_tp: 4, prefills: true, prefill_tokens: 8192, padding: 8}
host:
  step: 1 ms
  sequence: 8 us
  worker: 0.3 ms
  overlap: 0.9  # the overlap scheduler
  launch: 25 us
  expert_layer: 0.5 ms
  graph_piece: 0.15 ms
  recurrent_layer: 0.5 ms  # these two as measured in vLLM
  tower_layer: 0.5 ms
server: {request: 20 ms, prompt_token: 2 us, serial: 1 ms, stream: 25 us, handover: 100 ms}
scheduler:
  token_budget: 8192
  splits_budget: true
  max_sequences: 2048
  mixes_prefill: false
  queued_steps: 1
memory:  # the static share is all but the margin: 0.83 of an H100
  basis: static
  utilization: 1
  margin: 1.6 GiB
  margin_per_token: 1.5 MiB
  reserve: 1 GiB
  parallel_reserve: 1.85 GiB
  mxfp4_inner_multiple: 128
  mxfp4_hidden_multiple: 256
  window_pool_ratio: 0.8
  state_pool_ratio: 0.9
  state_copies: 3  # the prefix cache keeps states too

eras:
  "0.5.9":  # before prompts were captured by default
    graphs: {prefills: false}
  "0.3":  # before the overlap scheduler
    fuses: {reduce_norm: false}
    host: {overlap: 0}

cases:
  - when: {cuda: false}
    graphs: {prefills: false}
  - when: {memory_from: 160 GiB}
    scheduler: {token_budget: 16384}
    graphs: {full_tp: 0}
  - when: {memory_below: 60 GiB}
    scheduler: {token_budget: 4096}
    graphs: {tokens: 256, prefill_tokens: 4096}
  - when: {memory_below: 20 GiB}
    scheduler: {token_budget: 2048}
    graphs: {tokens: 8, full_tp: 0, prefill_tokens: 2048}
  - when: {tuned: true}  # recipes capture every batch, size the pools for their load, and cache no prefixes
    graphs: {tokens: 2048, full_tp: 0}
    memory: {utilization: 0.95, margin: 0, margin_per_token: 0, window_pool_ratio: 0, state_pool_ratio: 0}
    scheduler: {splits_budget: false}
    server: {stream: 0}  # they stream many tokens at a time
  - when: {tuned: true, architecture: blackwell|cdna3|cdna4}  # and set scheduler_recv_interval or the like
    scheduler: {intake_steps: 5}
