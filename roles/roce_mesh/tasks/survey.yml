---
- name: Send probes along the cables
  meshfleet.compute.roce_probe:
    ports: "{{ __roce_mesh.ports }}"
    enable: "{{ __roce_mesh.state == 'present' and not __roce_mesh_diagnose }}"
  # A diagnosis does not wait for the host's lock.
  check_mode: "{{ ansible_check_mode or __roce_mesh_diagnose }}"
  become: true
  ignore_unreachable: "{{ __roce_mesh_diagnose }}"
  ignore_errors: "{{ __roce_mesh_diagnose }}"
  register: __roce_mesh_probe

- name: Look at the ports, and at who is at their far ends
  meshfleet.compute.roce_survey:
    ports: "{{ __roce_mesh.ports }}"
    link_seconds: "{{ __roce_mesh.link_timeout if __roce_mesh_raised | length > 0 else 0 }}"
    listen_seconds: "{{ 5 if __roce_mesh_diagnose else 0.5 }}"
    nccl_library: "{{ __roce_mesh.nccl_library if __roce_mesh.state == 'present' else none }}"
    diagnose: "{{ __roce_mesh_diagnose }}"
  vars:
    __roce_mesh_raised: >-
      {{ ansible_play_hosts | map('extract', hostvars, '__roce_mesh_probe')
         | map(attribute='raised', default=[]) | flatten }}
  become: true
  ignore_unreachable: "{{ __roce_mesh_diagnose }}"
  ignore_errors: "{{ __roce_mesh_diagnose }}"
  register: __roce_mesh_seen
