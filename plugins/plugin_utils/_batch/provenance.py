"""Where a job came from, for its manifest."""

from __future__ import annotations

import functools
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from ...module_utils._batch.contract import Provenance
from ...module_utils._batch.installing import CREDENTIALS
from ...module_utils._host.host import run_command

COLLECTION = Path(__file__).parents[3]
# They say what to do now, and not what the job is.
PASSING = ("state", "retry_failed", "on_change", "adopt", "fetch", "notify", "submit")


def of(definition: Mapping[str, Any], source: Path) -> Provenance:
    """`source` is the folder of the user's files."""
    lasting = {key: value for key, value in definition.items() if key not in PASSING}
    # YAML has types that JSON lacks, such as dates. An address, such as a package's, may hold a password.
    as_json = json.loads(CREDENTIALS.sub("", json.dumps(_without_env(lasting), default=str)))
    return Provenance(as_json, _git(source), _version())


def _without_env(value: Any) -> Any:
    """The values of `env` may be secrets, so only the names are kept."""
    if isinstance(value, Mapping):
        return {
            str(key): sorted(inner) if key == "env" and isinstance(inner, Mapping) else _without_env(inner)
            for key, inner in value.items()
        }
    return [_without_env(inner) for inner in value] if isinstance(value, list) else value


@functools.cache
def _git(folder: Path) -> dict[str, Any] | None:
    found = run_command(
        ["git", "-C", folder, "describe", "--always", "--abbrev=40", "--dirty", "--exclude=*"]
    )
    commit = re.match(r"([0-9a-f]+)(-dirty)?", found.stdout) if found.ok else None
    return {"commit": commit[1], "modified": bool(commit[2])} if commit else None


@functools.cache
def _version() -> str:
    # An installed collection has the first, a clone the second.
    if (COLLECTION / "MANIFEST.json").exists():
        return str(json.loads((COLLECTION / "MANIFEST.json").read_bytes())["collection_info"]["version"])
    return str(yaml.safe_load((COLLECTION / "galaxy.yml").read_bytes())["version"])
