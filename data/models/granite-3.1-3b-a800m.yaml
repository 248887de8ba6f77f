format_version: 1
title: Granite 3.1 3B-A800M
hidden: 1536
layers: 32
heads: 24
kv_heads: 8
vocab: 49152
max_context: 128k
tied_embeddings: true
experts: 40
top_k: 8
expert_intermediate: 512
