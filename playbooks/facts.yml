---
# Print every host's CPUs, memory and GPUs. It needs no root and changes nothing.

- name: Count the hardware
  ansible.builtin.import_playbook: parts/hardware.yml

- name: Print and save the report
  ansible.builtin.import_playbook: parts/report.yml
  vars: {__save_as: facts.json}
