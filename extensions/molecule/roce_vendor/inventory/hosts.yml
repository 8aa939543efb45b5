---
# Each test names the pair that it runs on.
roce_ring:
  hosts: {}
