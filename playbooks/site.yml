---
# Converge the fleet. A play whose groups the inventory lacks is skipped; '!all' spares the warning.

- name: Check the inventory's groups
  ansible.builtin.import_playbook: parts/groups.yml

- name: Check the Tailscale inventory
  hosts: "{{ ['tailnet'] | select('in', groups) | list or '!all' }}"
  gather_facts: false
  any_errors_fatal: true
  tags: [tailscale]
  tasks:
    - name: Validate
      ansible.builtin.import_role:
        name: meshfleet.compute.tailscale
        tasks_from: validate

- name: Check the RoCE inventory
  hosts: "{{ ['roce_ring'] | select('in', groups) | list or '!all' }}"
  gather_facts: false
  any_errors_fatal: true
  tags: [roce]
  tasks:
    - name: Validate
      ansible.builtin.import_role:
        name: meshfleet.compute.roce_mesh
        tasks_from: validate

- name: Check the Ray inventory
  hosts: "{{ ['ray_head', 'ray_workers'] | select('in', groups) | list or '!all' }}"
  gather_facts: false
  any_errors_fatal: true
  tags: [ray]
  tasks:
    - name: Validate
      ansible.builtin.import_role:
        name: meshfleet.compute.ray
        tasks_from: validate

- name: Check the model's inventory
  hosts: "{{ ['llm'] | select('in', groups) | list or '!all' }}"
  gather_facts: false
  any_errors_fatal: true
  tags: [llm]
  tasks:
    - name: Validate
      ansible.builtin.import_role:
        name: meshfleet.compute.llm
        tasks_from: validate

- name: Find the hosts that are awake
  ansible.builtin.import_playbook: parts/awake.yml

- name: Tailscale
  hosts: "{{ ['tailnet', 'roce_ring', 'ray_head', 'ray_workers', 'llm'] | select('in', groups) | list or '!all' }}"
  gather_facts: false
  tags: [tailscale]
  vars:
    ansible_ssh_pipelining: true
  tasks:
    - name: Join
      ansible.builtin.import_role:
        name: meshfleet.compute.tailscale
        tasks_from: present
      when: "'tailnet' in group_names"

- name: RoCE fabric, before Ray takes over its environment
  hosts: "{{ ['roce_ring'] | select('in', groups) | list or '!all' }}"
  gather_facts: false
  tags: [roce]
  vars:
    ansible_ssh_pipelining: true
  tasks:
    - name: Converge
      ansible.builtin.import_role:
        name: meshfleet.compute.roce_mesh
        rolespec_validate: false

- name: Ray
  hosts: "{{ ['ray_head', 'ray_workers'] | select('in', groups) | list or '!all' }}"
  gather_facts: false
  tags: [ray]
  vars:
    ansible_ssh_pipelining: true
  tasks:
    - name: Converge
      ansible.builtin.import_role:
        name: meshfleet.compute.ray
        tasks_from: apply

- name: Model, in the memory that Ray leaves
  hosts: "{{ ['llm'] | select('in', groups) | list or '!all' }}"
  gather_facts: false
  tags: [llm]
  vars:
    ansible_ssh_pipelining: true
  tasks:
    - name: Converge
      ansible.builtin.import_role:
        name: meshfleet.compute.llm
        rolespec_validate: false

- name: Finish
  hosts: "{{ ['tailnet', 'roce_ring', 'ray_head', 'ray_workers', 'llm'] | select('in', groups) | list or '!all' }}"
  gather_facts: false
  vars:
    ansible_ssh_pipelining: true
  tasks:
    - name: Remove Tailscale where it is marked absent, after all that ran over it
      ansible.builtin.include_role:
        name: meshfleet.compute.tailscale
        tasks_from: absent
        apply:
          tags: [tailscale]
      when: __tailscale.state | default('present') == 'absent'
      tags: [tailscale]

    - name: Name the hosts that were not converged
      meshfleet.compute.run_summary:
      run_once: true
      tags: [always]
