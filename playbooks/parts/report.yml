---
- name: Report
  hosts: all
  gather_facts: false
  strategy: linear
  tags: [always]
  tasks:
    - name: Print and save the report
      meshfleet.compute._fleet:
        step: show_reports
        save_as: "{{ __save_as }}"
        page_as: "{{ __page_as | default('') }}"
        fail_on_problems: "{{ __fail_on_problems | default(false) }}"
      run_once: true
