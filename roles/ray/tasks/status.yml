---
- name: Validate
  ansible.builtin.import_tasks: validate.yml

- name: Ask the head for its nodes, and each worker whom it admits
  meshfleet.compute._ray:
    stage: status
  ignore_unreachable: true

# Not run_once, which ends the play if the head is asleep, whatever ignore_unreachable says.
- name: Ask a head that is outside the limit
  meshfleet.compute._ray:
    stage: head_status
  delegate_to: "{{ __ray.head }}"
  ignore_unreachable: true

- name: Report on Ray
  meshfleet.compute._ray:
    step: report_status
  run_once: true
  register: ray_report
