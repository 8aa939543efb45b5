---
- name: Archive
  hosts: all
  gather_facts: false
  strategy: linear
  tags: [always]
  vars:
    ansible_ssh_pipelining: true
  tasks:
    - name: Choose the hosts to ask as root
      meshfleet.compute._fleet:
        step: plan_survey
        roles: "{{ __roles_with_root | default([]) }}"
      run_once: true
      register: __meshfleet_survey

    - name: Read versions, stored plans and logs
      meshfleet.compute._survey:
        stage: system
      vars:
        ansible_become: "{{ inventory_hostname in __meshfleet_survey.hosts }}"
      no_log: true
      register: __meshfleet_first_try

    - name: Do so without root, where sudo has failed
      meshfleet.compute._survey:
        stage: system
      vars:
        ansible_become: false
      when: not __meshfleet_first_try.is_unreachable | default(true)
      no_log: true
      register: __meshfleet_second_try

    - name: Save the archive
      meshfleet.compute._fleet:
        step: save_diagnosis
        registered: [__meshfleet_first_try, __meshfleet_second_try]
        anonymize: "{{ meshfleet_anonymize | default(true) }}"
      run_once: true
