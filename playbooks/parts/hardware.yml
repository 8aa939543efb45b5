---
- name: Hardware
  hosts: "{{ groups | meshfleet.compute._hosts(__roles) if __roles is defined else 'all' }}"
  gather_facts: false
  strategy: linear
  vars:
    ansible_ssh_pipelining: true
    ansible_become: false
  tasks:
    - name: Count the hardware
      meshfleet.compute.compute_facts:
        load: true
      register: __meshfleet_counted
      ignore_unreachable: true

    - name: Report on the hardware
      meshfleet.compute._fleet:
        step: report_hardware
        registered: __meshfleet_counted
      run_once: true
