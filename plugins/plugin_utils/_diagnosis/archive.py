"""The archive that diagnose.yml writes for a bug report."""

from __future__ import annotations

import getpass
import io
import json
import platform
import re
import tarfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

import yaml
from ansible import release

from ...module_utils._host import messages, stored
from ...module_utils._survey import secrets
from ...module_utils._survey.contract import System
from .._reports import text
from .._reports.output import Output
from .._reports.report import Report
from .gathering import without_secrets
from .inventory_secrets import COLLECTION
from .pseudonyms import Pseudonyms

VERSION = 1
ARCHIVE, NAMES = "diagnosis.tar.gz", "diagnosis-names.json"


@dataclass(frozen=True)
class Diagnosis:
    # Every host of the inventory, with the address and user by which Ansible reaches it.
    logins: Mapping[str, tuple[str, str]]
    groups: Mapping[str, list[str]]
    systems: Mapping[str, System]
    # Why a host has no system.
    errors: Mapping[str, str]
    calls: list[dict[str, Any]]
    failures: list[dict[str, str]]
    reports: Sequence[Report]
    inventory_secrets: dict[str, str]


def save(diagnosis: Diagnosis, output: Output, *, anonymize: bool) -> None:
    if output.check_mode:
        output.show("\nCheck mode saves no archive.\n")
        return
    documents, pseudonyms = contents(diagnosis), _pseudonyms(diagnosis)
    lines = [f"{host}: {error}" for host, error in diagnosis.errors.items()]
    lines += [f"{host}: {gap}" for host, system in diagnosis.systems.items() for gap in system.gaps]
    lines = [secrets.hide(line, _known_secrets(diagnosis)) for line in lines]
    if anonymize:
        pseudonyms.learn(documents)
        documents = pseudonyms.replace(documents)
    lines.append(f"Saved as {_save_privately(output, ARCHIVE, _pack(documents))}")
    if anonymize:
        names = _save_privately(
            output, NAMES, stored.dump({"pseudonyms": pseudonyms.given}, version=VERSION).encode()
        )
        lines.append(f"Names and addresses are replaced. Keep {names} to yourself: it says which is which.")
    else:
        (output.folder / NAMES).unlink(missing_ok=True)
        lines.append("It has your real names and addresses.")
    output.show("\n" + "\n".join(lines) + "\n")


def contents(diagnosis: Diagnosis) -> dict[str, Any]:
    """Each file of the archive, as text or as a JSON document, without secrets."""
    known = _known_secrets(diagnosis)
    summary = {
        "created": datetime.now(timezone.utc).isoformat(timespec="seconds"),
        "controller": _controller(),
        "groups": dict(diagnosis.groups),
        "failures": [
            *diagnosis.failures,
            *({"host": host, "task": "survey", "error": error} for host, error in diagnosis.errors.items()),
        ],
        "reports": [report.as_dict() for report in diagnosis.reports],
    }
    documents = {"summary.json": without_secrets(json.loads(json.dumps(summary)), known)}
    documents["status.txt"] = secrets.hide(text.render(diagnosis.reports) + "\n", known)
    for host in diagnosis.logins:
        calls = [call for call in diagnosis.calls if call["host"] == host]
        system = diagnosis.systems.get(host)
        if system:
            own = {"reply": {"compute": system.compute, "gaps": system.gaps}, "record": system.record}
            calls.insert(
                0, {"host": host, "subject": "system", "stage": "system", **json.loads(messages.dumps(own))}
            )
        if calls:
            documents[f"hosts/{host}/calls.json"] = without_secrets({"calls": calls}, known)
        for name, log in system.logs.items() if system else ():
            file = name.removesuffix(".log").strip("/").replace("/", "-")
            documents[f"hosts/{host}/logs/{file}.log"] = secrets.hide(log, known)
    return documents


def _known_secrets(diagnosis: Diagnosis) -> dict[str, str]:
    """Of the whole fleet, since one host's may be in another's log."""
    known = dict(diagnosis.inventory_secrets)
    for system in diagnosis.systems.values():
        known.update(system.secrets)
    return known


def _pseudonyms(diagnosis: Diagnosis) -> Pseudonyms:
    pseudonyms = Pseudonyms()
    for host, (_, user) in diagnosis.logins.items():
        pseudonyms.add_host(host)
        pseudonyms.add_user(user)
    # Only now, so that two hosts with one factory name keep a pseudonym each.
    for host, (address, _) in diagnosis.logins.items():
        system = diagnosis.systems.get(host)
        pseudonyms.add_host(host, address, system.hostname if system else "")
        for name in system.users if system else ():
            pseudonyms.add_user(name)
        for name in system.domains if system else ():
            pseudonyms.add_domain(name)
    pseudonyms.add_host(platform.node())
    pseudonyms.add_user(getpass.getuser())
    return pseudonyms


def _controller() -> dict[str, str]:
    if (COLLECTION / "galaxy.yml").exists():
        about = yaml.safe_load((COLLECTION / "galaxy.yml").read_bytes())
    else:
        about = json.loads((COLLECTION / "MANIFEST.json").read_bytes())["collection_info"]
    return {
        "collection": about["version"],
        "ansible_core": release.__version__,
        "python": platform.python_version(),
        "platform": platform.platform(),
    }


def _pack(documents: Mapping[str, Any]) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, document in documents.items():
            content = (
                document
                if isinstance(document, str)
                else json.dumps({"version": VERSION, **document}, indent=1)
            )
            data = content.encode(errors="replace")
            # A host's name may be any text.
            member = tarfile.TarInfo("diagnosis/" + re.sub(r"(?<=/)\.\.(?=/)", "_", name))
            member.size, member.mtime = len(data), int(datetime.now(timezone.utc).timestamp())
            archive.addfile(member, io.BytesIO(data))
    return packed.getvalue()


def _save_privately(output: Output, name: str, content: bytes) -> Path:
    file = output.save(name, "")
    file.chmod(0o600)
    file.write_bytes(content)
    return file
