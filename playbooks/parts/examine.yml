---
# For diagnose.yml: the entry point __entry of the role __role, in check mode. A failure is only noted.
- name: Role {{ __meshfleet_role ~ ', ' ~ __meshfleet_entry }}
  hosts: "{{ groups | meshfleet.compute._hosts([__meshfleet_role]) }}"
  gather_facts: false
  strategy: linear
  check_mode: true
  diff: false
  ignore_unreachable: true
  vars:
    ansible_ssh_pipelining: true
    # The defaults are for a syntax check of this file alone.
    __meshfleet_role: "{{ __role | default('firewall') }}"
    __meshfleet_entry: "{{ __entry | default('main') }}"
  tasks:
    - name: Examine the role
      block:
        - name: Run the entry point
          ansible.builtin.import_role:
            name: meshfleet.compute.{{ __meshfleet_role }}
            tasks_from: "{{ __meshfleet_entry }}"
            rolespec_validate: false
      rescue:
        # The task has recorded why it failed. A step that fails takes the play's other hosts with it.
        - name: Keep every host in the run
          ansible.builtin.meta: clear_host_errors
