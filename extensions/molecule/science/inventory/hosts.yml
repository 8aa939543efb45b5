---
batch:
  hosts:
    login:
      batch_python_setup: [module load python]
lab_site:
  hosts:
    login:
    node1:
    node2:
