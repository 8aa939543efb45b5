---
# Stage the jobs in batch_jobs, and submit, await or cancel those that ask for it.

- name: Check the inventory's groups
  ansible.builtin.import_playbook: parts/begin.yml
  vars: {__roles: [batch]}

- name: Batch jobs
  ansible.builtin.import_playbook: parts/role.yml
  # Jobs run as the login user, whatever the inventory asks for other roles.
  vars: {__role: batch, __entry: main, ansible_become: false}
