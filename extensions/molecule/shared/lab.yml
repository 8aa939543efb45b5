---
# Inventory variables that point any host at the lab's mirror and control server.
all:
  vars:
    tailscale_auth_key: "{{ lookup('ansible.builtin.env', 'LAB_AUTH_KEY') }}"
    tailscale_login_server: https://control.lab
    tailscale_repository: http://mirror.lab/tailscale
    ray_python_version: "3.11"
    ray_index_url: http://mirror.lab/pip/simple
    ray_install_environment:
      PIP_TRUSTED_HOST: mirror.lab
      UV_PYTHON_DOWNLOADS_JSON_URL: http://mirror.lab/python/downloads.json
