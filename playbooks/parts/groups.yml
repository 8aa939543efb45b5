---
- name: Check the inventory's groups
  hosts: "{{ 'all' if groups.all else 'localhost' }}"
  gather_facts: false
  any_errors_fatal: true
  tags: [always]
  tasks:
    - name: Check the groups' names
      meshfleet.compute.check_groups:
        known: "{{ __meshfleet_groups | default(['tailnet', 'roce_ring', 'ray_head', 'ray_workers', 'batch', 'llm']) }}"
      run_once: true
