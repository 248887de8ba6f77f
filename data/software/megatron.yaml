format_version: 1
kind: framework
title: Megatron-Core with Transformer Engine
aliases: [megatron-lm, megatron-core, mcore]
source: NVIDIA/Megatron-LM and NVIDIA/TransformerEngine

backend: torch
gemm_backend: trtllm  # cuBLASLt, which was measured in every format under that name
attention_backend: cudnn
vocab_multiple: 128
selective: modules
time:
  accumulation: 0.4  # the weight-gradient GEMM adds to the fp32 sum itself
overlap:
  tp_backward: 0.5  # the second gather and the scatter run beside the two backward GEMMs
  async_tp: 0.8  # copy engines do the transfers, and take no SMs
  pp: 0.9
  ep: 0.1  # off unless asked for, but for shared experts
host:  # few kernels, with as much Python around them as in any eager framework: 3 ms a layer
  per_kernel: 70 us
  per_cast: 7 us  # a bare launch, from the module's own call
  per_adapter_kernel: 25 us
  per_collective: 100 us
memory:
  logit_bytes: 4
