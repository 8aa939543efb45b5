---
- name: Admit only the fleet to Ray's ports
  ansible.builtin.import_role:
    name: meshfleet.compute.firewall
    # Its check is tagged always, and would run without our plan.
    rolespec_validate: false
  vars:
    __ray_firewall: "{{ __ray_plan.hosts[inventory_hostname].firewall }}"
    firewall_subject: ray
    firewall_ports: "{{ __ray_firewall[__ray_ports] }}"
    firewall_allow: >-
      {{ [{'sources': __ray_plan.sources, 'interface': __ray_firewall.interface}] + __ray_firewall.others }}
  when: __ray.state == 'present' and not __ray.embedded
