---
namespace: meshfleet
name: compute
version: 0.1.0
readme: README.md
authors:
  - The meshfleet developers
description: Turn a few unlike machines into one private compute fleet
license:
  - Apache-2.0
tags: [linux, networking, infrastructure, ray, tailscale, rdma]
build_ignore:
  - .*
  - "*.tar.gz"
  - Makefile
  - ansible.cfg
  - extensions
  - meshfleet-output
  - pyproject.toml
  - requirements-dev.txt
  - site.yml
  - tests
