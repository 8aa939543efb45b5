---
# Stage the jobs in batch_jobs, and submit, await or cancel those that ask for it.

- name: Check the inventory's groups
  ansible.builtin.import_playbook: parts/begin.yml
  vars: {__roles: [batch]}

- name: Batch jobs
  ansible.builtin.import_playbook: parts/role.yml
  vars: {__role: batch, __entry: main}
