---
# meta/argument_specs.yml has every variable, and the fixed defaults.
roce_mesh_group: roce_ring
