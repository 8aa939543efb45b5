---
- name: Create the lab's hosts
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Call the lab
      ansible.builtin.command:
        argv: "{{ [ansible_playbook_python, '-m', 'tests.lab', 'create'] + named_hosts }}"
        chdir: "{{ playbook_dir }}/../../.."
      vars:
        named_hosts: "{{ groups.roce_ring | default([]) + groups.lab_site | default([]) }}"
      changed_when: true

    - name: Cable the virtual Sparks
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, tests.lab, cable]
        chdir: "{{ playbook_dir }}/../../.."
      changed_when: true
      when: groups.roce_ring | default([]) | length == 4
