---
- name: Validate
  ansible.builtin.import_tasks: validate.yml

# Not run_once, which ends the play if the head is asleep, whatever ignore_unreachable says.
- name: Run tasks, move objects and compute on GPUs
  meshfleet.compute._ray:
    stage: prove
  delegate_to: "{{ __ray.head }}"
  ignore_unreachable: true

- name: Report on the work
  meshfleet.compute._ray:
    step: report_proof
  run_once: true
  register: ray_report
