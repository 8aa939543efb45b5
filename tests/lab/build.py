"""Everything that the lab downloads or compiles. Nothing later needs a route out."""

import functools
import hashlib
import json
import os
import platform
import re
import subprocess
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor

from . import (
    converter,
    cuda,
    debian,
    embedding,
    llama,
    other_hosts,
    prometheus,
    registry,
    science,
    slurm_image,
    spark_image,
    storage,
    toolchain,
    vendor_repository,
    vllm,
)
from .layout import ANSIBLES, CACHE, FLEET_PYTHON, MIRROR_URL, OLDER_RAY, REPOSITORY, SOURCE, SUITES
from .shell import run, write

TOOLS = (
    "apt-utils ca-certificates cmake createrepo-c debian-archive-keyring e2fsprogs g++ gnupg iproute2 "
    "libarchive-tools libc6-dev libibverbs-dev make makepkg mmdebstrap nftables openssh-client openssl "
    "pacman-package-manager parallel procps qemu-system-x86 rpm systemd-container time"
).split()
# No nftables, iptables, pip or venv: the roles must bring what they need.
INSTALLED = "ca-certificates dbus iproute2 openssh-server procps python3 sudo systemd systemd-sysv"
MIRRORED = (
    "cmake dnf firewalld g++ haproxy iptables make nftables pacman-package-manager python3-venv rpm ufw"
)
# No debug data, no inlining, and none of the cloud and desktop features, to compile sooner.
GO_SHORTCUTS = ("-gcflags=all=-dwarf=false -l", "-tags=ts_omit_aws,ts_omit_kube,ts_omit_systray,ts_omit_tpm")
# Served by an index of its own, as a GPU vendor's torch is.
EXTRA_PACKAGE = "tabulate"
HYDRA = "hydra-core>=1.3,<1.4"


def build_for_drills():
    install_tools(["chromium"])
    toolchain.provide(CACHE / "toolchain")
    cached("slurm-strict", slurm_image.build_strict, (SOURCE / "slurm_image.py").read_text())
    cached("cuda", cuda.build, cuda.PACKAGES)
    cached("storage", storage.build, storage.MIRRORED, storage.TUNE)
    for name, (builder, *inputs) in science.BUILDS.items():
        cached(f"programs/{name}", builder, *inputs)
    cached("programs/prometheus", prometheus.build, prometheus.PACKAGE)
    build_for_serving()
    cached("containers", registry.build, registry.MIRRORED, str(vllm.PROGRAM))
    other_hosts.build(cached)
    for name, (python, requirement) in ANSIBLES.items():
        cached(name, functools.partial(build_controller, python, requirement), python, requirement)


def build_for_serving():
    cached("programs/vllm", vllm.build, vllm.INPUTS)
    cached("programs/vllm-lab", vllm.build_plugin, vllm.INPUTS, *vllm.plugin_inputs())
    cached("converter", converter.build, converter.PACKAGES)
    cached("weights", functools.partial(converter.download, llama.MODEL_NAME), llama.MODEL_NAME)


def build_controller(python, requirement, folder):
    run(
        "micromamba", "create", "--yes", "--prefix", folder / "env", "--channel", "conda-forge", python, "pip"
    )
    run(folder / "env/bin/python", "-m", "pip", "install", requirement, "-r", REPOSITORY / "requirements.txt")


def build_all(parts):
    """`parts` are among tools, hosts and model."""
    install_tools(TOOLS)
    toolchain.provide(CACHE / "toolchain")
    # Side by side, since the images wait on the network and the disk while the others compile.
    with ThreadPoolExecutor() as pool:
        chains = {"tools": [], "hosts": [_images_and_packages, _tailscale], "model": [_llama]}
        for job in [pool.submit(chain) for part in parts or chains for chain in chains[part]]:
            job.result()


def _images_and_packages():
    for suite in SUITES:
        cached(suite, build_image, INSTALLED, MIRRORED)
    cached("spark", spark_image.build, (SOURCE / "spark_image.py").read_text())
    cached("slurm", slurm_image.build, (SOURCE / "slurm_image.py").read_text())
    requirements = [
        (REPOSITORY / name).read_text() for name in ("requirements.txt", "requirements-local.txt")
    ]
    cached("pip", build_indexes, EXTRA_PACKAGE, OLDER_RAY, "ray[data]", *requirements)
    cached("python", build_portable_python, FLEET_PYTHON)
    cached("programs/hydra", build_hydra, HYDRA)


