---
# An MPI job in three sizes, for a Slurm cluster. The largest does not fit. This writes the job scripts:
#   ansible-playbook -i INVENTORY playbooks/batch.yml -e @examples/sized.yml
# Add -e batch_job_state=finished to run the size `medium` too.
batch_jobs:
  - name: ranks
    directory: ~/runs/ranks
    setup: "{{ setup | default([]) }}"
    submit: {sizes: [medium]}
    systems:
      cluster:
        host: "{{ groups.batch | first }}"
        scheduler: slurm
        slurm: {time: "5"}
        max_nodes: 2
        node_mem_gb: 4
        node_max_procs: 2
        omp_min_threads: 2
    jobs:
      hello:
        common:
          files: [examples/ranks.py]
          command: [python3, ranks.py, "@ranks.par", --group-size, "{group_size}"]
          parameters:
            ranks.par: {label: "on {nodes} nodes", verbose: true}
          steps:
            - {output: notes.txt, command: [sh, -c, "date > notes.txt"]}
          requirements: {obs_mem_gb: 3, obs_max_procs: 2}
        small:
          requirements: {obs_count: 1}
        medium:
          requirements: {obs_count: 2}
          parameters:
            ranks.par: {verbose: false}
        large:
          requirements: {obs_count: 100}
