---
- name: Converge the fleet
  ansible.builtin.import_playbook: playbooks/site.yml
