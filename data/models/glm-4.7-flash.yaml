format_version: 1
title: GLM-4.7-Flash
hidden: 2048
layers: 47
heads: 20
intermediate: 10240
vocab: 154880
max_context: 198k
mtp_layers: 1
mixer: latent
head_dim: 256
v_head_dim: 256
rope_dim: 64
q_rank: 768
kv_rank: 512
experts: 64
top_k: 4
expert_intermediate: 1536
shared_intermediate: 1536
kinds:
  dense: {mlp: dense}
  sparse: {}
leading: [dense]
pattern: [sparse]
