---
# One entry point of one role, on that role's groups. Without such groups, it does nothing.
- name: Role {{ __role ~ ', ' ~ __entry }}
  hosts: "{{ groups | meshfleet.compute._hosts([__role]) }}"
  gather_facts: false
  strategy: linear
  vars:
    ansible_ssh_pipelining: true
  tasks:
    - name: Run the entry point
      ansible.builtin.import_role:
        name: meshfleet.compute.{{ __role }}
        tasks_from: "{{ __entry }}"
        # The role checks all its hosts' variables in one task.
        rolespec_validate: false
