"""Virtual Sparks: QEMU guests with Soft-RoCE on four ports that have the real ones' names.

The machine's own kernel may lack tc flower and RDMA, so containers will not do.
"""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
from pathlib import Path

from .layout import ALL_SPARKS, CACHE, GATEWAY, HOSTS_FILE, LOGIN_USER, SPARK_PORTS, STATE
from .machines import ssh_command
from .shell import run, spawn, wait_until, write

IMAGE = CACHE / "spark"
MANAGEMENT = "enP7s7"
KERNEL_OPTIONS = "console=ttyS0 quiet mitigations=off cryptomgr.notests nokaslr norandmaps"
BOOT_SECONDS = 600


def tap(name, port):
    return f"{name}p{port.port}f{port.function}"


def mac(name, port=None):
    last = 0xFF if port is None else 4 * port.function + port.port
    return f"02:5a:00:00:{list(ALL_SPARKS).index(name) + 1:02x}:{last:02x}"


def running():
    return [name for name in ALL_SPARKS if (STATE / name).exists()]


def create(names):
    """Boot bare guests with no cable plugged in, replacing any of the same name."""
    destroy(names)
    for name in names:
        _start(ALL_SPARKS[name])
    for name in names:
        wait_until(lambda name=name: _boot_id(name), name, BOOT_SECONDS)


def destroy(names):
    for name in names:
        if (STATE / name).exists():
            os.kill(int((STATE / name / "pid").read_text()), signal.SIGKILL)
            for link in (name, *(tap(name, port) for port in SPARK_PORTS)):
                run("ip", "link", "delete", link)
            shutil.rmtree(STATE / name)


def reboot(names):
    before = {name: _boot_id(name) for name in names}
    for name in names:
        subprocess.run(ssh_command(name, "sudo systemctl reboot"), capture_output=True)
    for name in names:
        wait_until(lambda name=name: _boot_id(name) not in ("", before[name]), name, BOOT_SECONDS)


@contextlib.contextmanager
def suspended(name):
    """No process runs, and no packet is answered."""
    _monitor(name, "stop")
    try:
        yield
    finally:
        _monitor(name, "cont")


def set_carrier(name, port, present):
    _monitor(name, f"set_link {tap(name, port)} {'on' if present else 'off'}")


def _boot_id(name):
    # Logins are refused until the boot is nearly done, and a guest that is shutting down may never answer.
    probe = ["timeout", "30", *ssh_command(name, "cat /proc/sys/kernel/random/boot_id")]
    return subprocess.run(probe, stdin=subprocess.DEVNULL, capture_output=True, text=True).stdout


def _monitor(name, command):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(30)
        connection.connect(str(STATE / name / "monitor"))
        connection.sendall(f"{command}\n".encode())
        said = b""
        while said.count(b"(qemu)") < 2:
            said += connection.recv(4096)


def _start(spark):
    name, folder = spark.name, STATE / spark.name
    shutil.copytree(IMAGE / "ramdisk", folder / "ramdisk")
    for path, text in _own_files(spark).items():
        write(folder / "ramdisk/own" / path, text, 0o600 if "netplan" in path else 0o644)
    run("bsdtar", "--format=newc", "-cf", folder / "initrd", "-C", folder / "ramdisk", ".")
    cards = {name: f"mac={mac(name)}"}
    cards |= {tap(name, port): f"mac={mac(name, port)}" for port in SPARK_PORTS}
    network = []
    for link, address in cards.items():
        run("ip", "tuntap", "add", link, "mode", "tap")
        Path(f"/proc/sys/net/ipv6/conf/{link}/disable_ipv6").write_text("1")
        run("ip", "link", "set", link, "up", *(("master", "lan") if link == name else ("mtu", "9000")))
        network += ["-netdev", f"tap,id=to-{link},ifname={link},script=no,downscript=no"]
        network += ["-device", f"virtio-net-pci,id={link},netdev=to-{link},romfile=,{address}"]
    guest = spawn(
        folder / "console.log",
        # Not KVM: under nested virtualisation the guest can hang.
        *("env", f"TMPDIR={folder}", "qemu-system-x86_64", "-accel", "tcg", "-m", "768", "-nodefaults"),
        *("-display", "none", "-serial", "stdio", "-monitor", f"unix:{folder}/monitor,server,nowait", "-S"),
        *("-kernel", IMAGE / "vmlinuz", "-initrd", folder / "initrd", "-append", KERNEL_OPTIONS),
        *("-drive", f"file={IMAGE}/disk.img,format=raw,if=virtio,snapshot=on", "-device", "virtio-rng-pci"),
        *network,
    )
    write(folder / "pid", str(guest.pid))
    wait_until((folder / "monitor").exists, f"{name}'s monitor")
    for port in SPARK_PORTS:
        set_carrier(name, port, False)
    _monitor(name, "cont")


