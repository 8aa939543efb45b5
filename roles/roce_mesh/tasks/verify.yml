---
- name: Diagnose
  ansible.builtin.import_tasks: diagnose.yml

- name: Send RDMA traffic over every path
  become: true
  ignore_unreachable: true
  block:
    - name: Plan the far ends
      meshfleet.compute._roce:
        step: plan_servers
      run_once: true

    - name: Start the far ends
      meshfleet.compute._roce:
        stage: serve

    - name: Plan the measurements
      meshfleet.compute._roce:
        step: plan_clients
      run_once: true

    # One at a time, so that no two runs share a cable.
    - name: Measure each path
      meshfleet.compute._roce:
        stage: measure
      throttle: 1

    - name: Stop the far ends, and read the relays' counters
      meshfleet.compute._roce:
        stage: stop_serving

    - name: Decide where to look for torch
      meshfleet.compute._roce:
        step: plan_torch
      run_once: true

    - name: Look for torch
      meshfleet.compute._roce:
        stage: find_torch

    - name: Plan the all-reduce
      meshfleet.compute._roce:
        step: plan_all_reduce
      run_once: true

    - name: Start each rank
      meshfleet.compute._roce:
        stage: start_rank

    - name: Wait for each rank
      meshfleet.compute._roce:
        stage: await_rank

- name: Report on the traffic
  meshfleet.compute._roce:
    step: report_proof
  run_once: true
  register: roce_mesh_report
