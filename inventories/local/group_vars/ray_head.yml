---
# `make setup` has downloaded Ray's wheels, so that `make up` needs no network.
# With ray_pip_packages, everything comes from the package index instead.
local_wheelhouse: "{{ ansible_playbook_python | dirname | dirname }}/wheelhouse"
ray_wheelhouse: "{{ local_wheelhouse if local_wheelhouse is directory and not ray_pip_packages | default([]) else none }}"
ray_wheelhouse_only: false
