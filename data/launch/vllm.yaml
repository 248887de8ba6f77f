# vLLM 0.26: engine/arg_utils.py and entrypoints/openai/cli_args.py
software: vllm|atom
command: vllm serve
programs: [vllm, "*/bin/vllm", "vllm.entrypoints.*", "*vllm-openai*"]
operand: model
quantises: true
nodes_note: Run it on each node with NODE_RANK and MASTER_ADDR set, and with --headless on all but the first
# config/vllm.py captures graphs of up to two steps' worth of max-num-seqs, if that is less than usual.
defaults: {engine: vllm, graph_steps: 2, usual_graph_tokens: 512}
options:
  - {name: config, file: vllm, read_only: true}
  - {name: model|model-tag, fact: model}
  - {name: tensor-parallel-size|tp, fact: tp}
  - {name: pipeline-parallel-size|pp, fact: pp}
  - {name: data-parallel-size|dp, fact: dp}
  - {name: prefill-context-parallel-size|pcp, fact: cp}
  - {name: enable-expert-parallel|ep, fact: expert_parallel, means: 1}
  - name: all2all-backend
    fact: exchange
    values: {deepep_low_latency: latency, deepep_high_throughput: throughput, flashinfer_nvlink_one_sided: nvlink, allgather_reducescatter: ""}
  - {name: enable-dbo, fact: overlap_dispatch, means: 1}
  - {name: enable-eplb, fact: eplb, means: 1}
  - {name: eplb-config.num_redundant_experts, fact: redundant_experts, in: option}
  - {name: dtype, fact: float_type, values: {bfloat16: bf16, float16|half: fp16, float32|float: fp32}}
  - name: quantization|q
    fact: dtype
    values: {fp8: fp8, awq|awq_marlin|gptq|gptq_marlin: int4, modelopt_fp4: nvfp4, mxfp4: mxfp4, compressed-tensors|modelopt: ""}
  - {name: kv-cache-dtype, fact: kv_dtype, values: {fp8|fp8_e4m3|fp8_e5m2: fp8, bfloat16: bf16}}
  - {name: max-model-len, fact: max_model_len}
  - {name: max-num-seqs, fact: rank_running}
  - {name: max-num-batched-tokens, fact: token_budget}
  - {name: gpu-memory-utilization, fact: memory_utilization}
  - {name: max-cudagraph-capture-size|compilation-config.max_cudagraph_capture_size, fact: engine.graphs.tokens}
  - {name: enforce-eager, fact: cuda_graph, means: 0}
  - {name: cpu-offload-gb, fact: offload_gib}
  - name: speculative-config.method|spec-method
    fact: speculation
    in: option
    values: {mtp|deepseek_mtp|qwen3_next_mtp|glm4_moe_mtp: mtp, eagle3|eagle: head, draft_model: model}
  - {name: speculative-config.model|spec-model|speculative-model, fact: drafter, in: option}
  - {name: speculative-config.num_speculative_tokens|spec-tokens|num-speculative-tokens, fact: draft_tokens, in: option}
  - {name: kv-transfer-config.kv_connector, fact: role, means: prefill|decode, value: NixlConnector, in: option, write_only: true}
  - {name: kv-transfer-config.kv_role, fact: role, in: option, values: {kv_producer: prefill, kv_consumer: decode, kv_both: both}}
  - {name: nnodes|n, fact: server_nodes}
  - {name: node-rank|r, fact: several_nodes, means: 1, value: '"$NODE_RANK"', write_only: true}
  - {name: master-addr, fact: several_nodes, means: 1, value: '"$MASTER_ADDR"', write_only: true}
harmless: [host, port, "*port", "api-key", "served-model-name", "*log*", "trust-remote-code", "*revision", seed, "download-dir",
           "load-format", "tokenizer*", "chat-template*", "*parser*", "enable-auto-tool-choice", "ssl-*", "allow*", headless, "hf-token",
           "*generation-config*", "enable-prefix-caching", "enable-chunked-prefill", "async-scheduling", "data-parallel-*",
           "distributed-executor-backend", "root-path", "otlp-*", "swap-space"]
