---
galaxy_info:
  author: The meshfleet developers
  description: One folder that all Ray hosts share, over NFS
  license: Apache-2.0
  min_ansible_version: "2.19"
  platforms:
    - name: GenericLinux
