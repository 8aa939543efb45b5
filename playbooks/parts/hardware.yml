---
- name: Count the hardware
  meshfleet.compute.compute_facts:
  register: __meshfleet_counted
  ignore_unreachable: true

- name: Report on the hardware
  meshfleet.compute.subject_report:
    subject: compute
    found: __meshfleet_counted
  run_once: true
  register: compute_report
