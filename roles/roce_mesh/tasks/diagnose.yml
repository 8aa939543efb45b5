---
- name: Validate
  ansible.builtin.import_tasks: validate.yml

# The report names a host that fails here.
- name: Send probes along the cables
  meshfleet.compute._roce:
    stage: probe_unlocked
  become: true
  ignore_unreachable: true
  ignore_errors: true
  register: __roce_mesh_probed

- name: Watch the links, and compare each host with its stored plan
  meshfleet.compute._roce:
    stage: diagnose
  become: true
  ignore_unreachable: true
  ignore_errors: true
  register: __roce_mesh_diagnosed