def _own_files(spark):
    names = {MANAGEMENT: mac(spark.name), **{port.netdev: mac(spark.name, port) for port in SPARK_PORTS}}
    # A rule, so that the RDMA device also returns after a driver reload.
    soft_roce = "".join(
        f'ACTION=="add", SUBSYSTEM=="net", ATTR{{address}}=="{mac(spark.name, port)}", '
        f'RUN+="/usr/bin/rdma link add {port.rdma_device} type rxe netdev {port.netdev}"\n'
        for port in SPARK_PORTS
    )
    management = f"{spark.address}/24"
    files = {
        "first-boot": f"systemctl --quiet enable {spark.manager}\n"
        + (
            "" if spark.netplan else "rm -r /usr/sbin/netplan /etc/netplan /lib/systemd/*generators/netplan\n"
        ),
        "etc/hostname": f"{spark.name}\n",
        "etc/hosts": f"{HOSTS_FILE}127.0.1.1 {spark.name}\n",
        "etc/apt/apt.conf.d/lab": 'Acquire::EnableSrvRecords "false";\n',
        "etc/sudoers.d/lab": f"{LOGIN_USER} ALL=(ALL) NOPASSWD: ALL\n",
        "etc/ssh/lab_keys": (STATE / "id.pub").read_text(),
        # The default key exchange takes seconds of emulated CPU.
        "etc/ssh/sshd_config.d/lab.conf": "AuthorizedKeysFile /etc/ssh/lab_keys\n"
        "KexAlgorithms curve25519-sha256\n",
        "etc/udev/rules.d/90-lab.rules": f'{soft_roce}SUBSYSTEM=="infiniband_verbs", MODE="0666"\n',
        **{
            f"etc/systemd/network/00-{name}.link": f"[Match]\nMACAddress={address}\n[Link]\nName={name}\n"
            for name, address in names.items()
        },
    }
    if spark.netplan:
        renderer = spark.manager.removeprefix("systemd-")
        files["etc/netplan/00-lab.yaml"] = (
            f"network:\n  version: 2\n  renderer: {renderer}\n  ethernets:\n    {MANAGEMENT}:\n"
            f"      addresses: [{management}]\n      routes: [{{to: default, via: {GATEWAY}}}]\n"
        )
    elif spark.manager == "NetworkManager":
        profile = "etc/NetworkManager/system-connections/lab.nmconnection"
        files["first-boot"] += f"chmod 600 /{profile}\n"
        files[profile] = (
            f"[connection]\nid=lab\ntype=ethernet\ninterface-name={MANAGEMENT}\n"
            f"[ipv4]\nmethod=manual\naddress1={management},{GATEWAY}\n"
        )
    else:
        files["etc/systemd/network/00-lab.network"] = (
            f"[Match]\nName={MANAGEMENT}\n[Network]\nAddress={management}\nGateway={GATEWAY}\n"
        )
    return files
