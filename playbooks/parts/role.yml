---
# The entry point __entry of the role __role, on that role's groups. Without such groups, it does nothing.
- name: Role {{ __meshfleet_role ~ ', ' ~ __meshfleet_entry }}
  hosts: "{{ groups | meshfleet.compute._hosts([__meshfleet_role]) }}"
  gather_facts: false
  strategy: linear
  vars:
    ansible_ssh_pipelining: true
    # The defaults are for a syntax check of this file alone.
    __meshfleet_role: "{{ __role | default('firewall') }}"
    __meshfleet_entry: "{{ __entry | default('main') }}"
  tasks:
    - name: Run the entry point
      ansible.builtin.import_role:
        name: meshfleet.compute.{{ __meshfleet_role }}
        tasks_from: "{{ __meshfleet_entry }}"
        # The role checks all its hosts' variables in one task.
        rolespec_validate: false
