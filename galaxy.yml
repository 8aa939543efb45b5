---
namespace: meshfleet
name: compute
version: 0.2.0
readme: README.md
authors:
  - The meshfleet developers
description: Turn a few unlike machines into one private compute fleet
license:
  - Apache-2.0
# Galaxy refuses a collection without this key. It is a placeholder: name the public repository before publishing.
repository: https://example.org/meshfleet/compute
tags: [linux, networking, infrastructure, ray, tailscale, rdma]
build_ignore:
  - .*
  - "*.tar.gz"
  - Makefile
  - ansible.cfg
  - changelogs/.*
  - changelogs/config.yaml
  - changelogs/fragments
  - extensions
  - meshfleet-output
  - pyproject.toml
  - requirements-dev.txt
  - site.yml
  - tests
