# 128 nodes of 8 GPUs, which `muster rehearse --threads` runs in one JVM.
cluster: {world_size: 1024, nnodes: 128}
parallelism:
  attention: {tp: 8, cp: 2, dp: 64}
  moe: {ep: 64}
