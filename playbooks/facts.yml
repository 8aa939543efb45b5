---
# Print every host's CPUs, memory and GPUs. It needs no root and changes nothing.

- name: Hardware
  hosts: all
  gather_facts: false
  vars:
    ansible_ssh_pipelining: true
  tasks:
    - name: Count the hardware
      meshfleet.compute.compute_facts:
      register: counted
      ignore_unreachable: true

    - name: Report on the hardware
      meshfleet.compute.subject_report:
        subject: compute
        found: counted
      run_once: true
      register: compute_report

    - name: Print and save the report
      meshfleet.compute.show_reports:
        reports: [compute_report]
        save_as: facts.json
      run_once: true
