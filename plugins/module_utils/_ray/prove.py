"""Running the proof through the launcher, just as a user's script would run."""

from __future__ import annotations

import json
import tempfile
from pathlib import Path

from .._host import zipapp
from .._host.problem import Problem
from . import proof_driver
from .contract import NodeProof, Proof
from .head import Head


def prove(head: Head, seconds: int) -> Proof:
    roster, log_hint = head.layout.stored_roster().members, head.supervisor.log_hint
    try:
        # A driver would retry a dead head for minutes; the API says so at once.
        head.living("nodes")
        return Proof(_run_driver(head, seconds), roster, None, log_hint)
    except Problem as problem:
        return Proof([], roster, problem, log_hint)


def _run_driver(head: Head, seconds: int) -> list[NodeProof]:
    with tempfile.TemporaryDirectory() as folder:
        program, result = Path(folder, "proof.pyz"), Path(folder, "result.json")
        program.write_bytes(zipapp.build(proof_driver))
        head.host.must(
            [head.layout.launcher, "python", program, str(seconds), result],
            doing="run a Ray driver on the head",
            remedy="Run site.yml, then try `meshfleet-run ray status` there.",
            timeout=seconds + 60,
        )
        return [NodeProof(**node) for node in json.loads(result.read_bytes())]
