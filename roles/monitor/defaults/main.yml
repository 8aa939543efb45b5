---
# meta/argument_specs.yml has every variable, and the fixed defaults.
# Not the filter `default`, with which a template that names an undefined variable would turn them off.
monitor_notify: >-
  {{ (meshfleet_notify or '') if query('ansible.builtin.varnames', '^meshfleet_notify$') else '' }}
monitor_metrics: >-
  {{ (meshfleet_metrics or false) if query('ansible.builtin.varnames', '^meshfleet_metrics$') else false }}
monitor_use_tailnet: "{{ 'tailnet' in group_names and tailscale_state | default('present') != 'absent' }}"
monitor_home: "{{ ray_home | default(meshfleet_home | default('~/.local/share/meshfleet')) }}"
# As the role ray decides it, whose defaults this role does not see.
monitor_embedded: >-
  {{ ray_embedded | default(
       ansible_connection in ['local', 'ansible.builtin.local']
       and groups.ray_workers | default([]) is subset([inventory_hostname])
       and groups.ray_head | default([]) == [inventory_hostname]
       and not ray_use_tailnet | default('tailnet' in group_names) | bool
       and ray_node_address is not defined) }}
