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

    STAGE = r"""
notes:
  - It is not part of the collection's interface, and may change in any release.
  - The action plugin of the same name supplies the options, from the role's plan.
options:
  stage:
    description: What to do.
    type: str
    required: true
  request:
    description: The stage's input, as JSON.
    type: str
    required: true
  secrets:
    description: The secrets that the stage needs, by name.
    type: dict
    default: {}
  home:
    description: The ledger's folder, on a host that is changed without root.
    type: path
  record:
    description: Also return the commands that the stage ran and the files that it read.
    type: bool
    default: false
"""
