---
- name: Deploy
  vars:
    __llm_planned: "{{ hostvars[__llm_fleet.leader].__llm_plan }}"
    __llm_runs: "{{ __llm.state == 'present' and inventory_hostname in __llm_planned.nodes }}"
  block:
    - name: Stop the leader before its workers change
      meshfleet.compute.llm_node:
        state: stopped
        patience: "{{ __llm_patience }}"
      when: __llm_leads and (__llm.state == 'absent' or __llm_planned.restarts)

    - name: Stop a host whose ports change before its firewall does
      meshfleet.compute.llm_node:
        state: stopped
      when: __llm_runs and not __llm_leads and __llm_seen.llm.node not in [{}, __llm_planned.nodes[inventory_hostname]]

    - name: Remove the service where no layer is planned
      meshfleet.compute.llm_node:
        state: "{{ 'retired' if __llm.state == 'present' else 'absent' }}"
      when: not __llm_runs

    - name: Admit only the leader to a worker, and only the tailnet to the endpoint
      ansible.builtin.import_role:
        name: meshfleet.compute.firewall
        # Its check is tagged always, and would run without our plan.
        rolespec_validate: false
      vars:
        firewall_subject: llm
        firewall_state: "{{ 'present' if __llm_runs else 'absent' }}"
        firewall_ports: "{{ __llm_planned.firewall[inventory_hostname].ports if __llm_runs else [] }}"
        firewall_allow: "{{ __llm_planned.firewall[inventory_hostname].allow if __llm_runs else [] }}"

    - name: Run the workers
      meshfleet.compute.llm_node:
        node: "{{ __llm_planned.nodes[inventory_hostname] }}"
      when: __llm_runs and not __llm_leads

    - name: Run the leader, and wait until it answers
      meshfleet.compute.llm_node:
        node: "{{ __llm_planned.nodes[inventory_hostname] }}"
        kept: "{{ __llm_planned.kept }}"
        api_key: "{{ llm_api_key | default(omit) }}"
        patience: "{{ __llm_patience }}"
        timeout: "{{ __llm.start_timeout }}"
      when: __llm_runs and __llm_leads
