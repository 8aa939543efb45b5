---
# meta/argument_specs.yml has every variable, and the fixed defaults.
storage_group: storage
storage_users: "{{ ray_users | default([]) }}"
storage_state: "{{ 'present' if storage_group in group_names else ray_state | default('present') }}"
