---
- name: Finish
  hosts: "{{ groups | meshfleet.compute._hosts }}"
  gather_facts: false
  strategy: linear
  tags: [always]
  tasks:
    - name: Name the hosts that were not converged
      meshfleet.compute._fleet:
        step: name_lost_hosts
      run_once: true
