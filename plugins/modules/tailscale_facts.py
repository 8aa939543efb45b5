from __future__ import annotations

DOCUMENTATION = r"""
module: tailscale_facts
short_description: Read the state of a host's Tailscale node
description:
  - Needs no root, and succeeds where Tailscale is not installed.
extends_documentation_fragment:
  - meshfleet.compute.common
"""

EXAMPLES = r"""
- name: Read the node's state
  meshfleet.compute.tailscale_facts:
"""

RETURN = r"""
ansible_facts:
  description: Facts under C(tailscale).
  returned: always
  type: dict
  contains:
    tailscale:
      description:
        - C(state) is the daemon's C(BackendState), or V(NotInstalled) or V(DaemonDown).
        - C(ipv4), C(addresses), C(dns_name), C(online), C(tags) (as granted), C(key_expiry), C(login_server),
          C(version), C(starts_at_boot), and C(settings) by the names of their command-line flags.
        - C(carries_ansible) says whether this connection runs over the tailnet.
      type: dict
"""

from ..module_utils._host.entry import observe
from ..module_utils._tailscale import daemon, facts


def main() -> None:
    observe({}, lambda host, _: {"ansible_facts": {"tailscale": facts.gather(host, daemon.read(host))}})


if __name__ == "__main__":
    main()
