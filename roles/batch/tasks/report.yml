---
- name: Report on the jobs
  meshfleet.compute.subject_report:
    subject: batch
    found: __batch_found
  run_once: true
  register: batch_report
