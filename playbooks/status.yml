---
# Show the fleet's state. It changes nothing, and succeeds whatever it finds.

- name: Check the inventory's groups
  ansible.builtin.import_playbook: parts/begin.yml

- name: Count the hardware
  ansible.builtin.import_playbook: parts/hardware.yml
  vars: {__roles: [tailscale, roce_mesh, ray, storage, llm]}
  tags: [hardware]

- name: Tailscale
  ansible.builtin.import_playbook: parts/role.yml
  vars: {__role: tailscale, __entry: status}
  tags: [tailscale]

- name: Ray
  ansible.builtin.import_playbook: parts/role.yml
  vars: {__role: ray, __entry: status}
  tags: [ray]

- name: Shared storage
  ansible.builtin.import_playbook: parts/role.yml
  vars: {__role: storage, __entry: status}
  tags: [storage]

- name: The fabric
  ansible.builtin.import_playbook: parts/role.yml
  vars: {__role: roce_mesh, __entry: status}
  tags: [roce]

- name: The model
  ansible.builtin.import_playbook: parts/role.yml
  vars: {__role: llm, __entry: status}
  tags: [llm]

- name: Alerts and metrics
  ansible.builtin.import_playbook: parts/role.yml
  vars: {__role: monitor, __entry: status}
  tags: [monitor]

- name: Batch jobs
  ansible.builtin.import_playbook: parts/role.yml
  vars: {__role: batch, __entry: status, ansible_become: false}
  tags: [batch]

- name: Print and save the report
  ansible.builtin.import_playbook: parts/report.yml
  vars: {__save_as: status.json, __page_as: status.html}
