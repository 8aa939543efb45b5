---
galaxy_info:
  author: The meshfleet developers
  description: A Ray head or worker, closed to all but the fleet
  license: Apache-2.0
  min_ansible_version: "2.19"
  platforms:
    - name: GenericLinux
