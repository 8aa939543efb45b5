---
# Write one archive for a bug report. It changes nothing on hosts, and goes on whatever fails.

- name: Begin the diagnosis
  hosts: "{{ 'all' if groups.all else 'localhost' }}"
  gather_facts: false
  strategy: linear
  tags: [always]
  tasks:
    - name: Record from here on
      meshfleet.compute._fleet:
        step: begin_diagnosis
      run_once: true

- name: Preview Tailscale
  ansible.builtin.import_playbook: parts/examine.yml
  vars: {__role: tailscale, __entry: main}
  tags: [tailscale]

- name: Read the status of Tailscale
  ansible.builtin.import_playbook: parts/examine.yml
  vars: {__role: tailscale, __entry: status}
  tags: [tailscale]

- name: Preview the fabric
  ansible.builtin.import_playbook: parts/examine.yml
  vars: {__role: roce_mesh, __entry: main}
  tags: [roce]

- name: Read the status of the fabric
  ansible.builtin.import_playbook: parts/examine.yml
  vars: {__role: roce_mesh, __entry: status}
  tags: [roce]

- name: Preview Ray
  ansible.builtin.import_playbook: parts/examine.yml
  vars: {__role: ray, __entry: main}
  tags: [ray]

- name: Read the status of Ray
  ansible.builtin.import_playbook: parts/examine.yml
  vars: {__role: ray, __entry: status}
  tags: [ray]

- name: Preview the shared storage
  ansible.builtin.import_playbook: parts/examine.yml
  vars: {__role: storage, __entry: main}
  tags: [storage]

- name: Read the status of the shared storage
  ansible.builtin.import_playbook: parts/examine.yml
  vars: {__role: storage, __entry: status}
  tags: [storage]

- name: Preview the model
  ansible.builtin.import_playbook: parts/examine.yml
  vars: {__role: llm, __entry: main}
  tags: [llm]

- name: Read the status of the model
  ansible.builtin.import_playbook: parts/examine.yml
  vars: {__role: llm, __entry: status}
  tags: [llm]

- name: Preview the monitor
  ansible.builtin.import_playbook: parts/examine.yml
  vars: {__role: monitor, __entry: main}
  tags: [monitor]

- name: Read the status of the monitor
  ansible.builtin.import_playbook: parts/examine.yml
  vars: {__role: monitor, __entry: status}
  tags: [monitor]

- name: Read the status of batch jobs
  ansible.builtin.import_playbook: parts/examine.yml
  vars: {__role: batch, __entry: status, ansible_become: false}
  tags: [batch]

- name: Gather versions and logs, and save the archive
  ansible.builtin.import_playbook: parts/archive.yml
  vars: {__roles_with_root: [tailscale, roce_mesh, ray, storage, llm]}
