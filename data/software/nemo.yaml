format_version: 1
kind: framework
title: NeMo and Megatron Bridge
aliases: [megatron-bridge]
source: NVIDIA-NeMo/Megatron-Bridge, its performance guide and recipes

defaults:
  grad_dtype: bf16
  dispatcher: deepep
  rack_dispatcher: hybridep
backend: torch
gemm_backend: trtllm  # cuBLASLt, which was measured in every format under that name
attention_backend: cudnn
vocab_multiple: 128
selective: modules
graphs_fixed_experts: true
time:
  accumulation: 0.4  # the weight-gradient GEMM adds to the sum itself
overlap:
  tp_backward: 0.5
  async_tp: 0.8  # copy engines do the transfers, and take no SMs
  pp: 0.9
  ep: 0.5  # one micro-batch's dispatch runs beside another's computation
host:  # as Megatron's, on which it is built
  per_kernel: 70 us
  per_cast: 7 us  # a bare launch, from the module's own call
  per_adapter_kernel: 25 us
  per_collective: 100 us
memory:
  logit_bytes: 4

cases:
  - when: {tuned: true, after: "25.09"}  # graphs take in attention and the router
    host: {per_kernel: 35 us, per_collective: 50 us}
  - when: {tuned: true, after: "26.04"}  # and then the whole step
    defaults: {cuda_graph: true}
