---
__llm_leads: "{{ inventory_hostname == __llm_fleet.leader }}"
__llm_patience: "{{ omit if __llm.interrupt_work else __llm.idle_timeout }}"
