---
# meta/argument_specs.yml has every variable, and the fixed defaults.
tailscale_auth_key: "{{ lookup('ansible.builtin.env', 'TS_AUTHKEY') }}"
