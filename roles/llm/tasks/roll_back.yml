---
- name: Stop the leader before its workers go back
  meshfleet.compute.llm_node:
    state: stopped
    patience: "{{ __llm_patience }}"
  when: __llm_leads

- name: Start the hosts as they were
  meshfleet.compute.llm_node:
    state: rolled_back

- name: Wait until the earlier model answers
  meshfleet.compute.llm_info:
    wait_for: ready
    # The change may have failed by a limit that is too short for any load.
    timeout: "{{ [__llm.start_timeout, 1800] | max }}"
  when: __llm_leads
  ignore_errors: true
  register: __llm_restored

- name: Fail, since the change did not come up
  ansible.builtin.fail:
    msg: >-
      The change to the model is rolled back, and {{ __llm_fleet.leader }}
      {{ 'still does not answer' if hostvars[__llm_fleet.leader].__llm_restored is failed else 'serves as before' }}.
      {{ __llm_faults | map(attribute='msg') | unique | join(' ') }}
  run_once: true
