---
# Remove what meshfleet installed. Users' data stays, and so does a Tailscale that is in use.

- name: Check the inventory's groups
  ansible.builtin.import_playbook: parts/groups.yml

- name: Find the hosts that are awake
  ansible.builtin.import_playbook: parts/awake.yml

- name: Remove the model
  hosts: "{{ ['llm'] | select('in', groups) | list or '!all' }}"
  gather_facts: false
  tags: [llm]
  vars:
    ansible_ssh_pipelining: true
  roles:
    - role: meshfleet.compute.llm
      llm_state: absent

- name: Remove Ray
  hosts: "{{ ['ray_head', 'ray_workers'] | select('in', groups) | list or '!all' }}"
  gather_facts: false
  tags: [ray]
  vars:
    ansible_ssh_pipelining: true
  roles:
    - role: meshfleet.compute.ray
      ray_state: absent

- name: Remove the RoCE mesh
  hosts: "{{ ['roce_ring'] | select('in', groups) | list or '!all' }}"
  gather_facts: false
  tags: [roce]
  vars:
    ansible_ssh_pipelining: true
  roles:
    - role: meshfleet.compute.roce_mesh
      roce_mesh_state: absent

- name: Remove Tailscale
  hosts: "{{ ['tailnet'] | select('in', groups) | list or '!all' }}"
  gather_facts: false
  tags: [tailscale]
  vars:
    ansible_ssh_pipelining: true
  roles:
    - role: meshfleet.compute.tailscale
      tailscale_state: absent
