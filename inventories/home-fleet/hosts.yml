---
# A Ray cluster over Tailscale. Replace the names with ones that `ssh NAME` reaches.
# The collection finds each host's hardware by itself, so the hosts may be as unlike as these.
ray_head:
  hosts:
    desktop:  # 12 CPUs, 30 GiB, RTX 4070
ray_workers:
  hosts:
    laptop:  # 16 CPUs, 14 GiB, AMD APU
    server:  # 2 CPUs, 4 GiB, a public address
tailnet:
  children:
    ray_head:
    ray_workers:
# Batch jobs keep their files here, and run on the whole cluster.
batch:
  children:
    ray_head:
