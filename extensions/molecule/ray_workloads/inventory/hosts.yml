---
# The tests serve the proxy and the index that wants a password.
ray_head:
  hosts:
    head:
      ray_index_url: http://pat:index-password@mirror.lab:8080/simple
      ray_pip_index_url: http://pat:index-password@mirror.lab:8080/extra
ray_workers:
  hosts:
    server:
      ray_wheelhouse: /home/pat/wheels
tailnet:
  children:
    ray_head:
    ray_workers:
  vars:
    ray_pip_packages: ["ray[data]"]
    ray_object_store_memory: 200MiB
    ray_environment:
      http_proxy: http://10.77.0.1:3128
      HTTPS_PROXY: http://10.77.0.1:3128
      no_proxy: mirror.lab
