---
- name: Wait until no work needs a mount that has to go
  meshfleet.compute._storage:
    stage: await_idle

- name: Plan the unmounting
  meshfleet.compute._storage:
    step: plan_unmounting
  run_once: true

- name: Unmount
  meshfleet.compute._storage:
    stage: unmount

- name: Plan the changes
  meshfleet.compute._storage:
    step: plan_changes
  run_once: true

- name: Remove the share, and keep its files
  meshfleet.compute._storage:
    stage: remove

- name: Serve the folder
  meshfleet.compute._storage:
    stage: serve

- name: Set up the mount
  meshfleet.compute._storage:
    stage: mount

- name: Plan the proof
  meshfleet.compute._storage:
    step: plan_first_proof
  run_once: true

- name: Prove the share
  ansible.builtin.import_tasks: prove.yml

- name: Judge the proof
  meshfleet.compute._storage:
    step: finish
  run_once: true

- name: Offer the folder to Ray and to jobs
  meshfleet.compute._storage:
    stage: publish

- name: Fail where the folder is not shared
  meshfleet.compute._storage:
    stage: fail
