---
# Converge the fleet. A play whose groups the inventory lacks is skipped; '!all' spares the warning.

- name: Check the inventory's groups
  hosts: "{{ 'all' if groups.all else 'localhost' }}"
  gather_facts: false
  any_errors_fatal: true
  tags: [always]
  tasks:
    - name: Check the groups' names
      meshfleet.compute.check_groups:
        known: [tailnet, roce_ring, ray_head, ray_workers, batch, llm]
      run_once: true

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

- name: Tailscale
  hosts: "{{ ['tailnet'] | select('in', groups) | list or '!all' }}"
  gather_facts: false
  tags: [tailscale]
  vars:
    ansible_ssh_pipelining: true
  roles:
    - role: meshfleet.compute.tailscale
      when: tailscale_state | default('present') != 'absent'

- name: RoCE fabric, before Ray takes over its environment
  hosts: "{{ ['roce_ring'] | select('in', groups) | list or '!all' }}"
  gather_facts: false
  tags: [roce]
  vars:
    ansible_ssh_pipelining: true
  roles:
    - role: meshfleet.compute.roce_mesh

- name: Ray
  hosts: "{{ ['ray_head', 'ray_workers'] | select('in', groups) | list or '!all' }}"
  gather_facts: false
  tags: [ray]
  vars:
    ansible_ssh_pipelining: true
  roles:
    - role: meshfleet.compute.ray

- name: Model, in the memory that Ray leaves
  hosts: "{{ ['llm'] | select('in', groups) | list or '!all' }}"
  gather_facts: false
  tags: [llm]
  vars:
    ansible_ssh_pipelining: true
  roles:
    - role: meshfleet.compute.llm

- name: Leave the tailnet, after all that ran over it
  hosts: "{{ ['tailnet'] | select('in', groups) | list or '!all' }}"
  gather_facts: false
  tags: [tailscale]
  vars:
    ansible_ssh_pipelining: true
  tasks:
    - name: Remove Tailscale where it is marked absent
      ansible.builtin.include_role:
        name: meshfleet.compute.tailscale
      when: tailscale_state | default('present') == 'absent'
