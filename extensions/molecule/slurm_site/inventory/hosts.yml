---
batch:
  hosts:
    login2:
      # Only against hangs.
      batch_wait_timeout: 600
lab_site:
  hosts:
    login2:
    node3:
    node4:
    west:
