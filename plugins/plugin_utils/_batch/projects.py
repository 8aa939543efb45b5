"""A job's `project`: its content is at the top of each point, and its dependencies are the point's."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from ...module_utils._batch import listing
from ...module_utils._batch.contract import Listing
from ...module_utils._batch.recipe import PARAMETERS
from ...module_utils._host.problem import Problem
from .._fields import Fields
from .project_filter import ProjectFilter
from .site import Site


@dataclass(frozen=True)
class Project:
    root: Path
    exclude: list[str]

    def listings(
        self, configs: Mapping[str, str], left_out: Collection[str], replaced: Collection[str]
    ) -> dict[str, Listing]:
        """By the names at its top. As in a fresh clone, a folder without files is not there."""
        keeps = ProjectFilter(self.root, self.exclude, replaced).keeps
        whole = listing.describe(
            ".", str(self.root), configs, left_out, lambda path, *more: keeps(path[2:], *more)
        )
        found: dict[str, Listing] = defaultdict(Listing)
        for listed, checksum in whole.checksums.items():
            path = listed.removeprefix("./")
            part = found[path.partition("/")[0]]
            part.checksums[path] = checksum
            if listed in whole.configs:
                part.configs[path] = whole.configs[listed]
            while path and path not in part.modes:
                part.modes[path] = whole.modes[f"./{path}"]
                path = path.rpartition("/")[0]
        if PARAMETERS in found:
            raise Problem(
                f"The project has a {PARAMETERS}, and each point gets its values under that name.",
                "Rename yours, or name it in `exclude`.",
            )
        return dict(found)


def read(fields: Fields, site: Site) -> Project | None:
    if "project" not in fields:
        if "exclude" in fields:
            raise Problem("exclude is set, but there is no project.", "Set `project`, or leave it out.")
        return None
    if isinstance(fields.values["project"], Mapping):
        raise Problem(
            "project is a mapping.", "Give a folder on the controller. One on the host goes under `files`."
        )
    path = fields.text("project")
    # Every folder that is searched has these.
    if path and set(Path(path).parts) <= {".."}:
        path = str(site.search[0] / path)
    root = Path(site.source(path, "project").path)
    if not root.is_dir():
        raise Problem(f"project is {root}, which is not a folder.", "Name a single file under `files`.")
    if Path.home().resolve().is_relative_to(root.resolve()):
        raise Problem(
            f"project is {root}, which holds your whole home folder.",
            "Run this in the project's own folder, or give its path.",
        )
    return Project(root, fields.texts("exclude"))
