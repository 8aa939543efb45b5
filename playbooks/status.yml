---
# Show the fleet's state. It changes nothing, and succeeds whatever it finds.

- name: Check the inventory's groups
  ansible.builtin.import_playbook: parts/groups.yml

- name: Hardware
  hosts: "{{ ['tailnet', 'roce_ring', 'ray_head', 'ray_workers', 'llm'] | select('in', groups) | list or '!all' }}"
  gather_facts: false
  tags: [hardware]
  vars:
    ansible_ssh_pipelining: true
  tasks:
    - name: Count the hardware
      ansible.builtin.import_tasks: parts/hardware.yml

- name: Tailscale
  hosts: "{{ ['tailnet'] | select('in', groups) | list or '!all' }}"
  gather_facts: false
  tags: [tailscale]
  vars:
    ansible_ssh_pipelining: true
  tasks:
    - name: Get the status
      ansible.builtin.import_role:
        name: meshfleet.compute.tailscale
        tasks_from: status

- name: RoCE fabric
  hosts: "{{ ['roce_ring'] | select('in', groups) | list or '!all' }}"
  gather_facts: false
  tags: [roce]
  vars:
    ansible_ssh_pipelining: true
  tasks:
    - name: Get the status
      ansible.builtin.import_role:
        name: meshfleet.compute.roce_mesh
        tasks_from: status

- name: Ray
  hosts: "{{ ['ray_head', 'ray_workers'] | select('in', groups) | list or '!all' }}"
  gather_facts: false
  tags: [ray]
  vars:
    ansible_ssh_pipelining: true
  tasks:
    - name: Get the status
      ansible.builtin.import_role:
        name: meshfleet.compute.ray
        tasks_from: status

- name: Model
  hosts: "{{ ['llm'] | select('in', groups) | list or '!all' }}"
  gather_facts: false
  tags: [llm]
  vars:
    ansible_ssh_pipelining: true
  tasks:
    - name: Get the status
      ansible.builtin.import_role:
        name: meshfleet.compute.llm
        tasks_from: status

- name: Batch jobs
  hosts: "{{ ['batch'] | select('in', groups) | list or '!all' }}"
  gather_facts: false
  tags: [batch]
  vars:
    ansible_ssh_pipelining: true
    ansible_become: false
  tasks:
    - name: Get the status
      ansible.builtin.import_role:
        name: meshfleet.compute.batch
        tasks_from: status

- name: Status
  hosts: "{{ ['tailnet', 'roce_ring', 'ray_head', 'ray_workers', 'llm', 'batch'] | select('in', groups) | list or '!all' }}"
  gather_facts: false
  tags: [always]
  tasks:
    - name: Print and save the report
      meshfleet.compute.show_reports:
        reports: [compute_report, tailscale_report, ray_report, roce_mesh_report, llm_report, batch_report]
        save_as: status.json
        page: status.html
      run_once: true
