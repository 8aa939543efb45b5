---
- name: Destroy the lab's hosts
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Call the lab
      ansible.builtin.command:
        argv: "{{ [ansible_playbook_python, '-m', 'tests.lab', 'destroy'] + groups.roce_ring | default([]) }}"
        chdir: "{{ playbook_dir }}/../../.."
      changed_when: true
