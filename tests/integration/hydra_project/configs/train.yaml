---
defaults:
  - _self_
  - model: default
  - data: default
  - experiment: long

epochs: 1
hydra:
  run:
    dir: hydra_project/logs/run
