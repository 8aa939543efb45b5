"""Taking only a vendor's own packages from its index, which may also have old copies of others.

A package is a copy if the default sources have the very same files. So a build such as torch+rocm, and a
private package whose name someone else has published, both stay the vendor's.

It is also copied into site-packages for a runtime_env, so it imports nothing of ours.
"""

from __future__ import annotations

import re
import subprocess
import tempfile
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

PIN = re.compile(r"^([\w.-]+)==(\S+)", re.MULTILINE)
WHEELS_ONLY = "--only-binary=:all:"
SOURCE_VARIABLES = ("UV_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS")


class UvFailed(Exception):
    """With what uv said."""


@dataclass(frozen=True)
class VendorIndex:
    uv: str
    # The environment to install into, or its interpreter.
    python: str
    # Both may hold passwords. The variables name the default sources.
    url: str = field(repr=False)
    variables: Mapping[str, str] = field(repr=False)

    def install_own(self, requirements: str) -> list[str]:
        """Install the vendor's part of what the requirements need, and return it as `name==version`."""
        installed = self._uv(["freeze"], "", self.variables)
        return self.install_own_among(self._resolve(requirements, installed))

    def install_own_among(self, pins: str) -> list[str]:
        """The same, for requirements that have been resolved with the vendor first."""
        wanted = set(PIN.findall(pins)) - set(PIN.findall(self._uv(["freeze"], "", self.variables)))
        with ThreadPoolExecutor(max_workers=8) as pool:
            own = sorted(filter(None, pool.map(lambda pin: self._if_own(*pin), wanted)))
        if own:
            self._uv(["install", "--no-deps", "-r", "-"], "\n".join(own), self._vendor_alone)
        return own

    def _resolve(self, requirements: str, installed: str) -> str:
        """With the vendor first, but not held back by a copy that is too old."""
        with tempfile.TemporaryDirectory() as folder:
            # uv prefers the versions that its output file already has.
            output = Path(folder, "pins.txt")
            output.write_text("\n".join(pin[0] for pin in PIN.finditer(installed)))
            arguments = ["compile", "--index-strategy=unsafe-first-match", f"--output-file={output}", "-"]
            return self._uv(arguments, requirements, {**self.variables, "UV_INDEX": self.url})

    def _if_own(self, name: str, version: str) -> str | None:
        pin = f"{name}=={version}"
        # If the vendor builds this package but not this version, the install fails and says so.
        offered = self._look_up(pin, self._vendor_alone) or self._look_up(name, self._vendor_alone)
        return pin if offered and not self._is_copy(*offered) else None

    def _is_copy(self, pin: str, checksums: set[str]) -> bool:
        # Wheels alone: to look at a source package, uv would run what may be a stranger's code.
        public = self._look_up(pin, self.variables, WHEELS_ONLY)
        if not public:
            return False
        if checksums and public[1]:
            return checksums <= public[1]
        # A wheelhouse lists no checksums, and neither do some indexes.
        return self._contents(pin, self._vendor_alone) == self._contents(pin, self.variables, WHEELS_ONLY)

    def _contents(self, pin: str, variables: Mapping[str, str], *options: str) -> dict[Path, bytes]:
        """The package's metadata, and its list of files with their checksums."""
        with tempfile.TemporaryDirectory() as folder:
            plain = {name: value for name, value in variables.items() if name != "UV_COMPILE_BYTECODE"}
            self._uv(["install", "--no-deps", f"--target={folder}", *options, "-r", "-"], pin, plain)
            files = (
                file for name in ("METADATA", "RECORD") for file in Path(folder).glob(f"*.dist-info/{name}")
            )
            return {file.relative_to(folder): file.read_bytes() for file in files}

    def _look_up(
        self, requirement: str, variables: Mapping[str, str], *options: str
    ) -> tuple[str, set[str]] | None:
        """The release that those sources give for it, and any checksums that they list for its files."""
        try:
            found = self._uv(
                ["compile", "--no-deps", "--generate-hashes", *options, "-"], requirement, variables
            )
        except UvFailed as failure:
            # A source that does not answer must not pass for one that lacks the package.
            if "No solution found" in str(failure):
                return None
            raise
        return "==".join(PIN.findall(found)[0]), set(re.findall(r"--hash=(\S+)", found))

    @property
    def _vendor_alone(self) -> dict[str, str]:
        others = {name: value for name, value in self.variables.items() if name not in SOURCE_VARIABLES}
        return {**others, "UV_DEFAULT_INDEX": self.url}

    def _uv(self, arguments: list[str], stdin: str, variables: Mapping[str, str]) -> str:
        done = subprocess.run(
            [self.uv, "pip", *arguments, "--color=never", "--python", self.python],
            input=stdin,
            env=variables,
            # uv would read the settings of a project that it starts in.
            cwd="/",
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        if done.returncode:
            raise UvFailed(done.stderr.strip())
        return done.stdout
