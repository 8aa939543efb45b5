---
- name: Compare each host with its plan
  meshfleet.compute.llm_node:
    node: "{{ __llm_node }}"
    kept: "{{ __llm_planned.kept if __llm_leads else omit }}"
    api_key: "{{ llm_api_key | default(omit) if __llm_leads else omit }}"
  check_mode: true
  diff: false
  changed_when: false
  when: __llm_runs
  register: __llm_preview

# This wait does not hold the host's lock. The stop waits again only for a request that came in between.
- name: Wait for the leader to finish its requests
  meshfleet.compute.llm_info:
    wait_for: idle
    timeout: "{{ __llm.idle_timeout }}"
  when: __llm_stops_leader and not __llm.interrupt_work and not ansible_check_mode

- name: Save what serves now
  meshfleet.compute.llm_node:
    state: saved
    is_serving: "{{ hostvars[__llm_fleet.leader].__llm_preview.is_serving }}"
  when: __llm_switches and (__llm_runs or __llm_seen.llm.node | length > 0)
  register: __llm_saved

- name: Stop the leader before any host changes
  meshfleet.compute.llm_node:
    state: stopped
    patience: "{{ __llm_patience }}"
  when: __llm_stops_leader

- name: Stop a worker that changes before its firewall does
  meshfleet.compute.llm_node:
    state: stopped
  when: __llm_runs and not __llm_leads and __llm_preview.restarts

- name: Admit only the leader to a worker, and only the tailnet to the endpoint
  ansible.builtin.import_role:
    name: meshfleet.compute.firewall
    # Its check is tagged always, and would run without our plan.
    rolespec_validate: false
  vars:
    firewall_subject: llm
    firewall_ports: "{{ __llm_planned.firewall[inventory_hostname].ports }}"
    firewall_allow: "{{ __llm_planned.firewall[inventory_hostname].allow }}"
  when: __llm_runs

# The leader waits for its workers by itself.
- name: Start the services
  meshfleet.compute.llm_node:
    node: "{{ __llm_node }}"
    kept: "{{ __llm_planned.kept if __llm_leads else omit }}"
    api_key: "{{ llm_api_key | default(omit) if __llm_leads else omit }}"
  when: __llm_runs and (__llm_preview.pending or __llm_stops_leader)
  ignore_errors: true
  register: __llm_started

- name: Wait until the model answers
  meshfleet.compute.llm_info:
    wait_for: ready
    timeout: "{{ __llm.start_timeout }}"
  when: __llm_runs and __llm_leads and not ansible_check_mode and __llm_all_started
  ignore_errors: true
  register: __llm_answered

- name: Go back to what served before
  ansible.builtin.include_tasks: roll_back.yml
  when: __llm_faults | length > 0

- name: Drop the earlier files and builds
  meshfleet.compute.llm_node:
    state: confirmed
    node: "{{ __llm_node }}"
  when: __llm_runs and (__llm_switches or __llm_seen.llm.builds | length > 1)

- name: Remove the service where no layer is planned
  meshfleet.compute.llm_node:
    state: "{{ 'retired' if __llm.state == 'present' else 'absent' }}"
  when: not __llm_runs

- name: Remove its firewall chain
  ansible.builtin.import_role:
    name: meshfleet.compute.firewall
    rolespec_validate: false
  vars:
    firewall_subject: llm
    firewall_state: absent
  when: not __llm_runs
