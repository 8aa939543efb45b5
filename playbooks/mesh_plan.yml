---
# Print the RoCE fabric's plan and write it to files. It needs no root, and changes nothing on hosts.

- name: Check the inventory's groups
  ansible.builtin.import_playbook: parts/groups.yml
  vars:
    __meshfleet_groups: [roce_ring]

- name: Plan the RoCE fabric
  hosts: roce_ring
  gather_facts: false
  any_errors_fatal: true
  vars:
    ansible_ssh_pipelining: true
  tasks:
    - name: Plan
      ansible.builtin.import_role:
        name: meshfleet.compute.roce_mesh
        tasks_from: plan
