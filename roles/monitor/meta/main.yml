---
galaxy_info:
  author: The meshfleet developers
  description: The command meshfleet, alerts and metrics
  license: Apache-2.0
  min_ansible_version: "2.19"
  platforms:
    - name: GenericLinux
