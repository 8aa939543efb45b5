---
# Replace the names with ones that `ssh NAME` reaches, and list them in tensor-parallel rank order.
# The cables may run in any order. Two or three hosts, or more on a switch, work too.
roce_ring:
  hosts:
    spark1:
    spark2:
    spark3:
    spark4:
