format_version: 1
kind: engine
title: Fused PyTorch kernels in one CUDA graph a step, with no host work
source: The decoder that `wattline record` times.

kernels:
  backend: torch
  row_wise: triton
  prefill_attention: cudnn
  decode_attention: flash2
  collectives: nccl
  routing_skew: 0
  sampling_passes: 0.5  # argmax reads 16-bit logits once
fuses: {quantize: false}
graphs: {tokens: 1000000000, prefills: true}
host: {launch: 30 us}  # with cuda_graph 0: Triton launched from Python
scheduler: {token_budget: 0, chunks_prefill: false, reserves_output: true}
memory: {utilization: 1, reserve: 600 MiB}
