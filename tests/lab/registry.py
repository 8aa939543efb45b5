"""Debian's container runtimes, its registry, and an image whose `vllm` is the real one in PROGRAMS."""

import contextlib
import gzip
import hashlib
import io
import json
import shutil
import ssl
import tarfile
import urllib.request

from . import control, debian, machines, vllm
from .layout import CACHE, GATEWAY, MIRROR_URL, STATE
from .shell import run, spawn, wait_until, write

RUNTIMES = {"docker": "docker.io docker-cli", "podman": "podman"}
MIRRORED = " ".join([*RUNTIMES.values(), "docker-registry"])
FOLDER = CACHE / "containers"
# The lab's hosts trust the certificate for this name, so no runtime needs to be told of the registry.
ADDRESS = "control.lab:5000"
IMAGE = f"{ADDRESS}/vllm:latest"
LOG = STATE / "registry/log"
OCI = "application/vnd.oci.image"


def build(folder):
    root = debian.bootstrap(folder, "trixie", "dash", MIRRORED)
    run("dpkg", "--extract", next(folder.glob("debs/docker-registry_*.deb")), folder / "registry")
    (root / "usr/local/bin/vllm").symlink_to(vllm.PROGRAM)
    unused = [f"--exclude=./{path}/*" for path in ("dev", "usr/share", "var/lib", "var/cache")]
    run("tar", "--create", "-f", folder / "root.tar", "-C", root, *unused, ".")
    run("gzip", "--fast", folder / "root.tar")
    shutil.rmtree(root)


def install_runtime(host, runtime):
    """Docker or podman, from Debian's packages."""
    script = f"""
        echo 'deb [trusted=yes] {MIRROR_URL}/{FOLDER.name}/debs ./' > /etc/apt/sources.list.d/containers.list
        mkdir -p /etc/containers/containers.conf.d
        # The lab's hosts are given no controller for this limit.
        printf '[containers]\\npids_limit = 0\\n' > /etc/containers/containers.conf.d/lab.conf
        apt-get update
        apt-get install -y --no-install-recommends {RUNTIMES[runtime]}
    """
    if runtime == "docker":
        script += "systemctl enable --now docker"
    run(*machines.ssh_command(host, "sudo sh -ec 'eval \"$(cat)\"'"), input=script)


def start():
    """Start the registry, with the image in it. It ends with the lab."""
    settings = {
        "version": "0.1",
        "storage": {"filesystem": {"rootdirectory": str(LOG.parent / "storage")}},
        "http": {
            "addr": f"{GATEWAY}:5000",
            "tls": {"certificate": str(control.CERTIFICATE), "key": str(control.PRIVATE_KEY)},
        },
    }
    write(LOG.parent / "config.yml", json.dumps(settings))
    spawn(LOG, FOLDER / "registry/usr/bin/docker-registry", "serve", LOG.parent / "config.yml")
    wait_until(_answers, "the registry")
    publish("first")


def publish(release):
    """Point the image's tag at a build that has this text in /release."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        entry = tarfile.TarInfo("release")
        entry.size = len(release.encode())
        tar.addfile(entry, io.BytesIO(release.encode()))
    layers = [(FOLDER / "root.tar.gz").read_bytes(), gzip.compress(packed.getvalue())]
    config = {
        "architecture": run("dpkg", "--print-architecture").strip(),
        "os": "linux",
        # As in vLLM's own image.
        "config": {"Env": ["PATH=/usr/local/bin:/usr/bin:/usr/sbin"], "Entrypoint": ["vllm", "serve"]},
        "rootfs": {"type": "layers", "diff_ids": [_digest(gzip.decompress(layer)) for layer in layers]},
    }
    manifest = {
        "schemaVersion": 2,
        "mediaType": f"{OCI}.manifest.v1+json",
        "config": _upload(json.dumps(config).encode(), f"{OCI}.config.v1+json"),
        "layers": [_upload(layer, f"{OCI}.layer.v1.tar+gzip") for layer in layers],
    }
    _ask("PUT", "vllm/manifests/latest", json.dumps(manifest).encode(), manifest["mediaType"])


def pullers():
    """The addresses that have downloaded a part of the image."""
    return {line.split()[0] for line in LOG.read_text().splitlines() if '] "GET /v2/vllm/blobs/' in line}


def _upload(content, media_type):
    place = _ask("POST", "vllm/blobs/uploads/")["Location"].partition("/v2/")[2]
    _ask("PUT", f"{place}&digest={_digest(content)}", content)
    return {"mediaType": media_type, "digest": _digest(content), "size": len(content)}


def _digest(content):
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def _answers():
    with contextlib.suppress(OSError):
        return _ask("GET", "")
    return None


def _ask(method, path, body=None, media_type="application/octet-stream"):
    url, headers = f"https://{ADDRESS}/v2/{path}", {"Content-Type": media_type}
    context = ssl.create_default_context(cafile=control.CERTIFICATE)
    with urllib.request.urlopen(
        urllib.request.Request(url, body, headers, method=method), context=context
    ) as reply:
        return reply.headers
