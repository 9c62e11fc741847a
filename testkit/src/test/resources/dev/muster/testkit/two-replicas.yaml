cluster: {world_size: 4}
parallelism:
  attention: {tp: 2}
