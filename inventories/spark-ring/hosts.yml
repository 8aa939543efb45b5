---
# Replace the names with ones that `ssh NAME` reaches, and plug the cables in any order.
# The first host is rank 0. A pair, a ring of three to eight, or more hosts on a switch work too.
roce_ring:
  hosts:
    spark1:
    spark2:
    spark3:
    spark4:
