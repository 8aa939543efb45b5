---
ray_head:
  hosts:
    head:
      ray_num_cpus: 2
      ray_num_gpus: 2
      ray_max_actors: 6
tailnet:
  children:
    ray_head:
batch:
  children:
    ray_head:
