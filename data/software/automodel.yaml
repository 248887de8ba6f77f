format_version: 1
kind: framework
title: NeMo Automodel, on FSDP2 with Transformer Engine and DeepEP
aliases: [nemo-automodel]
source: NVIDIA-NeMo/Automodel 0.7.0, models/common/utils.py (BackendConfig) and distributed/config.py

defaults:
  zero: 3
  grad_dtype: fp32  # reduce_dtype
  dispatcher: deepep
backend: torch
gemm_backend: trtllm  # cuBLASLt, which was measured in every format under that name
attention_backend: cudnn
selective: operators
recompute_last: false
shards_by_fsdp: true
fusion: {qkv: false, gate_up: false, activation: false}
time:
  loss: 5  # separate kernels, in fp32
overlap:
  pp: 0.9
host:
  per_kernel: 50 us
  per_cast: 7 us  # a bare launch, from the module's own call
  per_adapter_kernel: 25 us
  per_expert: 0  # one grouped product serves all of a GPU's experts
memory:
  persistent_gradients: false
  gathered_inputs: true
  logit_bytes: 12
