---
__llm_leads: "{{ inventory_hostname == __llm_fleet.leader }}"
__llm_patience: "{{ omit if __llm.interrupt_work else __llm.idle_timeout }}"
__llm_planned: "{{ hostvars[__llm_fleet.leader].__llm_plan }}"
__llm_runs: "{{ __llm.state == 'present' and inventory_hostname in __llm_planned.nodes }}"
__llm_node: "{{ __llm_planned.nodes[inventory_hostname] }}"
# A change to any host is a change to all: the leader stops first, and all go back together.
__llm_previews: "{{ ansible_play_hosts | map('extract', hostvars, '__llm_preview') | reject('skipped') }}"
__llm_restarts: "{{ __llm_previews | map(attribute='restarts') is any }}"
__llm_switches: "{{ __llm_restarts or __llm_previews | map(attribute='unconfirmed') is any }}"
__llm_stops_leader: "{{ __llm_leads and (__llm.state == 'absent' or __llm_restarts) }}"

# Going back takes the leader and every worker that it had.
__llm_needed_back: "{{ [__llm_fleet.leader] + hostvars[__llm_fleet.leader].__llm_saved.workers | default([]) }}"
__llm_can_go_back: >-
  {{ __llm_needed_back is subset(ansible_play_hosts)
     and __llm_needed_back | map('extract', hostvars, '__llm_saved')
         | map(attribute='can_go_back', default=false) is all }}
__llm_starts: "{{ __llm_fleet.members | map('extract', hostvars, '__llm_started') | list }}"
__llm_all_started: "{{ __llm_starts | select('failed') | length + __llm_starts | select('unreachable') | length == 0 }}"
__llm_outcomes: "{{ __llm_starts + [hostvars[__llm_fleet.leader].__llm_answered | default({})] }}"
__llm_faults: "{{ __llm_outcomes | select('failed') + __llm_outcomes | select('unreachable') }}"
__llm_causes: "{{ __llm_faults | map(attribute='msg') | unique | join(' ') }}"
