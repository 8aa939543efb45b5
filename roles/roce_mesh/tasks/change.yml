---
- name: Compare each host with its plan
  meshfleet.compute._roce:
    stage: preview

- name: Check that every host can follow its plan
  meshfleet.compute._roce:
    step: review
  run_once: true
  register: __roce_mesh_plan

- name: Show what would change
  meshfleet.compute._roce:
    stage: dry_run

- name: Change the hosts, one stage at a time
  any_errors_fatal: true
  when: __roce_mesh_plan.changes_hosts
  block:
    - name: Remove the mesh
      meshfleet.compute._roce:
        stage: remove

    - name: Install the keeper and the marker
      meshfleet.compute._roce:
        stage: install

    - name: Address the ports
      meshfleet.compute._roce:
        stage: address

    - name: Tune the ports
      meshfleet.compute._roce:
        stage: tune

    - name: Wait for the links, and repair GIDs
      meshfleet.compute._roce:
        stage: settle

    - name: Send frames of several sizes
      meshfleet.compute._roce:
        stage: probe_unlocked

    - name: See which sizes arrive
      meshfleet.compute._roce:
        stage: listen

    - name: Plan again, on the tuned ports
      meshfleet.compute._roce:
        step: plan_relays
      run_once: true

    - name: Apply routes, rules and markers, and write the environment
      meshfleet.compute._roce:
        stage: relay
