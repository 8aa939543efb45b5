---
# A sweep of 12 points, each with its own copy of a config file. Run it from the top of the clone:
#   ansible-playbook playbooks/batch.yml -e @examples/sweep.yml
# To run it on a cluster, add -i INVENTORY, and -e scheduler=ray or -e scheduler=slurm.
batch_jobs:
  - name: fit
    directory: ~/runs/fit-{{ scheduler | default('local') }}
    files: [examples/fit.py]
    config:
      path: examples/fit.json
      set: {data.noise: "{noise}"}
    command: [python3, fit.py, --config, fit.json, --rate, "{rate}", --seed, "{seed}"]
    sweep:
      rate: {start: 0.1, stop: 0.4, step: 0.1}
      noise: [0.01, 0.5]
      trial: {stop: 2}
    setup: "{{ setup | default([]) }}"
    scheduler: "{{ scheduler | default('local') }}"
    parallel: "{{ parallel | default(none) }}"
    state: finished
    fetch: true
