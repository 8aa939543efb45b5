"""Python environments, made with a uv of our own."""

from __future__ import annotations

import json
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from . import accounts, packages, uv_wheel, zipapp
from .changes import Changes
from .host import SYSTEM_PATH, Host, read_text
from .problem import Problem
from .stages import Context

VERSION = "0.14.0"
# Written last, and lists what was installed.
RECEIPT = "meshfleet-receipt.txt"
CERTIFICATE_FOLDERS = ("/etc/ssl/certs", "/etc/pki/tls/certs")


@dataclass(frozen=True, repr=False)
class Sources:
    """Where packages come from. Each may hold a password."""

    # A folder on the host, or a URL. With one, no index is asked.
    wheelhouse: str | None = None
    index_url: str | None = None
    # The user's own, for uv and pip.
    environment: Mapping[str, str] = field(default_factory=dict)

    def variables(self) -> dict[str, str]:
        """What points both uv and pip at them."""
        variables = {"UV_NO_PROGRESS": "1", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
        # Where the system has none, uv would refuse even a plain HTTP mirror. It then uses its own.
        if any(any(Path(folder).glob("*")) for folder in CERTIFICATE_FOLDERS):
            variables["UV_SYSTEM_CERTS"] = "1"
        if self.wheelhouse:
            is_url = "://" in self.wheelhouse
            url = self.wheelhouse if is_url else Path(self.wheelhouse).expanduser().absolute().as_uri()
            variables["UV_FIND_LINKS"] = variables["PIP_FIND_LINKS"] = url
        if self.index_url:
            variables["UV_DEFAULT_INDEX"] = variables["PIP_INDEX_URL"] = self.index_url
        return {**variables, **self.environment}

    @property
    def options(self) -> list[str]:
        return ["--no-index"] if self.wheelhouse else []


def sources(context: Context) -> Sources:
    secrets = context.secrets
    environment = json.loads(secrets.get("install_environment", "{}"))
    return Sources(secrets.get("wheelhouse"), secrets.get("index_url"), environment)


@dataclass(frozen=True)
class Uv:
    context: Context
    # It holds uv itself, its cache and the Pythons that it downloads.
    folder: Path
    sources: Sources
    # The ledger records the system's packages under this name.
    subject: str
    # What to do when no package arrives.
    remedy: str

    def install_itself(self) -> None:
        host = self.context.host
        if host.run([self.program, "--version"]).stdout.split()[1:2] == [VERSION]:
            return
        if not host.run([sys.executable, "-c", "import ensurepip"]).ok:
            if self.context.home:
                unpack: list[str | Path] = [sys.executable, "-I", "-", VERSION, self.program]
                self._must(
                    [*unpack, *self.sources.options], "install uv", self.remedy, zipapp.source(uv_wheel)
                )
                return
            packages.install(host, self.context.changes, "python3-venv", subject=self.subject)
        own = self.program.parents[1]
        self._must([sys.executable, "-m", "venv", "--clear", own], "make an environment for uv", self.remedy)
        pip: list[str | Path] = [
            own / "bin/python",
            "-m",
            "pip",
            "install",
            "--no-cache-dir",
            "--only-binary=:all:",
        ]
        self._must([*pip, *self.sources.options, f"uv=={VERSION}"], "install uv", self.remedy)

    def make_environment(self, environment: Path, python: str, *, doing: str, remedy: str) -> None:
        """`python` is an interpreter or a version."""
        # Relocatable, or the scripts in a copy of the environment would run the original.
        options = ["--no-project", "--allow-existing", "--relocatable", "--python", python]
        # This PATH leaves out private interpreters, such as pyenv's, that a service user cannot run.
        self._must([self.program, "venv", *options, environment], doing, remedy, PATH=SYSTEM_PATH)

    def lacking(self, environment: Path, requirements: Sequence[str], *, doing: str) -> set[str]:
        """The names of the packages that an install would add."""
        argv: list[str | Path] = [self.program, "pip", "compile", "--python", environment, "--no-header"]
        pins = self.context.host.must(
            [*argv, "--no-annotate", *self.sources.options, "-"],
            doing=doing,
            remedy=self.remedy,
            environment=self.variables,
            stdin="\n".join(requirements),
            timeout=None,
        )
        present = {found.partition("-")[0].lower().replace("_", "-") for found in distributions(environment)}
        return {pin.split()[0].partition("==")[0] for pin in pins.splitlines()} - present

    def install(
        self,
        environment: Path,
        requirements: Sequence[str],
        *,
        doing: str,
        remedy: str | None = None,
        options: Sequence[str | Path] = (),
    ) -> None:
        argv: list[str | Path] = [self.program, "pip", "install", "--python", environment, *options]
        if "--no-index" not in options:
            argv += self.sources.options
        self._must([*argv, "--requirements", "-"], doing, remedy or self.remedy, "\n".join(requirements))

    def _must(
        self, argv: Sequence[str | Path], doing: str, remedy: str, stdin: str = "", **more: str
    ) -> None:
        variables = {**more, **self.variables}
        # No limit of ours: torch is gigabytes, and both tools give up on a stalled download.
        self.context.host.must(
            argv, doing=doing, remedy=remedy, environment=variables, stdin=stdin, timeout=None
        )

    @property
    def variables(self) -> dict[str, str]:
        """URLs may hold passwords, so they go in the environment and not on the command line."""
        folders = {
            "UV_CACHE_DIR": str(self.folder / "cache"),
            "UV_PYTHON_INSTALL_DIR": str(self.folder / "python"),
        }
        return {**folders, **self.sources.variables()}

    @property
    def program(self) -> Path:
        return self.folder / "uv/bin/uv"


def distributions(environment: Path) -> set[str]:
    return {found.stem for found in environment.glob("lib/python*/site-packages/*.dist-info")}


def receipt(environment: Path) -> set[str]:
    """What the environment had when it was finished; nothing, if it never was."""
    return set(read_text(environment / RECEIPT).splitlines())


def is_whole(environment: Path) -> bool:
    expected = receipt(environment)
    return bool(expected) and expected <= distributions(environment) and (environment / "bin/python").exists()


def note_if_lacking(changes: Changes, environment: Path, wanted: Sequence[str]) -> bool:
    """Report an environment that is missing or damaged, and return whether to build it."""
    if is_whole(environment):
        return False
    expected = receipt(environment)
    before = sorted(expected & distributions(environment))
    return changes.note(environment, "\n".join(before), "\n".join(sorted(expected) or wanted))


def require_runnable(host: Host, environment: Path, user: str, setting: str) -> None:
    python = environment / "bin/python"
    if not host.run([python, "-c", "import ssl"], user=accounts.ids(user)).ok:
        interpreter = python.resolve()
        shutil.rmtree(environment)
        raise Problem(
            f"The user {user} cannot run {interpreter}.",
            f"Set {setting} to an interpreter outside private home folders, or leave it unset.",
        )


def write_receipt(environment: Path) -> None:
    (environment / RECEIPT).write_text("\n".join(sorted(distributions(environment))))
