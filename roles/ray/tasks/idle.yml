---
- name: Wait for running work to end
  meshfleet.compute.ray_idle:
    home: "{{ __ray.home }}"
    nodes: "{{ __ray_stopping | map('extract', __ray_plan.known_as) }}"
    drain: "{{ __ray_drains | default(false) }}"
    silence_is_idle: "{{ __ray_never_came_up | default(false) }}"
    timeout: "{{ __ray.idle_timeout }}"
  delegate_to: "{{ __ray_fleet.head }}"
  run_once: true
  # If the head cannot be asked, no node may stop.
  any_errors_fatal: true
  when: __ray_stopping | length > 0 and not __ray.interrupt_work and not ansible_check_mode
