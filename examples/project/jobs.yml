---
# A chain of three jobs, which prepare data, search for a fit and test it. Run it from the top of the clone:
#   ansible-playbook playbooks/batch.yml -e @examples/project/jobs.yml
# After `make up`, you can add -e scheduler=ray. Neither way needs a network.
curve:
  project: examples/project
  scheduler: "{{ scheduler | default('local') }}"
  runs: ~/runs/curve-{{ scheduler | default('local') }}

batch_jobs:
  - name: prepare
    directory: "{{ curve.runs }}/prepare"
    project: "{{ curve.project }}"
    command: [python, prepare.py]
    scheduler: "{{ curve.scheduler }}"
    state: finished

  - name: train
    directory: "{{ curve.runs }}/train"
    project: "{{ curve.project }}"
    packages: [tqdm]
    needs: [prepare]
    command: [python, train.py, --data, needs/prepare/run/data.npz, --rate, "{rate}", --degree, "{degree}"]
    sweep:
      rate: {log_uniform: [0.01, 1]}
      degree: [1, 5]
    samples: 3
    results: {file: metrics.json, minimize: loss}
    fetch: {only: ["*.json"]}
    scheduler: "{{ curve.scheduler }}"
    state: finished

  - name: summary
    directory: "{{ curve.runs }}/summary"
    project: "{{ curve.project }}"
    needs: [prepare, train]
    command: [python, summary.py]
    results: {file: summary.json, minimize: test_loss}
    fetch: true
    scheduler: "{{ curve.scheduler }}"
    state: finished
