---
- name: Stage, submit and cancel
  meshfleet.compute._batch:
    stage: apply

- name: Choose what to wait for and to fetch
  meshfleet.compute._batch:
    step: plan_collection
  run_once: true

- name: Wait, and fetch results
  meshfleet.compute._batch:
    stage: collect

- name: Print and save the report
  meshfleet.compute._batch:
    step: finish
  run_once: true
  register: batch_report

- name: Check that the jobs waited for are done
  meshfleet.compute._batch:
    stage: fail
