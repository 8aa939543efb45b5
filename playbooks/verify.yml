---
# Prove the fleet with real work. It fails after every subject has reported, and if none had anything to check.

- name: Check the inventory's groups
  ansible.builtin.import_playbook: parts/begin.yml

- name: Tailscale
  ansible.builtin.import_playbook: parts/role.yml
  vars: {__role: tailscale, __entry: verify}
  tags: [tailscale]

- name: The fabric
  ansible.builtin.import_playbook: parts/role.yml
  vars: {__role: roce_mesh, __entry: verify}
  tags: [roce]

- name: Ray
  ansible.builtin.import_playbook: parts/role.yml
  vars: {__role: ray, __entry: verify}
  tags: [ray]

- name: Shared storage
  ansible.builtin.import_playbook: parts/role.yml
  vars: {__role: storage, __entry: verify}
  tags: [storage]

- name: The model
  ansible.builtin.import_playbook: parts/role.yml
  vars: {__role: llm, __entry: verify}
  tags: [llm]

- name: Alerts and metrics
  ansible.builtin.import_playbook: parts/role.yml
  vars: {__role: monitor, __entry: verify}
  tags: [monitor]

- name: Roles that are marked absent
  ansible.builtin.import_playbook: parts/absent.yml

- name: Print and save the report
  ansible.builtin.import_playbook: parts/report.yml
  vars: {__save_as: verify.json, __fail_on_problems: true}
