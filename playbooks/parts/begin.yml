---
- name: Check the inventory's groups
  hosts: "{{ 'all' if groups.all else 'localhost' }}"
  gather_facts: false
  strategy: linear
  tags: [always]
  tasks:
    - name: Check the groups' names
      meshfleet.compute._fleet:
        step: begin
        roles: "{{ __roles | default([]) }}"
      run_once: true
