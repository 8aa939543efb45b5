---
# meta/argument_specs.yml has every variable, and the fixed defaults.
ray_head_group: ray_head
ray_worker_group: ray_workers
ray_home: "{{ meshfleet_home | default('~/.local/share/meshfleet') }}"
ray_use_tailnet: "{{ 'tailnet' in group_names }}"
ray_embedded: >-
  {{ ansible_connection in ['local', 'ansible.builtin.local']
     and groups[ray_worker_group] | default([]) is subset([inventory_hostname])
     and groups[ray_head_group] | default([]) == [inventory_hostname]
     and not ray_use_tailnet | bool
     and ray_node_address is not defined }}
