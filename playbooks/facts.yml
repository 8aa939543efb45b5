---
# Print every host's CPUs, memory and GPUs. It needs no root and changes nothing.

- name: Hardware
  hosts: all
  gather_facts: false
  vars:
    ansible_ssh_pipelining: true
  tasks:
    - name: Count the hardware
      ansible.builtin.import_tasks: parts/hardware.yml

    - name: Print and save the report
      meshfleet.compute.show_reports:
        reports: [compute_report]
        save_as: facts.json
      run_once: true
