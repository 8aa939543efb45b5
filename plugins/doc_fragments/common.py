"""Documentation that several modules share."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
options: {}
author:
  - The meshfleet developers
attributes:
  check_mode:
    description: Can predict its changes without making them.
    support: full
  diff_mode:
    description: Can show what it changes, if anything.
    support: full
"""

    STATE = r"""
options:
  state:
    description: With V(absent), only what this collection made is removed.
    type: str
    choices: [present, absent]
    default: present
"""

    HOME = r"""
options:
  home:
    description: The folder of an embedded node, which runs without root. Leave it out for a system service.
    type: path
"""

    SETTINGS = r"""
options:
  settings:
    description: The role's result of M(meshfleet.compute.role_settings).
    type: dict
    required: true
"""

    SETTINGS_OF_EACH_HOST = r"""
options:
  settings:
    description: The name of the variable in which each host holds its result of
      M(meshfleet.compute.role_settings).
    type: str
    required: true
"""

    PORTS = r"""
options:
  ports:
    description: RDMA Ethernet ports other than ConnectX. Maps each interface to its physical C(port) and its
      C(function), the PCIe half, which is 0 unless given.
    type: dict
    default: {}
"""
