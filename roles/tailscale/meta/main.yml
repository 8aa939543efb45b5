---
galaxy_info:
  author: The meshfleet developers
  description: A Tailscale node
  license: Apache-2.0
  min_ansible_version: "2.19"
  platforms:
    - name: GenericLinux
