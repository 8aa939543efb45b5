---
- name: Fail, since there is nothing to go back to
  ansible.builtin.fail:
    msg: "{{ __llm_causes }}"
  run_once: true
  when: not __llm_can_go_back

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
      {{ 'serves as before' if hostvars[__llm_fleet.leader].__llm_restored.llm is defined else 'still does not answer' }}.
      {{ __llm_causes }}
  run_once: true
