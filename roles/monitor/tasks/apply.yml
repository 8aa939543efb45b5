---
- name: Compare each host's last reply with what it should have
  meshfleet.compute._monitor:
    step: plan_survey
  run_once: true
  register: __monitor_plan

- name: End here if nothing differs
  ansible.builtin.meta: end_role
  when: __monitor_plan.is_converged

- name: Look at the command, addresses, ports and the present service
  meshfleet.compute._monitor:
    stage: observe
  become: "{{ inventory_hostname not in __monitor.embedded_hosts }}"

- name: Decide what to change, and write Prometheus's configuration
  meshfleet.compute._monitor:
    step: plan_changes
  run_once: true

- name: Install or remove the command, alerts and metrics
  meshfleet.compute._monitor:
    stage: converge
  become: "{{ inventory_hostname not in __monitor.embedded_hosts }}"
