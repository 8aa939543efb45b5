---
galaxy_info:
  author: The meshfleet developers
  description: A RoCE fabric from bare cables, with relays for a ring of four
  license: Apache-2.0
  min_ansible_version: "2.19"
  platforms:
    - name: GenericLinux
