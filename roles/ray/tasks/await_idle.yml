---
# If the head cannot be asked, no node may stop.
- name: Wait for running work to end
  meshfleet.compute._ray:
    stage: await_idle
  delegate_to: "{{ __ray.head }}"
  run_once: true
  any_errors_fatal: true
