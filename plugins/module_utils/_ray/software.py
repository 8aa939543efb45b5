"""Ray's Python environment.

Each set of versions and packages gets one of its own, so nothing changes under a running node.
"""

from __future__ import annotations

import hashlib
import json
import os
import sys
from dataclasses import replace
from pathlib import Path

from .._host import scripts, uv, vendor_index, zipapp
from .._host.host import read_text
from .._host.installs import Installs
from .._host.problem import Problem
from .._host.stages import Context
from .._host.uv import Sources, Uv
from . import account, install_hook, proxies
from .contract import Setup
from .layout import Layout

# Python runs a .pth file's lines as it starts, before it has put a module's name in sys.argv.
HOOKS = """\
import sys; sys.orig_argv[1:3] in (["-m", "pip"], ["-m", "uv"]) and __import__("meshfleet_install").main({!a})
import meshfleet_proxies; meshfleet_proxies.main()
"""
NO_PACKAGES = "Check that the host reaches its package index, or set ray_index_url or ray_wheelhouse."


def users_python(setup: Setup) -> str | None:
    return setup.python and os.path.expanduser(os.path.expandvars(setup.python))  # noqa: PTH111


def environment(context: Context, setup: Setup) -> Path:
    # The packages' index counts: the same `torch` is a CUDA build on one and a ROCm build on another.
    index = context.secrets.get("pip_index_url", "").rpartition("@")[2]
    recipe = json.dumps([users_python(setup), sorted(setup.pip_packages), index])
    name = f"{setup.version}-py{setup.python_version}-{hashlib.sha256(recipe.encode()).hexdigest()[:8]}"
    return _environments(context).path(name)


def remove_other_environments(context: Context, setup: Setup) -> None:
    _environments(context).remove_others(context.changes, environment(context, setup).name)


def install(context: Context, setup: Setup) -> None:
    layout, folder = Layout(context.home), environment(context, setup)
    tool = Uv(context, layout.software, uv.sources(context), "ray", NO_PACKAGES)
    if uv.note_if_lacking(context.changes, folder, [f"ray {setup.version}", *setup.pip_packages]):
        _build(tool, setup, folder)
    site = folder / f"lib/python{setup.python_version}/site-packages"
    _prepare_for_cloning(tool, folder, site)
    context.changes.file(site / "meshfleet_vendor_index.py", zipapp.source(vendor_index).encode())
    context.changes.file(site / "meshfleet_install.py", zipapp.source(install_hook).encode())
    context.changes.file(site / "meshfleet_proxies.py", zipapp.source(proxies).encode())
    context.changes.file(site / "meshfleet.pth", HOOKS.format(str(layout.sources_file)))


def _environments(context: Context) -> Installs:
    return Installs(Layout(context.home).software / "environments")


def _build(tool: Uv, setup: Setup, folder: Path) -> None:
    context, ray = tool.context, f"ray[default]=={setup.version}"
    tool.install_itself()
    if not (folder / "bin/python").exists():
        tool.make_environment(
            folder,
            _python(context, setup),
            doing=f"get Python {setup.python_version}",
            remedy="Install that version, or name an interpreter in ray_python, or give uv a mirror in "
            "ray_install_environment.",
        )
    if not context.home:
        uv.require_runnable(context.host, folder, account.USER, "ray_python")
    tool.install(folder, [ray], doing=f"install {ray}", options=["--compile-bytecode"])
    if setup.pip_packages:
        _install_packages(tool, setup, folder, [ray, *setup.pip_packages])
    uv.write_receipt(folder)


def _install_packages(tool: Uv, setup: Setup, folder: Path, requirements: list[str]) -> None:
    doing, remedy = "install ray_pip_packages", "Check ray_pip_packages and ray_pip_index_url."
    if url := tool.context.secrets.get("pip_index_url"):
        default = tool.sources
        if default.wheelhouse and setup.wheelhouse_only:
            default = replace(default, index_url=Layout(tool.context.home).empty_index.as_uri())
        # As variables alone, so that a wheelhouse brings no --no-index.
        tool = replace(tool, sources=Sources(environment=default.variables()))
        variables = {**os.environ, **tool.variables, "UV_COMPILE_BYTECODE": "1"}
        index = vendor_index.VendorIndex(str(tool.program), str(folder), url, variables)
        try:
            requirements = [*requirements, *index.install_own("\n".join(requirements))]
        except vendor_index.UvFailed as failure:
            raise Problem(f"Could not {doing}: {failure}", remedy) from None
    tool.install(folder, requirements, doing=doing, remedy=remedy, options=["--compile-bytecode"])


def _prepare_for_cloning(tool: Uv, folder: Path, site: Path) -> None:
    """For a runtime_env, Ray copies the environment, runs its pip and activates the copy.

    This only adds to an environment, so it is safe under a running node.
    """
    is_relocatable = "relocatable = true" in read_text(folder / "pyvenv.cfg")
    if is_relocatable and any(site.glob("pip-*.dist-info")):
        return
    if not tool.context.changes.note(folder, "", "relocatable, with pip"):
        return
    tool.install_itself()
    remedy = f"Remove {folder}, and run this again."
    if not is_relocatable:
        scripts.make_relocatable(folder / "bin")
        tool.make_environment(folder, str(folder / "bin/python"), doing=f"update {folder}", remedy=remedy)
    # Ray depends on virtualenv, which carries pip's wheel, so no index or wheelhouse needs one.
    wheels: list[str | Path] = ["--no-index", "--find-links", site / "virtualenv/seed/wheels/embed"]
    tool.install(folder, ["pip"], doing="install pip", remedy=remedy, options=wheels)


def _python(context: Context, setup: Setup) -> str:
    # An embedded node runs as the login user, whose own interpreter will do.
    is_same = context.home and "{}.{}".format(*sys.version_info) == setup.python_version
    return users_python(setup) or (sys.executable if is_same else setup.python_version)
