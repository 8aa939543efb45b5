---
ray_head:
  hosts:
    head:
      ray_num_cpus: 1
ray_workers:
  hosts:
    laptop:
      ray_num_cpus: 1
      ray_object_store_memory: 100MiB
tailnet:
  children:
    ray_head:
    ray_workers:
batch:
  children:
    ray_head:
