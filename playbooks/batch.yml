---
# Stage the jobs in batch_jobs, and submit, await or cancel those that ask for it.

- name: Check the inventory's groups
  ansible.builtin.import_playbook: parts/groups.yml
  vars:
    __meshfleet_groups: [batch]

- name: Batch jobs
  hosts: "{{ ['batch'] | select('in', groups) | list or '!all' }}"
  gather_facts: false
  vars:
    ansible_ssh_pipelining: true
    # Jobs run as the login user, whatever the inventory asks for other roles.
    ansible_become: false
  roles:
    - role: meshfleet.compute.batch
