---
- name: Validate
  ansible.builtin.import_tasks: validate.yml

- name: Look at the ports
  meshfleet.compute.cx7_facts:
    ports: "{{ __roce_mesh.ports }}"
  when: __roce_mesh.state == 'present'

- name: Print the fabric, and write its plan
  meshfleet.compute.roce_write_plan:
    settings: __roce_mesh
  run_once: true
