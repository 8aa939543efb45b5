"""Giving the fleet's package sources to `python -m pip` and `python -m uv`, which Ray runs for a runtime_env.

It is copied into site-packages and runs as those start, so it imports nothing of ours
but the copy of vendor_index.py beside it.
"""

from __future__ import annotations

import importlib
import json
import os
import sys
from pathlib import Path

BUILD_IN_PROCESS = "inprocess-build-deps"


def main(sources_file: str) -> None:
    """What the job or the node sets comes first."""
    try:
        variables = json.loads(Path(sources_file).read_bytes())["variables"]
    except PermissionError:
        # Not the service user, so not Ray.
        return
    names_an_index = _names_an_index(sys.argv)
    has_vendor_first = "UV_INDEX" in variables and "UV_INDEX" not in os.environ and not names_an_index
    if names_an_index:
        # uv, unlike pip, would prefer the variable.
        variables.pop("UV_DEFAULT_INDEX", None)
    if any("@" in value for value in variables.values()) and _pip_has(BUILD_IN_PROCESS):
        # To build from source, pip otherwise starts a second pip with the passwords on its command line.
        variables.setdefault("PIP_USE_FEATURE", BUILD_IN_PROCESS)
    for name, value in variables.items():
        if name.lower() != "no_proxy":
            os.environ.setdefault(name, value)
        elif value.strip() == "*":
            os.environ[name] = "*"
        elif os.environ.get(name) != "*":
            # The node always sets it, for the fleet's own addresses.
            os.environ[name] = f"{value},{os.environ.get(name, '')}"
    # As Ray runs it. The hook starts before Python has put the module's name in sys.argv.
    if has_vendor_first and getattr(sys, "orig_argv", [])[1:6] == ["-m", "uv", "pip", "install", "-r"]:
        _install_vendors_own(Path(sys.argv[sys.argv.index("-r") + 1]))


def _install_vendors_own(requirements: Path) -> None:
    """uv then takes the rest from the default sources, and not from old copies that the vendor has."""
    vendor_index = importlib.import_module("meshfleet_vendor_index")
    variables = {**os.environ, "UV_NO_CACHE": "1"}
    program, url = importlib.import_module("uv").find_uv_bin(), variables.pop("UV_INDEX")
    try:
        index = vendor_index.VendorIndex(program, sys.executable, url, variables)
        index.install_own(f"-r {requirements.absolute()}")
    except vendor_index.UvFailed:
        # With the vendor still first, uv either fails alike and says why, or has options that help.
        return
    del os.environ["UV_INDEX"]


def _names_an_index(arguments: list[str]) -> bool:
    options = list(arguments)
    for option, path in zip(arguments, arguments[1:]):
        if option == "-r" and Path(path).is_file():
            options += [line.strip() for line in Path(path).read_text(errors="replace").splitlines()]
    return "UV_INDEX_URL" in os.environ or any(option.startswith(("-i", "--index-url")) for option in options)


def _pip_has(feature: str) -> bool:
    """A job may ask for an older pip, which refuses features that it does not know."""
    options = Path(__file__).with_name("pip") / "_internal/cli/cmdoptions.py"
    return options.is_file() and feature.encode() in options.read_bytes()
