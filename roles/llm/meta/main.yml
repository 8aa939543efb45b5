---
galaxy_info:
  author: The meshfleet developers
  description: One GGUF model split over unlike hosts, behind one endpoint
  license: Apache-2.0
  min_ansible_version: "2.19"
  platforms:
    - name: GenericLinux
