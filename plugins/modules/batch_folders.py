from __future__ import annotations

DOCUMENTATION = r"""
module: batch_folders
short_description: Stage, submit and cancel planned jobs
description:
  - M(meshfleet.compute.batch_apply) calls it. It needs no root.
extends_documentation_fragment:
  - meshfleet.compute.common
options:
  requests:
    description: The planned jobs, as JSON.
    type: str
    required: true
  archives:
    description: For a job's directory, the path of a tar file with its input files.
    type: dict
    default: {}
"""

EXAMPLES = r"""
- name: Stage nothing
  meshfleet.compute.batch_folders:
    requests: "[]"
"""

RETURN = r"""
jobs:
  description: Each job's state, as M(meshfleet.compute.batch_progress) gives it.
  returned: unless inputs are lacking
  type: list
  elements: dict
lacking:
  description: The directories whose input files must be sent before anything is done.
  returned: when there are any
  type: list
  elements: str
"""

import json

from ..module_utils._batch import converge as batch
from ..module_utils._batch.job import Request
from ..module_utils._host.entry import converge_run_folders


def main() -> None:
    converge_run_folders(
        {
            "requests": {"type": "str", "required": True, "no_log": True},
            "archives": {"type": "dict", "default": {}},
        },
        lambda _, changes, params: batch.converge(
            changes, [Request.of(one) for one in json.loads(params["requests"])], params["archives"]
        ),
    )


if __name__ == "__main__":
    main()
