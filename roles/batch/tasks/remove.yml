---
- name: Validate
  ansible.builtin.import_tasks: validate.yml

- name: Remove the command meshfleet
  meshfleet.compute._batch:
    stage: remove
  # A login that is closed today must not keep the fleet's own hosts from being cleared.
  ignore_unreachable: true
