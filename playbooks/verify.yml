---
# Prove the fleet with real work. It fails after every subject has reported.

- name: Check the inventory's groups
  ansible.builtin.import_playbook: parts/groups.yml

- name: RoCE fabric
  hosts: "{{ ['roce_ring'] | select('in', groups) | list or '!all' }}"
  gather_facts: false
  tags: [roce]
  vars:
    ansible_ssh_pipelining: true
  tasks:
    - name: Verify
      ansible.builtin.import_role:
        name: meshfleet.compute.roce_mesh
        tasks_from: verify

- name: Ray
  hosts: "{{ ['ray_head', 'ray_workers'] | select('in', groups) | list or '!all' }}"
  gather_facts: false
  tags: [ray]
  vars:
    ansible_ssh_pipelining: true
  tasks:
    - name: Verify
      ansible.builtin.import_role:
        name: meshfleet.compute.ray
        tasks_from: verify

- name: Model
  hosts: "{{ ['llm'] | select('in', groups) | list or '!all' }}"
  gather_facts: false
  tags: [llm]
  vars:
    ansible_ssh_pipelining: true
  tasks:
    - name: Verify
      ansible.builtin.import_role:
        name: meshfleet.compute.llm
        tasks_from: verify

- name: Verdict
  hosts: "{{ ['tailnet', 'roce_ring', 'ray_head', 'ray_workers', 'llm'] | select('in', groups) | list or '!all' }}"
  gather_facts: false
  tags: [always]
  tasks:
    - name: Print and save the report
      meshfleet.compute.show_reports:
        reports: [roce_mesh_report, ray_report, llm_report]
        save_as: verify.json
        fail_on_problems: true
      run_once: true
