---
# Print the RoCE fabric's plan and write it to files. It needs no root, and changes nothing on hosts.

- name: Check the inventory's groups
  ansible.builtin.import_playbook: parts/begin.yml
  vars: {__roles: [roce_mesh]}

- name: Plan the fabric
  ansible.builtin.import_playbook: parts/role.yml
  vars: {__role: roce_mesh, __entry: plan}
