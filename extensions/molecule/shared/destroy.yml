---
- name: Destroy the lab's hosts
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Call the lab
      ansible.builtin.command:
        argv: "{{ [ansible_playbook_python, '-m', 'tests.lab', 'destroy'] + named_hosts }}"
        chdir: "{{ playbook_dir }}/../../.."
      vars:
        named_hosts: "{{ groups.roce_ring | default([]) + groups.lab_site | default([]) }}"
      changed_when: true
