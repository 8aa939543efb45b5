"""Go and micromamba: the machine's own where they will do, or else conda-forge's.

Every download is checked against its checksum in the channel's index, or in Go's checksum database.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

from .layout import SOURCE
from .shell import run

GO_MODULE = SOURCE / "tailscale"
# A conda client that pip can install.
RATTLER = "py-rattler>=0.30,<0.31"
INSTALL_MICROMAMBA = """
import asyncio, sys
from rattler import Channel, ChannelConfig, VirtualPackage, install, solve

async def main(alias, prefix):
    channel = Channel("conda-forge", ChannelConfig(alias) if alias else ChannelConfig())
    records = await solve([channel], ["micromamba>=2,<3"], virtual_packages=VirtualPackage.detect())
    await install(records, prefix, show_progress=False)

asyncio.run(main(*sys.argv[1:]))
"""


def provide(folder):
    """Put both on this process's PATH. What has to be fetched stays in the folder."""
    if not _micromamba_will_do():
        _add_to_path(folder / "micromamba", _install_micromamba)
    if not _go_will_do():
        _add_to_path(folder / "go", _install_go)
        # If the channel's Go is older than go.mod asks, it fetches that version as a module.
        os.environ["GOTOOLCHAIN"] = "auto"
        os.environ.pop("GOROOT", None)
        run("go", "list", "-m", cwd=GO_MODULE)


def _micromamba_will_do():
    return shutil.which("micromamba") and "--relocate-prefix" in run("micromamba", "create", "--help")


def _go_will_do():
    """Since 1.21, Go refuses a module that needs a later version. Before that, it cannot parse ours."""
    if not shutil.which("go"):
        return False
    return subprocess.run(["go", "list", "-m"], cwd=GO_MODULE, capture_output=True).returncode == 0


def _add_to_path(prefix, install):
    stamp = prefix.with_suffix(".done")
    if not stamp.exists():
        print(f"lab: fetching {prefix.name}", flush=True)
        run("rm", "-rf", "--one-file-system", prefix)
        prefix.parent.mkdir(parents=True, exist_ok=True)
        install(prefix)
        stamp.touch()
    os.environ["PATH"] = f"{prefix}/bin:{os.environ['PATH']}"


def _install_micromamba(prefix):
    with tempfile.TemporaryDirectory(dir=prefix.parent) as work:
        run(sys.executable, "-m", "pip", "install", "--only-binary=:all:", "--target", work, RATTLER)
        environment = {**os.environ, "PYTHONPATH": work, "RATTLER_CACHE_DIR": f"{work}/cache"}
        run(sys.executable, "-c", INSTALL_MICROMAMBA, _channel_alias(), prefix, env=environment)


def _install_go(prefix):
    run("micromamba", "create", "--yes", "--channel=conda-forge", "--prefix", prefix, "go-nocgo>=1.26")


def _channel_alias():
    """The mirror that conda's settings name, if any. micromamba reads them itself."""
    for variable in ("MAMBA_CHANNEL_ALIAS", "CONDA_CHANNEL_ALIAS"):
        if os.environ.get(variable):
            return os.environ[variable]
    for name in (os.environ.get("CONDARC", ""), "~/.mambarc", "~/.condarc", "/etc/conda/.condarc"):
        file = Path(name).expanduser()
        settings = yaml.safe_load(file.read_text()) if file.is_file() else None
        if settings and settings.get("channel_alias"):
            return settings["channel_alias"]
    return ""
