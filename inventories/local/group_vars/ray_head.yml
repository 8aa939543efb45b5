---
# `make setup` downloads Ray beside Ansible. Further packages need the network after all.
local_wheelhouse: "{{ ansible_playbook_python | dirname | dirname }}/wheelhouse"
ray_wheelhouse: "{{ local_wheelhouse if local_wheelhouse is directory and not ray_pip_packages | default([]) else none }}"
ray_wheelhouse_only: false
