format_version: 1
kind: engine
name: llama.cpp
title: llama.cpp
aliases: [llamacpp, llama-cpp]
source: >-
  Limits and policies are llama.cpp's defaults of mid-2024, and its kernels are those of commit f5e6915c2.
  Times are round starting values, which the calibration scales.

kernels:
  row_wise: triton  # its own are fused too, and these are the measured ones
  quantizes_tables: true
  gemv_bytes_per_clock: 8
  gemv_row_share: 0.25
  gemv_key_share: 0.33
  absorbs_prompts: true  # src/models/deepseek2.cpp
  sampling_passes: 1
  streams_tokens: 32  # ggml_backend_cuda_device_offload_op
fuses:
  qkv: false
  gate_up: false
  add_norm: false
  rope_cache: false
  activation: false
  quantize: false
  routing: false
factor:  # activations are fp32: twice the bytes, and converted for every large product
  small_kernels: 2
  matmul: 1.3
graphs: {tokens: 512}  # any batch that decodes
host: {step: 0.5 ms, sequence: 50 us, launch: 4 us}
server: {request: 2 ms, prompt_token: 1 us}
scheduler: {token_budget: 512, max_sequences: 4, reserves_output: true}
memory: {utilization: 1, reserve: 400 MiB, text_only: true}

cases:
  - when: {architecture: apple}  # Metal puts a memory barrier between kernels that depend on each other
    factor: {latency: 3}
