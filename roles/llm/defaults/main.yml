---
# meta/argument_specs.yml has every variable, and the fixed defaults.
llm_group: llm
