from __future__ import annotations

DOCUMENTATION = r"""
module: batch_pack
short_description: Pack a run folder's finished points into a tar file
description:
  - M(meshfleet.compute.batch_collect) calls it. It writes only the archive.
extends_documentation_fragment:
  - meshfleet.compute.common
options:
  directory:
    description: The run folder.
    type: str
    required: true
  archive:
    description: The file to write.
    type: str
    required: true
  fetched:
    description: The C(stamps) of earlier calls. Those results are left out.
    type: dict
    default: {}
"""

EXAMPLES = r"""
- name: Pack the results
  meshfleet.compute.batch_pack:
    directory: /scratch/runs/fit
    archive: /scratch/fit.tar
"""

RETURN = r"""
stamps:
  description: A stamp for each point in the archive.
  returned: always
  type: dict
stale:
  description: The fetched points that have been made again, or are no longer done.
  returned: always
  type: list
  elements: str
gone:
  description: The fetched points that are neither in the sweep nor in the run folder.
  returned: always
  type: list
  elements: str
failed_points:
  description: For each finished point that could not be packed, the cause.
  returned: always
  type: dict
more:
  description: Whether further points are left, since an archive ends after about 256 MiB.
  returned: always
  type: bool
"""

from pathlib import Path

from ..module_utils._batch import results
from ..module_utils._batch.folder import RunFolder
from ..module_utils._host.entry import observe


def main() -> None:
    path = {"type": "str", "required": True}
    observe(
        {"directory": path, "archive": path, "fetched": {"type": "dict", "default": {}}},
        lambda _, params: results.pack(
            RunFolder(Path(params["directory"])), params["fetched"], Path(params["archive"])
        ),
    )


if __name__ == "__main__":
    main()
