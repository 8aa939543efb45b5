---
# Ansible ends the whole run when a play loses all its hosts, and the model's steps stop at the first loss.
# So sleeping hosts are found here, among the rest of the fleet.
- name: Find the hosts that are awake
  hosts: >-
    {{ ['tailnet', 'roce_ring', 'ray_head', 'ray_workers', 'llm'] | select('in', groups) | list
       if 'roce_ring' in groups or 'llm' in groups else '!all' }}
  gather_facts: false
  vars:
    ansible_ssh_pipelining: true
  tasks:
    - name: Reach the fabric's hosts
      ansible.builtin.ping:
      when: "'roce_ring' in group_names"
      tags: [roce]

    - name: Reach the model's hosts
      ansible.builtin.ping:
      when: "'llm' in group_names"
      tags: [llm]
