cluster: {world_size: 2}
