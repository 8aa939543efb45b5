---
- name: Bring what wanted.json names, and start no engine
  hosts: llm
  gather_facts: false
  become: true
  any_errors_fatal: true
  tasks:
    - name: Check the variables
      ansible.builtin.import_role:
        name: meshfleet.compute.llm
        tasks_from: validate

    - name: Look at the hosts
      meshfleet.compute._llm:
        stage: observe

    - name: Say what to read and pull
      supply_drill:
        step: ask
      run_once: true

    - name: Read the models
      meshfleet.compute._llm:
        stage: read_models

    - name: Pull the images
      meshfleet.compute._llm:
        stage: pull_images

    - name: Give all to every host
      supply_drill:
        step: assign
      run_once: true

    - name: Bring it
      ansible.builtin.import_role:
        name: meshfleet.compute.llm
        tasks_from: supply
