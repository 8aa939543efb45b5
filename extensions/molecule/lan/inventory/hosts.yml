---
ray_head:
  hosts:
    head:
ray_workers:
  hosts:
    server:
      ray_node_address: 10.77.0.0/24
      ray_python: /usr/bin/python3
