from __future__ import annotations

DOCUMENTATION = r"""
module: ray_token
short_description: Return the cluster's token
description:
  - A step of the role C(meshfleet.compute.ray).
  - Run it on the head, and always with C(no_log).
extends_documentation_fragment:
  - meshfleet.compute.common
  - meshfleet.compute.common.home
"""

EXAMPLES = r"""
- name: Get the token
  meshfleet.compute.ray_token:
  become: true
  no_log: true
  register: secret
"""

RETURN = r"""
token:
  description: The token, or nothing if the head has not been started.
  returned: always
  type: str
"""

from ..module_utils._host.entry import HOME_OPTION, observe
from ..module_utils._ray import token
from ..module_utils._ray.layout import Layout


def main() -> None:
    observe(HOME_OPTION, lambda _, params: {"token": token.stored(Layout.at(params["home"]))})


if __name__ == "__main__":
    main()
