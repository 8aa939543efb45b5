---
# Shared by every scenario. Run them inside the lab: python -m tests.lab run molecule test -s NAME
prerun: false
ansible:
  executor:
    backend: ansible-playbook
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_SCENARIO_DIRECTORY}/inventory
  playbooks:
    create: ../shared/create.yml
    converge: ../../../playbooks/site.yml
    destroy: ../shared/destroy.yml
verifier:
  name: testinfra
  options:
    # A scenario's tests are one story, and each starts where the last one ended.
    exitfirst: true
    v: true
scenario:
  test_sequence: [create, converge, idempotence, verify, destroy]
