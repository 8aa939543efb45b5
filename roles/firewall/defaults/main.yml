---
firewall_state: present
firewall_ports: []
firewall_allow: []
