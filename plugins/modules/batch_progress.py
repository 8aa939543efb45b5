from __future__ import annotations

DOCUMENTATION = r"""
module: batch_progress
short_description: Count the done, failed, running and waiting points of run folders
description:
  - It reads the folders, and asks Slurm what is queued.
extends_documentation_fragment:
  - meshfleet.compute.common
options:
  directories:
    description: The run folders.
    type: list
    elements: str
    required: true
  wait:
    description: Seconds to wait for all of them to come to rest.
    type: float
    default: 0
"""

EXAMPLES = r"""
- name: See how far a job is
  meshfleet.compute.batch_progress:
    directories: [/scratch/runs/fit]
  register: answer
"""

RETURN = r"""
jobs:
  description: For each folder, C(staged) and C(active). If it is staged, also C(points), C(done), C(failed),
    C(interrupted), C(running), C(waiting), and up to 1,000 C(failures) with C(exit_code) and C(last_lines).
    On Slurm, C(pending_reasons) says why tasks wait, C(stuck_reasons) has those that cannot clear, and
    C(outage) what a Slurm that does not answer said.
  returned: always
  type: list
  elements: dict
"""

from pathlib import Path

from ..module_utils._batch import status
from ..module_utils._batch.folder import RunFolder
from ..module_utils._host.entry import observe


def main() -> None:
    observe(
        {
            "directories": {"type": "list", "elements": "str", "required": True},
            "wait": {"type": "float", "default": 0},
        },
        lambda _, params: {
            "jobs": status.watch([RunFolder(Path(path)) for path in params["directories"]], params["wait"])
        },
    )


if __name__ == "__main__":
    main()
