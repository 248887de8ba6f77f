format_version: 1
kind: engine
title: ATOM, on AMD's AITER kernels
source: Round starting values for an engine of this design, which the calibration scales.

kernels:
  row_wise: triton  # its own are fused too, and these are the measured ones
  backend: aiter
  prefill_attention: aiter
  decode_attention: aiter
  collectives: aiter
  hides_shared_experts: true
  routing_time: 5 us
  fp8_cache: with-fp8
dispatch: {host: gather, rack: deepep, network: deepep}  # MoRI, which has the same two modes
graphs: {tokens: 512, padding: 16}
host:
  step: 1 ms
  sequence: 8 us
  worker: 0.3 ms
  overlap: 0.9
  own_workers: true
  launch: 25 us
  expert_layer: 0.5 ms
server: {request: 20 ms, prompt_token: 2 us, serial: 1 ms, stream: 25 us, handover: 100 ms}
scheduler:
  token_budget: 16384
  max_sequences: 512
  mixes_prefill: false
  queued_steps: 1
memory: {utilization: 0.9, reserve: 1 GiB}
