---
# A role whose hosts are all asleep would end the run. Found here, they are only left out of it.
- name: Find the hosts that are awake
  hosts: "{{ groups | meshfleet.compute._hosts }}"
  gather_facts: false
  strategy: linear
  tags: [always]
  vars:
    ansible_ssh_pipelining: true
    ansible_become: false
  tasks:
    - name: Choose the hosts to try
      meshfleet.compute._fleet:
        step: plan_ping
      run_once: true
      register: __meshfleet_ping

    - name: Try none, if every role has the same hosts
      ansible.builtin.meta: end_play
      when: __meshfleet_ping.hosts | length == 0

    - name: Reach the hosts
      ansible.builtin.ping:
      when: inventory_hostname in __meshfleet_ping.hosts
