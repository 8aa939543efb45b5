---
- name: Absent roles
  hosts: "{{ groups | meshfleet.compute._hosts }}"
  gather_facts: false
  strategy: linear
  tags: [always]
  vars:
    ansible_ssh_pipelining: true
    ansible_become: false
  tasks:
    - name: Find the hosts on which a role is marked absent
      meshfleet.compute._fleet:
        step: plan_absence
      run_once: true
      register: __meshfleet_absent

    - name: End here if there are none
      ansible.builtin.meta: end_play
      when: __meshfleet_absent.hosts | length == 0

    - name: Look for what those roles have left
      meshfleet.compute._survey:
        stage: remains
      when: inventory_hostname in __meshfleet_absent.hosts
      register: __meshfleet_remains

    - name: Report on the absent roles
      meshfleet.compute._fleet:
        step: report_absence
        registered: __meshfleet_remains
      run_once: true
