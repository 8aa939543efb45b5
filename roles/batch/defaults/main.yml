---
# meta/argument_specs.yml has every variable, and the fixed defaults.
batch_group: batch
batch_ray_home: "{{ ray_home | default(meshfleet_home) | default('~/.local/share/meshfleet') }}"
batch_index_url: "{{ ray_index_url | default(none) }}"
batch_wheelhouse: "{{ ray_wheelhouse | default(none) }}"
batch_wheelhouse_only: "{{ ray_wheelhouse_only | default(true) }}"
batch_install_environment: "{{ ray_install_environment | default({}) }}"
