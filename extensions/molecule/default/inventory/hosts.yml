---
all:
  hosts:
    head:
