from __future__ import annotations

DOCUMENTATION = r"""
name: tailscale
short_description: Hosts from a tailnet
author:
  - The meshfleet developers
description:
  - Reads a file whose name ends in C(tailscale.yml) or C(tailscale.yaml).
  - Each machine is a host, named by its DNS label, whether it is online or not. Machines of other tailnets
    and those that await approval are left out.
  - Each tag is a group, so C(tag:ray-head) is C(ray_head). Hosts of C(ray_head), C(ray_workers) and C(llm)
    are also in C(tailnet). Every host is in C(tailnet_online) or C(tailnet_offline).
  - Hosts get C(ansible_host) (the tailnet address), C(tailnet_dns_name), C(tailnet_addresses),
    C(tailnet_tags), C(tailnet_is_online), C(tailnet_is_self) and, except from Headscale, C(tailnet_os).
  - A time-out, a refusal or an empty answer ends the run, whatever Ansible's own settings say.
extends_documentation_fragment:
  - ansible.builtin.constructed
  - ansible.builtin.inventory_cache
options:
  plugin:
    description: This plugin's name.
    type: str
    choices: [meshfleet.compute.tailscale]
    required: true
  source:
    description: Whom to ask. The local client sees only the machines that the access policy lets it reach.
    type: str
    choices: [local, api, headscale]
    default: local
  url:
    description: Headscale's URL. For O(source=api), the default is Tailscale's.
    type: str
  api_key:
    description: >-
      An access token or OAuth client secret for Tailscale, or an API key for Headscale. The default is the
      environment variable C(TS_API_KEY) or C(HEADSCALE_API_KEY).
    type: str
  tailnet:
    description: For O(source=api), the tailnet. V(-) is the key's own.
    type: str
    default: "-"
  tags:
    description: If given, only machines with one of these tags are listed.
    type: list
    elements: str
    default: []
  timeout:
    description: Seconds to wait for an answer.
    type: float
    default: 15
  ca_path:
    description: A file with the certificate of your own authority.
    type: path
"""

EXAMPLES = r"""
# tailscale.yml
plugin: meshfleet.compute.tailscale
tags: [ray-head, ray-workers]
compose:
  ansible_connection: "'local' if tailnet_is_self else 'ssh'"
keyed_groups:
  - key: tailnet_os
    prefix: os
"""

import os
from dataclasses import asdict
from typing import Any

from ansible import constants
from ansible.errors import AnsibleError, AnsibleParserError
from ansible.plugins.inventory import BaseInventoryPlugin, Cacheable, Constructable

from ..module_utils._host.problem import Problem
from ..plugin_utils._fields import Fields
from ..plugin_utils._fleet.templating import render
from ..plugin_utils._tailscale.devices import Device, group_for
from ..plugin_utils._tailscale.sources import Source

KEY_VARIABLES = {"local": "", "api": "TS_API_KEY", "headscale": "HEADSCALE_API_KEY"}


class InventoryModule(BaseInventoryPlugin, Constructable, Cacheable):
    NAME = "meshfleet.compute.tailscale"

    def verify_file(self, path: str) -> bool:
        return bool(super().verify_file(path)) and path.lower().endswith(("tailscale.yml", "tailscale.yaml"))

    def parse(self, inventory: Any, loader: Any, path: str, cache: bool = True) -> None:
        super().parse(inventory, loader, path)
        try:
            given = Fields(self._read_config_data(path), "", self.option_definitions)
            wanted = {group_for(tag) for tag in given.texts("tags")}
            found = [
                d for d in self._devices(path, cache) if not wanted or wanted & set(map(group_for, d.tags))
            ]
            if not found:
                raise Problem("No machine has one of `tags`.", "Tag one, or correct that list.")
            for device in found:
                self._add(device)
        except (Problem, AnsibleError) as problem:
            # By default Ansible only warns, and goes on with whatever hosts it has.
            constants.INVENTORY_ANY_UNPARSED_IS_FAILED = True
            raise AnsibleParserError(f"{path}: {problem}") from None

    def _devices(self, path: str, may_be_cached: bool) -> list[Device]:
        kind = self.get_option("source")
        url, tailnet, key = (
            render(self.templar, name, self.get_option(name), is_secret=name == "api_key")
            for name in ("url", "tailnet", "api_key")
        )
        entry = self.get_cache_key(f"{path} {kind} {url} {tailnet}")
        if self.get_option("cache") and may_be_cached and (kept := self._cache.get(entry)):
            return [Device(**values) for values in kept]
        key = key or os.environ.get(KEY_VARIABLES[kind])
        found = Source(kind, url, tailnet, self.get_option("timeout"), self.get_option("ca_path"), key).read()
        if self.get_option("cache"):
            self._cache[entry] = [asdict(device) for device in found]
        return found

    def _add(self, device: Device) -> None:
        name, strict = self.inventory.add_host(device.name), self.get_option("strict")
        for group in device.groups:
            self.inventory.add_host(name, self.inventory.add_group(group))
        variables = {
            "ansible_host": device.address,
            "tailnet_dns_name": device.dns_name,
            "tailnet_addresses": device.addresses,
            "tailnet_tags": device.tags,
            "tailnet_is_online": device.online,
            "tailnet_is_self": device.is_self,
            **({"tailnet_os": device.os} if device.os else {}),
        }
        for variable, value in variables.items():
            self.inventory.set_variable(name, variable, value)
        variables = self.inventory.get_host(name).get_vars()
        self._set_composite_vars(self.get_option("compose"), variables, name, strict)
        self._add_host_to_composed_groups(self.get_option("groups"), variables, name, strict)
        self._add_host_to_keyed_groups(self.get_option("keyed_groups"), variables, name, strict)
