"""Lab hosts: systemd and sshd under systemd-nspawn, each on an overlay and in a network namespace."""

import contextlib
import json
import os
import signal
import subprocess
from pathlib import Path

from . import control, serve_hosts
from .layout import (
    CACHE,
    CGROUP,
    CROWD,
    GATEWAY,
    HOSTS_FILE,
    LOGIN_USER,
    MACHINES,
    PROGRAMS,
    SITE_HOME,
    SITES,
    STATE,
)
from .shell import run, spawn, wait_until, write

CONTAINERS = MACHINES | SITES | CROWD | serve_hosts.SERVE
# Notes where service users and the login user send packets. Root and apt have lower ids.
WATCH = """
table inet lab_watch {
    set ipv4 { type ipv4_addr; flags dynamic; }
    set ipv6 { type ipv6_addr; flags dynamic; }
    chain output {
        type filter hook output priority -10;
        oif lo accept
        meta skuid >= 900 ct direction original add @ipv4 { ip daddr }
        meta skuid >= 900 ct direction original add @ipv6 { ip6 daddr }
    }
}
"""


def destinations(name):
    """Every address that the host's unprivileged users have tried since it booted."""
    listing = json.loads(
        run("ip", "netns", "exec", name, "nft", "--json", "list", "table", "inet", "lab_watch")
    )
    return {address for item in listing["nftables"] for address in item.get("set", {}).get("elem", [])}


def root_of(name):
    return STATE / name / "root"


def ssh_command(name, command):
    return ["ssh", "-F", str(STATE / "ssh_config"), name, command]


def as_root(name, *argv):
    """Run a program as a host's administrator, also where the login user has no sudo."""
    init = (
        next(Path("/sys/fs/cgroup", CGROUP, name).glob("**/init.scope/cgroup.procs")).read_text().split()[0]
    )
    return run("nsenter", f"--target={init}", "--all", *argv)


def create(names, binds=None):
    """Boot bare hosts, replacing any of the same name. `binds` has each shared folder's path in them."""
    destroy(names)
    for name in names:
        _lay_out(CONTAINERS[name])
    _boot(names, binds)


def destroy(names):
    for name in names:
        if (STATE / name).exists():
            _halt(name)
            run("umount", root_of(name))
            run("umount", "--lazy", STATE / name)
            (STATE / name).rmdir()


def reboot(names):
    """A new network namespace too, so that no link or firewall rule survives."""
    for name in names:
        _halt(name)
    _boot(names)


@contextlib.contextmanager
def unplugged(name):
    """Its packets vanish, and it is not told."""
    run("ip", "link", "set", name, "nomaster")
    try:
        yield
    finally:
        run("ip", "link", "set", name, "master", "lan")


@contextlib.contextmanager
def suspended(name):
    """As a laptop with its lid closed: no process runs, and no packet arrives."""
    freeze = Path("/sys/fs/cgroup", CGROUP, name, "cgroup.freeze")
    with unplugged(name):
        freeze.write_text("1")
        try:
            yield
        finally:
            freeze.write_text("0")


def _lay_out(machine):
    folder, root = STATE / machine.name, root_of(machine.name)
    # In memory: writing and deleting Ray's many files on a disk would take minutes.
    folder.mkdir()
    run("mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", folder)
    for part in ("upper", "work", "root"):
        (folder / part).mkdir(parents=True)
    layers = f"lowerdir={CACHE / machine.image}/root,upperdir={folder}/upper,workdir={folder}/work"
    run("mount", "-t", "overlay", "overlay", "-o", layers, root)
    write(root / "etc/hostname", f"{machine.name}\n")
    known = "".join(f"{host.address} {name}\n" for name, host in SITES.items())
    write(
        root / "etc/hosts", HOSTS_FILE + (known if machine.name in SITES else f"127.0.1.1 {machine.name}\n")
    )
    write(root / "etc/resolv.conf", f"nameserver {GATEWAY}\n")
    # The lab has no DNS, and apt would wait for it.
    write(root / "etc/apt/apt.conf.d/lab", 'Acquire::EnableSrvRecords "false";\n')
    if machine.name not in SITES:
        write(root / "etc/sudoers.d/lab", f"{LOGIN_USER} ALL=(ALL) NOPASSWD: ALL\n", 0o440)
    write(root / "etc/ssl/certs/lab.pem", control.CERTIFICATE.read_text())
    write(root / "etc/ssh/lab_keys", (STATE / "id.pub").read_text())
    write(root / "etc/ssh/sshd_config.d/lab.conf", "AuthorizedKeysFile /etc/ssh/lab_keys\n")
    run("chroot", root, "/usr/sbin/useradd", "--create-home", "--shell=/bin/bash", LOGIN_USER)
    if machine.name in SITES and not SITE_HOME.exists():
        run("cp", "--archive", root / "home", SITE_HOME)


def _boot(names, binds=None):
    for name in names:
        _plug_in(CONTAINERS[name])
        cgroup = Path("/sys/fs/cgroup", CGROUP, name)
        cgroup.mkdir(parents=True, exist_ok=True)
        container = spawn(
            STATE / name / "console.log",
            *("sh", "-ec", f'echo $$ > {cgroup}/cgroup.procs; exec "$@"', "sh"),
            *("env", "SYSTEMD_NSPAWN_API_VFS_WRITABLE=network", "SYSTEMD_NSPAWN_UNIFIED_HIERARCHY=1"),
            *("systemd-nspawn", "--boot", "--register=no", "--keep-unit", "--console=pipe"),
            *("--resolv-conf=off", "--link-journal=no", "--capability=CAP_NET_ADMIN"),
            *(f"--machine={name}", f"--directory={root_of(name)}"),
            *([f"--bind={SITE_HOME}:/home"] if name in SITES else []),
            *(serve_hosts.nspawn_options(name) if name in serve_hosts.SERVE else []),
            *(f"--bind={folder}:{path}" for folder, path in (binds or {}).items()),
            f"--bind-ro={PROGRAMS}",
            f"--network-namespace-path=/run/netns/{name}",
        )
        write(STATE / name / "pid", str(container.pid))
    for name in names:
        probe = ssh_command(name, "true")
        wait_until(lambda probe=probe: subprocess.run(probe, capture_output=True).returncode == 0, name)


def _plug_in(machine):
    name = machine.name
    run("ip", "netns", "add", name)
    run("ip", "link", "add", name, "up", "master", "lan", "type", "veth", "peer", "eth0", "netns", name)
    setup = f"link set lo up\nlink set eth0 up\naddress add {machine.address}/24 dev eth0\n"
    run("ip", "-netns", name, "-batch", "-", input=f"{setup}route add default via {GATEWAY}\n")
    run("ip", "netns", "exec", name, "nft", "--file", "-", input=WATCH)
    run("ip", "neighbour", "flush", "dev", "lan")


def _halt(name):
    cgroup = Path("/sys/fs/cgroup", CGROUP, name)
    os.kill(int((STATE / name / "pid").read_text()), signal.SIGTERM)
    wait_until(lambda: "populated 0" in (cgroup / "cgroup.events").read_text(), f"{name} to halt")
    run("find", cgroup, "-depth", "-type", "d", "-delete")
    run("ip", "link", "delete", name)
    run("ip", "netns", "delete", name)
