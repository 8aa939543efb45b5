---
argument_specs:
  main:
    short_description: Stage sweeps and sized MPI jobs, run them, and resume them
    description:
      - It needs no root. Outside the jobs' folders it installs their packages, in O(batch_environments), and the
        command C(meshfleet), in C(~/.local).
      - It registers C(batch_report).
    author: The meshfleet developers
    examples: |
      - name: Stage a sweep
        hosts: batch
        gather_facts: false
        roles:
          - role: meshfleet.compute.batch
            batch_jobs:
              - {name: hello, directory: ~/runs/hello, command: [echo, "{n}"], sweep: {n: [1, 2]}}
    options:
      batch_state:
        description: With C(absent), cancel every job. Run folders stay.
        type: str
        choices: [present, absent]
        default: present
      batch_jobs:
        description: >-
          A list of jobs. Each has a C(name) and a C(directory), and one of C(command), C(jobs), C(ringdown) and
          C(toast). The collection's docs/reference/batch.md and docs/reference/batch-sized.md have every key.
        # Raw, so that no error quotes a job's env. With no_log, Ansible would blot a job's every word out.
        type: raw
      batch_job_state:
        description: Replaces every job's C(state), for use with C(-e).
        type: str
        choices: [staged, submitted, finished, cancelled]
      batch_only:
        description: The names of the jobs to take, as in C(-e batch_only=train,summary). By default, all.
        type: list
        elements: str
        default: []
      batch_on_change:
        description: Replaces every job's C(on_change), for use with C(-e).
        type: str
        choices: [refuse, keep, redo]
      batch_retry_failed:
        description: Also submit the points that failed, in every job.
        type: bool
        default: false
      batch_wait_timeout:
        description: Seconds to wait for jobs that are to be C(finished), or 0 for no limit. The jobs go on.
        type: int
        default: 0
      batch_python_setup:
        description: Lines for a login shell that provide Python 3.9 or later, such as C(module load python).
        type: list
        elements: str
        default: []
      batch_environments:
        description: >-
          The host's folder for uv and for the environments of jobs with packages. Slurm's nodes must see it.
          Ray's nodes have a folder of their own.
        type: str
        default: ~/.cache/meshfleet
      batch_index_url:
        description: >-
          A package index to use in place of the default one. The default is C(ray_index_url).
          Like the next three, it is not for jobs on Ray, where each node uses its own C(ray_) variables.
        type: str
        no_log: true
      batch_wheelhouse:
        description: A folder on the host, or a URL, with wheels for uv and the jobs. The default is C(ray_wheelhouse).
        type: str
        no_log: true
      batch_wheelhouse_only:
        description: >-
          With C(false), the index is asked when O(batch_wheelhouse) lacks a package.
          The default is C(ray_wheelhouse_only), or true.
        type: bool
      batch_install_environment:
        description: Environment variables for uv, such as a proxy. The default is C(ray_install_environment).
        type: dict
        no_log: true
      batch_group:
        description: The group of the hosts that a sized job's systems may name.
        type: str
        default: batch
      batch_ray_home:
        description: Where to look for an embedded Ray node. The default is C(meshfleet_home).
        type: str
  validate:
    short_description: Check the variables other than the jobs, and touch no host
  apply:
    short_description: After validate, stage, submit, await and fetch the jobs, and register batch_report
  status:
    short_description: Register the progress of each job, defined or on the host's record, as batch_report
  remove:
    short_description: Remove the command meshfleet. Jobs go on, and run folders stay
