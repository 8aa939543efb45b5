---
- name: Install Ray
  meshfleet.compute.ray_node:
    stage: install
  when: "'install' in __ray_preview.pending"

- name: Check that no member would be left behind
  meshfleet.compute.ray_review:
  run_once: true
  register: __ray_work

- name: Wait
  ansible.builtin.import_tasks: idle.yml
  vars:
    __ray_stopping: "{{ __ray_work.restarting }}"

- name: Start
  vars:
    __ray_is_head: "{{ inventory_hostname == __ray_fleet.head }}"
    __ray_restarts: "{{ inventory_hostname in __ray_work.restarting }}"
  block:
    - name: Stop the workers before their head
      meshfleet.compute.ray_node:
        stage: stop
      when: __ray_restarts and not __ray_is_head and __ray_fleet.head in __ray_work.restarting

    # A host that cannot start stays in the run, to be rolled back. It fails at the end.
    - name: Start the head
      meshfleet.compute.ray_node:
        stage: start
        restart: "{{ __ray_restarts }}"
      when: __ray_is_head and (__ray_restarts or 'start' in __ray_preview.pending)
      ignore_errors: true
      register: __ray_head_started

    - name: Get the head's token
      meshfleet.compute.ray_token:
        home: "{{ __ray.home }}"
      delegate_to: "{{ __ray_fleet.head }}"
      run_once: true
      no_log: true
      register: __ray_token
      when: __ray_plan.members.keys() | reject('eq', __ray_fleet.head) | list | length > 0

    - name: Start the workers
      meshfleet.compute.ray_node:
        stage: start
        restart: "{{ __ray_restarts }}"
        token: "{{ __ray_token.token | default(omit, true) }}"
      when: not __ray_is_head and (__ray_restarts or 'start' in __ray_preview.pending)
      ignore_errors: true
      register: __ray_worker_started

- name: Check
  ansible.builtin.import_tasks: check.yml
  when: not ansible_check_mode
