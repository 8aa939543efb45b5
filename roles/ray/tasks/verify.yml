---
- name: Validate
  ansible.builtin.import_tasks: validate.yml

- name: Run tasks, move objects and compute on GPUs
  meshfleet.compute.ray_proof:
    home: "{{ __ray.home }}"
    timeout: "{{ __ray.verify_timeout }}"
  delegate_to: "{{ __ray_fleet.head }}"
  register: __ray_proof
  ignore_unreachable: true
  # Not run_once, which ends the play if the head is asleep, whatever ignore_unreachable says.
  when: inventory_hostname == ansible_play_batch | first

- name: Report on the work
  meshfleet.compute.subject_report:
    subject: ray_proof
    found: __ray_proof
    settings: "{{ __ray }}"
  run_once: true
  register: ray_report
