---
- name: Create the lab's hosts
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Call the lab
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, tests.lab, create]
        chdir: "{{ playbook_dir }}/../../.."
      changed_when: true