def _tailscale():
    go_sources = sorted(path for path in (SOURCE / "tailscale").rglob("*") if path.is_file())
    go_sources = [path.read_text() for path in go_sources]
    cached("bin", build_tailscale, *go_sources)
    cached("tailscale", vendor_repository.build, *go_sources, (SOURCE / "vendor_repository.py").read_text())


def _llama():
    cached("llama", llama.build_programs, llama.RECIPE)
    cached("converter", converter.build, converter.PACKAGES)
    cached("model", llama.build_model, llama.MODEL_NAME)
    cached("embedding", embedding.build, embedding.MODEL_NAME)


def cached(name, builder, *inputs):
    """Build CACHE/name unless a finished build from the same inputs is there."""
    folder, stamp = CACHE / name, CACHE / f"{name}.done"
    digest = hashlib.sha256(json.dumps(inputs).encode()).hexdigest()
    if stamp.exists() and stamp.read_text() == digest:
        return
    print(f"lab: building {name}", flush=True)
    stamp.unlink(missing_ok=True)
    run("rm", "-rf", "--one-file-system", folder)
    folder.mkdir(parents=True)
    builder(folder)
    stamp.write_text(digest)


def install_tools(tools):
    query = ["dpkg-query", "--show", "--showformat=${db:Status-Status}\n", *tools]
    if subprocess.run(query, capture_output=True, text=True).stdout.split() == ["installed"] * len(tools):
        return
    print("lab: installing", *tools, flush=True)
    # An unrelated dead source makes the update fail; the install says whether that matters.
    subprocess.run(["apt-get", "update", "-qq"])
    environment = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
    run("apt-get", "install", "--yes", "--no-install-recommends", *tools, env=environment)


def build_image(folder):
    debian.bootstrap(folder, folder.name, INSTALLED, MIRRORED)


def build_tailscale(folder):
    run(
        *(
            "go",
            "build",
            "-buildvcs=false",
            "-ldflags=-s -w",
            *GO_SHORTCUTS,
            "-o",
            f"{folder}/",
            "tool",
            "./saas",
        ),
        cwd=SOURCE / "tailscale",
        env={**os.environ, "CGO_ENABLED": "0"},
    )


def build_indexes(folder):
    """A wheelhouse, the same wheels as a package index, and a second index with one extra package."""
    download = (sys.executable, "-m", "pip", "download", "--only-binary=:all:", "--python-version")
    requirements = ("-r", "requirements.txt", "-r", "requirements-local.txt", "ray[data]")
    run(*download, FLEET_PYTHON, "--dest", folder / "wheels", *requirements, cwd=REPOSITORY)
    run(*download, FLEET_PYTHON, "--dest", folder / "wheels", f"ray[default]=={OLDER_RAY}")
    run(*download, FLEET_PYTHON, "--dest", folder / "extra" / EXTRA_PACKAGE, EXTRA_PACKAGE)
    for wheel in (folder / "wheels").iterdir():
        project = folder / "simple" / re.sub(r"[_.]+", "-", wheel.name.split("-")[0]).lower()
        project.mkdir(parents=True, exist_ok=True)
        (project / wheel.name).hardlink_to(wheel)


def build_hydra(folder):
    run(sys.executable, "-m", "pip", "install", "--target", folder, HYDRA)


def build_portable_python(folder):
    """Debian 12's interpreter, packed and listed as one of uv's downloads."""
    root, name = CACHE / "bookworm/root", f"python{FLEET_PYTHON}"
    archive = folder / "cpython.tar.gz"
    with tarfile.open(archive, "w:gz", compresslevel=1, dereference=True) as tar:
        tar.add(root / "usr/bin" / name, f"python/bin/{name}")
        for entry in (root / "usr/lib" / name).iterdir():
            if not entry.is_symlink():
                tar.add(entry, f"python/lib/{name}/{entry.name}")
    version = run("chroot", root, name, "--version").split()[1]
    major, minor, patch = map(int, version.split("."))
    entry = {
        "name": "cpython",
        "arch": {"family": platform.machine(), "variant": None},
        "os": "linux",
        "libc": "gnu",
        "major": major,
        "minor": minor,
        "patch": patch,
        "prerelease": "",
        "url": f"{MIRROR_URL}/python/{archive.name}",
        "sha256": hashlib.sha256(archive.read_bytes()).hexdigest(),
        "variant": None,
    }
    write(folder / "downloads.json", json.dumps({f"cpython-{version}-linux-{platform.machine()}-gnu": entry}))
