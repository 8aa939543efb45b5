---
galaxy_info:
  author: The meshfleet developers
  description: Sweeps and sized MPI jobs on this host, Ray or Slurm
  license: Apache-2.0
  min_ansible_version: "2.19"
  platforms:
    - name: GenericLinux
