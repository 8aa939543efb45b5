---
roce_ring:
  hosts:
    spark1:
    spark2:
    spark3:
    spark4:
    spark5:
