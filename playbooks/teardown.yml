---
# Remove what meshfleet installed. Users' data stays, and so does a Tailscale that is in use.

- name: Check the inventory's groups
  ansible.builtin.import_playbook: parts/begin.yml

- name: Check the monitor's variables
  ansible.builtin.import_playbook: parts/role.yml
  vars: {__role: monitor, __entry: validate, monitor_state: absent}
  tags: [monitor]

- name: Check the model's variables
  ansible.builtin.import_playbook: parts/role.yml
  vars: {__role: llm, __entry: validate, llm_state: absent}
  tags: [llm]

- name: Check Ray's variables
  ansible.builtin.import_playbook: parts/role.yml
  vars: {__role: ray, __entry: validate, ray_state: absent}
  tags: [ray]

- name: Check the shared storage's variables
  ansible.builtin.import_playbook: parts/role.yml
  vars: {__role: storage, __entry: validate, storage_state: absent}
  tags: [storage]

- name: Check the fabric's variables
  ansible.builtin.import_playbook: parts/role.yml
  vars: {__role: roce_mesh, __entry: validate, roce_mesh_state: absent}
  tags: [roce]

- name: Check Tailscale's variables
  ansible.builtin.import_playbook: parts/role.yml
  vars: {__role: tailscale, __entry: validate, tailscale_state: absent}
  tags: [tailscale]

- name: Find the hosts that are awake
  ansible.builtin.import_playbook: parts/awake.yml

- name: Remove the model
  ansible.builtin.import_playbook: parts/role.yml
  vars: {__role: llm, __entry: apply}
  tags: [llm]

- name: Remove Ray
  ansible.builtin.import_playbook: parts/role.yml
  vars: {__role: ray, __entry: apply}
  tags: [ray]

- name: Remove the shared storage, and keep its files
  ansible.builtin.import_playbook: parts/role.yml
  vars: {__role: storage, __entry: apply}
  tags: [storage]

- name: Remove the fabric
  ansible.builtin.import_playbook: parts/role.yml
  vars: {__role: roce_mesh, __entry: apply}
  tags: [roce]

- name: Remove the command, alerts and metrics, which stay if the rest is refused
  ansible.builtin.import_playbook: parts/role.yml
  vars: {__role: monitor, __entry: apply}
  tags: [monitor]

- name: Remove the command from the batch hosts, and keep their jobs
  ansible.builtin.import_playbook: parts/role.yml
  vars: {__role: batch, __entry: remove, ansible_become: false}
  tags: [batch]

- name: Remove Tailscale
  ansible.builtin.import_playbook: parts/role.yml
  vars: {__role: tailscale, __entry: leave}
  tags: [tailscale]
