---
# A lone head on a local connection is embedded: on loopback, as you, under meshfleet_home.
ray_head:
  hosts:
    localhost:
      ansible_connection: local
      ansible_python_interpreter: "{{ ansible_playbook_python }}"
batch:
  hosts:
    localhost:
