---
# The tests add the client and the networks. These hosts are too small for Ray, so its role is not run.
storage:
  hosts:
    spark1:
ray_head:
  hosts:
    spark1:
all:
  vars:
    ansible_python_interpreter: /usr/bin/python3
    ansible_timeout: 60
    ray_users: [sam]
