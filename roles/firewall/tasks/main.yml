---
- name: Converge the firewall chain
  meshfleet.compute.firewall_chain:
    state: "{{ firewall_state }}"
    name: "{{ firewall_subject }}"
    ports: "{{ firewall_ports }}"
    allow: "{{ firewall_allow }}"
  become: true
