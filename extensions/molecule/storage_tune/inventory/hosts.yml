---
ray_head:
  hosts:
    head:
ray_workers:
  hosts:
    server:
storage:
  hosts:
    head:
batch:
  hosts:
    head:
all:
  vars:
    storage_existing: true
    storage_path: /mnt/our share
    ray_pip_packages:
      - ray[tune]
      - tensorboardX @ http://mirror.lab/storage/wheels/tensorboardx-2.6.5-py3-none-any.whl
    ray_object_store_memory: 200MiB
    ray_num_cpus: 1
