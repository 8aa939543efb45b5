---
batch: 1
