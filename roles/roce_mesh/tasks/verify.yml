---
- name: Get the status, and the runs that prove the fabric
  ansible.builtin.import_tasks: status.yml

- name: Send RDMA traffic over every path
  become: true
  ignore_unreachable: true
  vars:
    __roce_mesh_runs: "{{ roce_mesh_report.schedule.hosts[inventory_hostname] }}"
  when: inventory_hostname in roce_mesh_report.schedule.hosts and not ansible_check_mode
  block:
    - name: Start the far ends
      meshfleet.compute.roce_traffic:
        step: serve
        runs: "{{ __roce_mesh_runs.serve }}"
        seconds: "{{ roce_mesh_report.schedule.lifetime }}"
      register: __roce_mesh_served

    # One at a time, so that no two runs share a cable.
    - name: Measure each path
      meshfleet.compute.roce_traffic:
        step: measure
        runs: "{{ __roce_mesh_runs.measure }}"
        seconds: "{{ __roce_mesh.verify_timeout }}"
      throttle: 1
      register: __roce_mesh_measured
      when: __roce_mesh_runs.measure | length > 0

    - name: Stop the far ends, and read the relays' counters
      meshfleet.compute.roce_traffic:
        step: finish
        counters: "{{ __roce_mesh_served.counters | default({}) }}"
      register: __roce_mesh_finished

- name: Report on the traffic
  meshfleet.compute.roce_report:
    settings: __roce_mesh
    surveyed: __roce_mesh_seen
    traffic: [__roce_mesh_served, __roce_mesh_measured, __roce_mesh_finished]
  run_once: true
  register: roce_mesh_report
  when: not ansible_check_mode
