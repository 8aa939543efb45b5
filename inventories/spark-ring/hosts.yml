---
# Replace the names with ones that `ssh NAME` reaches, and plug the cables in any order.
# The first host is rank 0 of distributed jobs. You can also list a pair, a ring of three to eight, or hosts on a switch.
roce_ring:
  hosts:
    spark1:
    spark2:
    spark3:
    spark4:
