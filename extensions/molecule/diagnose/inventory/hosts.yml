---
# Each test adds the hosts that it needs.
roce_ring:
  hosts:
