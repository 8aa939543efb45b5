"""What the scenarios do as a user would: run playbooks, and commands over SSH."""

import json
import os
import re
import shlex
import subprocess
from dataclasses import dataclass

from tests.lab import control, machines
from tests.lab.layout import CACHE, CONTROL_URL, MIRROR_URL, REPOSITORY, STATE
from tests.lab.shell import run

OUTPUT = STATE / "output"
CLONE = "my fleet"
# For a run in a clone on a host, which the lab's environment does not reach.
ANSIBLES_OUTPUT = "ANSIBLE_STDOUT_CALLBACK=default"


@dataclass(frozen=True)
class Run:
    status: int
    text: str

    def succeeded(self):
        assert self.status == 0, self.text[-6000:]
        return self

    def failed(self, *phrases):
        assert self.status != 0, self.text[-6000:]
        return self.says(*phrases)

    def says(self, *phrases):
        for phrase in phrases:
            assert phrase in " ".join(self.text.split()), self.text[-6000:]
        return self

    @property
    def changed(self):
        """The hosts that the recap says were changed."""
        counts = re.findall(r"^(\S+)\s+: ok=\d+\s+changed=(\d+)", self.text, re.MULTILINE)
        assert counts, self.text[-6000:]
        return {host for host, count in counts if count != "0"}


def attempt(argv, stdin=b"", **options):
    # Only against hangs: one run compiles llama.cpp, which can take over 15 minutes on busy cores.
    done = subprocess.run(
        argv, input=stdin, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=2400, **options
    )
    return Run(done.returncode, done.stdout.decode(errors="replace"))


def try_on(host, command, stdin=b""):
    return attempt(machines.ssh_command(host, command), stdin)


def on(host, command, stdin=b""):
    return try_on(host, command, stdin).succeeded().text.strip()


def put(host, path, text, mode="644"):
    on(host, f"sudo install -D -m {mode} /dev/stdin {shlex.quote(path)}", text.encode())


def apt_install(host, packages):
    on(host, f"sudo apt-get update; sudo apt-get install -y --no-install-recommends {packages}")


@dataclass(frozen=True)
class Fleet:
    """A scenario's inventory. `more` is a second inventory, laid over it."""

    scenario: str

    def play(self, playbook, *options, **variables):
        argv, environment = self._command(playbook, *options, **variables)
        return attempt(argv, cwd=REPOSITORY, env=environment)

    def begin(self, playbook, *options, **variables):
        """Start a run in a process group of its own, with its output in a pipe."""
        argv, environment = self._command(playbook, *options, **variables)
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen(
            argv, cwd=REPOSITORY, env=environment, text=True, start_new_session=True, **pipes
        )

    def _command(self, playbook, *options, more=None, **variables):
        inventories = [f"--inventory=extensions/molecule/{self.scenario}/inventory"]
        if more:
            (STATE / "more.json").write_text(json.dumps(more))
            inventories.append(f"--inventory={STATE}/more.json")
        # A file, so that secrets among them stay off the command line.
        (STATE / "variables.json").write_text(json.dumps({"meshfleet_output": str(OUTPUT), **variables}))
        argv = ["ansible-playbook", *inventories, f"playbooks/{playbook}.yml", f"-e@{STATE}/variables.json"]
        return [*argv, *options], plain_environment(ANSIBLE_CONFIG=str(REPOSITORY / "ansible.cfg"))


def plain_environment(**more):
    return {**{k: v for k, v in os.environ.items() if k not in ("ANSIBLE_FORCE_COLOR", "PY_COLORS")}, **more}


def host_variables(host, **variables):
    """An inventory to lay over a scenario's."""
    return {"all": {"hosts": {host: variables}}}


def asleep(host):
    return host_variables(host, ansible_port=9)


def saved_report(name, subject):
    reports = json.loads((OUTPUT / f"{name}.json").read_text())["reports"]
    return next(report for report in reports if report["subject"] == subject)


def saved(name, subject):
    """A saved report's items by host, and its problems."""
    report = saved_report(name, subject)
    return {item["host"]: item for item in report["items"]}, report["problems"]


def join_by_hand(host, options=""):
    """Install Tailscale and log in as its own instructions say, without the collection."""
    on(
        host,
        f"python3 -c 'import urllib.request as u, sys; u.urlretrieve(*sys.argv[1:])' {_deb_url()} ts.deb",
    )
    apt_install(host, "./ts.deb")
    on(host, "sudo systemctl enable --now tailscaled")
    login = f"--login-server={CONTROL_URL} --auth-key={control.new_key()}"
    on(host, f"sudo tailscale up {login} --timeout=60s {options}")


def _deb_url():
    deb = next((CACHE / "tailscale/debian/pool").iterdir())
    return f"{MIRROR_URL}/tailscale/debian/pool/{deb.name}"


def leftovers(host):
    """Our files, users, processes and units, and the nftables package."""
    places = "/etc /opt /usr/local /var/lib"
    return on(
        host,
        f"sudo find {places} -name '*meshfleet*' -o -name 'tailscale*' -not -path '/var/lib/systemd/*'; "
        "ls -d /var/cache/tailscale 2>/dev/null; "
        "(getent passwd; getent group) | grep meshfleet; "
        "ps -eo comm | grep -E 'ray|tailscale|llama|ggml|nft'; "
        "pgrep -f '[/]meshfleet/.*pyz'; "
        "systemctl list-units --all --no-legend 'meshfleet*'; which nft; true",
    ).split()


def tailnet_address(host):
    return on(host, "tailscale ip -4")


def open_ports(host, address, ports):
    """Which of a lab host's ports another lab host can connect to."""
    script = (
        "import concurrent.futures, socket, sys\n"
        "def is_open(port):\n"
        "    with socket.socket(socket.AF_INET6 if ':' in sys.argv[1] else socket.AF_INET) as probe:\n"
        "        probe.settimeout(3)\n"
        "        return port if probe.connect_ex((sys.argv[1], int(port))) == 0 else ''\n"
        "print(*concurrent.futures.ThreadPoolExecutor(32).map(is_open, sys.argv[2:]))\n"
    )
    return set(
        map(int, on(host, f"python3 - {address} {' '.join(map(str, ports))}", script.encode()).split())
    )


def pack_working_tree():
    """What a commit of everything would hold, as a tar file."""
    listing = ("ls-files", "--cached", "--others", "--exclude-standard")
    files, archive = run("git", "-c", "safe.directory=*", *listing, cwd=REPOSITORY), STATE / "clone.tar"
    run("tar", "--create", "--ignore-failed-read", "-f", archive, "-T-", input=files, cwd=REPOSITORY)
    return archive


def set_up_clone(host):
    """Copy the working tree to a host as a fresh clone, and run `make setup` there as the login user."""
    on(host, f"mkdir '{CLONE}'; tar -x -C '{CLONE}'", pack_working_tree().read_bytes())
    apt_install(host, "make python3-venv")
    on(host, f"PIP_INDEX_URL={MIRROR_URL}/pip/simple PIP_TRUSTED_HOST=mirror.lab make -C '{CLONE}' setup")
