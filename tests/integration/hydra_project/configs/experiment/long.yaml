# @package _global_
---
epochs: 2
