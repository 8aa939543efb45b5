---
- name: Validate
  ansible.builtin.import_tasks: validate.yml

- name: Observe and plan
  ansible.builtin.import_tasks: plan.yml

- name: Remove the nodes that are leaving
  ansible.builtin.include_tasks: absent.yml
  when: __ray_plan.leaving | length > 0

- name: Converge
  when: __ray_plan.hosts | length > 0
  block:
    - name: Install and start
      ansible.builtin.import_tasks: present.yml
      # No node switches to a version that another could not get.
      any_errors_fatal: true

    - name: Check
      ansible.builtin.import_tasks: check.yml
      when: not ansible_check_mode
