"""What the storage drill does on the virtual Sparks."""

import shlex

from tests.integration.steps import on, put, try_on
from tests.lab import control, sparks, storage

# No id means the same account on both hosts. Ray's user is made by hand, since Ray does not fit here.
ACCOUNTS = {
    "spark1": {"sam": 1001, "eve": 1002, "meshfleet-ray": 901},
    "spark2": {"sam": 1002, "eve": 1001, "meshfleet-ray": 902},
}
MEMBERS = ("pat", "sam", "meshfleet-ray")
LEFTOVERS = (
    "find /etc /opt /var/lib /srv -name '*meshfleet*' -not -path '/var/lib/systemd/*'; "
    "getent passwd meshfleet-storage; grep meshfleet /proc/mounts; "
    "systemctl list-units --all --no-legend '*meshfleet*'; true"
)


def boot(*hosts):
    sparks.create(hosts)
    for host in hosts:
        script = f"printf %s '{storage.APT_SOURCE}' > /etc/apt/sources.list.d/storage.list\n"
        script += "".join(f"useradd -M -u {uid} {name} 2>&-\n" for name, uid in ACCOUNTS[host].items())
        as_root(host, script)
        put(host, "/etc/ssl/certs/lab.pem", control.CERTIFICATE.read_text())


def as_root(host, script):
    return on(host, "sudo sh -e", script.encode())


def command_of(account, script):
    return f"setpriv --reuid={account} --regid={account} --init-groups sh -ec {shlex.quote(script)}"


def try_as(host, account, script):
    return try_on(host, f"sudo {command_of(account, script)}")


def leftovers(host):
    return on(host, "sudo sh", LEFTOVERS.encode())


def outside_listeners(host):
    """TCP and UDP ports, less that of Soft-RoCE."""
    lines = on(host, "ss -Hltun").splitlines()
    return {int(line.split()[4].rpartition(":")[2]) for line in lines if "127.0.0." not in line} - {4791}
