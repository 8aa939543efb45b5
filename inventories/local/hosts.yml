---
# A fleet of this machine alone, for `make up`. Ray runs under your own account, listens only on loopback,
# and keeps its files in ~/.local/share/meshfleet.
ray_head:
  hosts:
    localhost:
      ansible_connection: local
      ansible_python_interpreter: "{{ ansible_playbook_python }}"
batch:
  hosts:
    localhost:
