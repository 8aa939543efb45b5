---
# Not moved to the one shape yet.
[]
