---
ray_head:
  hosts:
    head:
ray_workers:
  hosts:
    laptop:
      ray_pip_packages: [tabulate]
      ray_pip_index_url: http://pat:index-password@mirror.lab/pip/extra
      ray_environment:
        LAB_SECRET: environment-secret 100% $HOME "quoted"
    server:
      ray_wheelhouse: http://mirror.lab/pip/wheels
      ray_num_cpus: 1
      ray_object_store_memory: 100MiB
tailnet:
  children:
    ray_head:
    ray_workers:
