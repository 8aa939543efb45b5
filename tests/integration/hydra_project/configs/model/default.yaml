---
lr: &lr 0.5
warmup_lr: *lr
