---
- name: Change the hosts, one stage at a time
  any_errors_fatal: true
  become: true
  module_defaults:
    meshfleet.compute.roce_node:
      wanted: "{{ __roce_mesh_plan.hosts[inventory_hostname] | default(omit, true) }}"
      busy: "{{ __roce_mesh_plan.busy[inventory_hostname] | default([]) }}"
  vars:
    __roce_mesh_pending: "{{ __roce_mesh_preview.pending | default([]) }}"
    __roce_mesh_member: "{{ __roce_mesh_plan.hosts[inventory_hostname] | default(none) is not none }}"
  block:
    - name: Remove the mesh
      meshfleet.compute.roce_node:
        stage: remove
      when: "'remove' in __roce_mesh_pending"

    - name: Install the keeper and the marker
      meshfleet.compute.roce_node:
        stage: install
      when: "'install' in __roce_mesh_pending"

    - name: Address the ports
      meshfleet.compute.roce_node:
        stage: address
      when: "'address' in __roce_mesh_pending"

    # Being reached again is what tells a host to keep its new addresses.
    - name: Tune the ports
      meshfleet.compute.roce_node:
        stage: tune
      when: __roce_mesh_pending | intersect(['address', 'tune']) | length > 0

    - name: Wait for the links, and repair GIDs
      meshfleet.compute.roce_node:
        stage: settle
      register: __roce_mesh_settled
      when: __roce_mesh_member

    - name: Plan again, on the tuned ports
      meshfleet.compute.roce_plan:
        settings: __roce_mesh
        surveyed: __roce_mesh_seen
        tuned: __roce_mesh_settled
      become: false
      run_once: true
      register: __roce_mesh_plan

    - name: Apply routes, rules and markers, and write the environment
      meshfleet.compute.roce_node:
        stage: relay
      when: __roce_mesh_member
