---
galaxy_info:
  author: The meshfleet developers
  description: Private. One subject's chain in the table inet meshfleet
  license: Apache-2.0
  min_ansible_version: "2.19"
  platforms:
    - name: GenericLinux
