---
# meta/argument_specs.yml has every variable, and the fixed defaults.
batch_group: batch
batch_ray_home: "{{ ray_home | default(meshfleet_home) | default('~/.local/share/meshfleet') }}"
