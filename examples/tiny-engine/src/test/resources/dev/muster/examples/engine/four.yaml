cluster: {world_size: 4}
