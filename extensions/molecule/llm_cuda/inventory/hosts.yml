---
all:
  hosts: {}
