---
# Converge the fleet. Every role checks its variables before any host changes.

- name: Check the inventory's groups
  ansible.builtin.import_playbook: parts/begin.yml

- name: Check Tailscale's variables
  ansible.builtin.import_playbook: parts/role.yml
  vars: {__role: tailscale, __entry: validate}
  tags: [tailscale]

- name: Check the fabric's variables
  ansible.builtin.import_playbook: parts/role.yml
  vars: {__role: roce_mesh, __entry: validate}
  tags: [roce]

- name: Check Ray's variables
  ansible.builtin.import_playbook: parts/role.yml
  vars: {__role: ray, __entry: validate}
  tags: [ray]

- name: Check the shared storage's variables
  ansible.builtin.import_playbook: parts/role.yml
  vars: {__role: storage, __entry: validate}
  tags: [storage]

- name: Check the model's variables
  ansible.builtin.import_playbook: parts/role.yml
  vars: {__role: llm, __entry: validate}
  tags: [llm]

- name: Check the monitor's variables
  ansible.builtin.import_playbook: parts/role.yml
  vars: {__role: monitor, __entry: validate}
  tags: [monitor]

- name: Find the hosts that are awake
  ansible.builtin.import_playbook: parts/awake.yml

- name: Join the tailnet
  ansible.builtin.import_playbook: parts/role.yml
  vars: {__role: tailscale, __entry: apply}
  tags: [tailscale]

- name: Converge the fabric, before Ray takes over its environment
  ansible.builtin.import_playbook: parts/role.yml
  vars: {__role: roce_mesh, __entry: apply}
  tags: [roce]

- name: Converge Ray
  ansible.builtin.import_playbook: parts/role.yml
  vars: {__role: ray, __entry: apply}
  tags: [ray]

- name: Converge the shared storage, which admits Ray's user
  ansible.builtin.import_playbook: parts/role.yml
  vars: {__role: storage, __entry: apply}
  tags: [storage]

- name: Converge the model, beside Ray's object store
  ansible.builtin.import_playbook: parts/role.yml
  vars: {__role: llm, __entry: apply}
  tags: [llm]

- name: Let Ray take the shared folder, and offer the memory that the model leaves
  ansible.builtin.import_playbook: parts/role.yml
  vars: {__role: ray, __entry: resize}
  tags: [ray]

- name: Install the command, and converge alerts and metrics
  ansible.builtin.import_playbook: parts/role.yml
  vars: {__role: monitor, __entry: apply}
  tags: [monitor]

- name: Remove Tailscale where it is marked absent, after all that ran over it
  ansible.builtin.import_playbook: parts/role.yml
  vars: {__role: tailscale, __entry: leave}
  tags: [tailscale]

- name: Name the hosts that were not converged
  ansible.builtin.import_playbook: parts/summary.yml
