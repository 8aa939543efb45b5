---
# Print the RoCE fabric's plan and write it to files. It needs no root, and changes nothing on hosts.

- name: Check the inventory's groups
  hosts: "{{ 'all' if groups.all else 'localhost' }}"
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Check the group's name
      meshfleet.compute.check_groups:
        known: [roce_ring]
      run_once: true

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
