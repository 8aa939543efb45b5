---
# `make up` ends with this job. examples/sweep.yml is a fuller one.
batch_jobs:
  - name: example
    directory: meshfleet-output/example
    files: ["{{ inventory_dir }}/../../examples/fit.py"]
    command: [python3, fit.py, --rate, "{rate}", --seed, "{seed}"]
    sweep: {rate: [0.1, 0.2], trial: {start: 0, stop: 2}}
    scheduler: ray
    state: finished
    # If fit.py has changed, run the points again, so that `make up` does not stop to ask.
    on_change: redo
