---
- name: Validate
  ansible.builtin.import_tasks: validate.yml

- name: Stage, submit and cancel
  meshfleet.compute.batch_apply:
    settings: "{{ __batch }}"
  register: __batch_applied

- name: Wait, and fetch results
  meshfleet.compute.batch_collect:
    settings: "{{ __batch }}"
    python: "{{ __batch_applied.python }}"
    jobs: "{{ __batch_applied.jobs }}"
    unfit: "{{ __batch_applied.unfit }}"
  register: __batch_found

- name: Report
  ansible.builtin.import_tasks: report.yml

- name: Print and save the report
  meshfleet.compute.show_reports:
    reports: [batch_report]
    save_as: batch.json
  run_once: true

- name: Check that the jobs waited for are done
  meshfleet.compute.batch_verdict:
    jobs: "{{ __batch_found.jobs }}"
