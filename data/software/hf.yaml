format_version: 1
kind: framework
title: Hugging Face Transformers, eager, with the model loaded in bf16
aliases: [transformers, huggingface]
source: huggingface/transformers 5.27

defaults:
  zero: 0
  sequence_parallel: false
  optimizer: adamw-foreach  # torch.optim.AdamW as it comes; with fused=True it is adamw-bf16
  grad_dtype: bf16
  cp_method: ulysses
backend: torch
gemm_backend: torch
attention_backend: flash2
selective: attention
recompute_last: false
shards_by_fsdp: true
only_data_parallel: true  # as the Trainer is usually launched
dense_windows: true  # masking_utils.py: SDPA gets a window as a mask tensor
fusion: {qkv: false, gate_up: false, norm: false, rope: false, activation: false, routing: false}
time:
  loss: 5  # separate kernels, in fp32
  optimizer: 1
host:
  per_kernel: 30 us  # about 3 ms a layer
  per_expert: 0  # modeling_utils.py: experts_implementation is grouped_mm
  per_step: 2 ms
memory:
  persistent_gradients: false
  gathered_inputs: true
  frozen_keep_gradients: true  # FSDP reshards frozen weights from a hook on the layer's inputs
  adapters_copy_inputs: true  # PEFT 0.22, tuners/lora/layer.py
  logit_bytes: 12  # fp32 log-probabilities, their gradient and the logits' gradient

eras:
  "4":
    host: {per_expert: 100 us}  # a Python loop over the experts
