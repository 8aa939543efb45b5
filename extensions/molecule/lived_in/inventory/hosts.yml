---
# Used from the head. The laptop is known only by its tailnet name.
ray_head:
  hosts:
    head:
      ansible_connection: local
ray_workers:
  hosts:
    laptop:
      ansible_host: laptop.tailnet.test
    server:
      ansible_host: 10.77.0.13
tailnet:
  children:
    ray_head:
    ray_workers:
