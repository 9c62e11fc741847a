cluster: {world_size: 4}
parallelism:
  attention: {tp: 2}
  dense: {tp: 4}
