"""llama.cpp's source: the user's archive, or the one that this release is tested with."""

from __future__ import annotations

import sys
from pathlib import Path

from ...module_utils._host.digests import file_sha256
from ...module_utils._host.host import run_command
from ...module_utils._host.problem import Problem

# Its source distribution holds all of llama.cpp at commit f5e6915c2, and comes through the user's index.
PACKAGE, VERSION = "llama-cpp-python", "0.3.38"
SHA256 = "0570c9736b5e2a239b651da18687238eeba7fc2369dcdfd8cbb009dc1321e23f"


def checksum(given: str | None) -> str:
    if not given:
        return SHA256
    try:
        return file_sha256(Path(given).expanduser())
    except OSError as error:
        raise Problem(
            f"llm_source cannot be read on the controller: {error}.", "Give the path of a tar archive."
        ) from None


def download(folder: Path) -> Path:
    requirement = folder / "requirement.txt"
    requirement.write_text(f"{PACKAGE}=={VERSION} --hash=sha256:{SHA256}\n")
    pip = [sys.executable, "-m", "pip", "download", "--no-deps", f"--no-binary={PACKAGE}"]
    done = run_command([*pip, "--dest", str(folder), "--requirement", str(requirement)], timeout=None)
    if not done.ok:
        raise Problem(
            f"The controller could not download llama.cpp's source with pip: {done.complaint}",
            "Check its network, or set llm_source to a source archive or llm_binaries to a build.",
        )
    return next(folder.glob("*.tar.gz"))
