"""The lab's own PID, mount and network namespaces.

Every lab process descends from the sandbox's first one, so the kernel ends them all, with their mounts
and links, however the run ends. The network has no route out.
"""

import fcntl
import os
import signal
import subprocess
import sys
from pathlib import Path

from . import control, machines
from .layout import (
    ALL_SPARKS,
    CACHE,
    CGROUP,
    GATEWAY,
    HOSTS_FILE,
    LOGIN_USER,
    NAME,
    REPOSITORY,
    STATE,
)
from .shell import run, spawn, write

LOCK = Path("/run/lock", NAME)


def launch(command):
    """Run a command in a new sandbox, and return its exit status."""
    with LOCK.open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            sys.exit("lab: another lab is running on this machine; end it, or name this one in MESHFLEET_LAB")
        remove_leftovers()
        sandbox = subprocess.Popen(
            [
                *("setpriv", "--pdeathsig", "KILL"),
                *("unshare", "--pid", "--net", "--mount", "--mount-proc", "--kill-child"),
                *(sys.executable, "-m", "tests.lab", "init", *command),
            ]
        )
        for number in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda *_: sandbox.kill())
        # Ctrl-C is for the command; the sandbox ends when that does.
        signal.signal(signal.SIGINT, lambda *_: None)
        status = sandbox.wait()
        remove_leftovers()
        return status


def remove_leftovers():
    """Files and empty cgroups are all that can outlive a sandbox."""
    script = f"""
        mount -t cgroup2 none /sys/fs/cgroup
        for attempt in $(seq 50); do
            test -d /sys/fs/cgroup/{CGROUP} || exit 0
            find /sys/fs/cgroup/{CGROUP} -depth -type d -delete || sleep 0.2
        done
        exit 1
    """
    run("unshare", "--mount", "sh", "-ec", script)
    run("rm", "-rf", "--one-file-system", STATE)


def init(command):
    """The sandbox's first process: start the services, run the command, and reap orphans until it ends."""
    STATE.mkdir(mode=0o700)
    isolate()
    write_ssh_configuration()
    spawn(STATE / "mirror.log", sys.executable, "-m", "http.server", "-b", GATEWAY, "-d", CACHE, "80")
    control.start()
    signal.signal(signal.SIGINT, lambda *_: None)
    child = subprocess.Popen(command, cwd=REPOSITORY, env=controller_environment())
    while True:
        pid, status = os.wait()
        if pid == child.pid:
            return os.waitstatus_to_exitcode(status)


def isolate():
    run("mount", "-t", "tmpfs", "tmpfs", "/run")
    run("mount", "-t", "cgroup2", "none", "/sys/fs/cgroup")
    hosts = "".join(f"{host.address} {name}\n" for name, host in (machines.CONTAINERS | ALL_SPARKS).items())
    write(STATE / "hosts", HOSTS_FILE + hosts)
    run("mount", "--bind", STATE / "hosts", "/etc/hosts")
    # Hosts route everything here, so that a test can see their stray packets. None goes further.
    links = f"link set lo up\nlink add lan type bridge\naddress add {GATEWAY}/24 dev lan\nlink set lan up\n"
    run("ip", "-batch", "-", input=links)


def write_ssh_configuration():
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", STATE / "id")
    write(
        STATE / "ssh_config",
        f"User {LOGIN_USER}\nIdentityFile {STATE}/id\nIdentitiesOnly yes\nStrictHostKeyChecking no\n"
        f"UserKnownHostsFile /dev/null\nLogLevel ERROR\nServerAliveInterval 10\n",
    )


def controller_environment():
    return {
        **os.environ,
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "ANSIBLE_CONFIG": str(REPOSITORY / "ansible.cfg"),
        # Tests read its recap and its task banners.
        "ANSIBLE_STDOUT_CALLBACK": "default",
        # Jobs on this machine itself leave nothing in its user's home or crontab.
        "MESHFLEET_JOB_RECORD": str(STATE / "jobs"),
        "MESHFLEET_START_AT_BOOT": "no",
        # Molecule replaces the configuration file with one of its own.
        "ANSIBLE_COLLECTIONS_PATH": str(REPOSITORY / ".venv/collections"),
        "ANSIBLE_PYTHON_INTERPRETER": "auto_silent",
        "ANSIBLE_HOME": str(STATE / "ansible"),
        "ANSIBLE_SSH_CONTROL_PATH_DIR": str(STATE / "connections"),
        "ANSIBLE_SSH_COMMON_ARGS": f"-F {STATE}/ssh_config",
        "MOLECULE_COMMAND_BORDERS": "false",
        "MOLECULE_EPHEMERAL_DIRECTORY": str(STATE / "molecule"),
        "LAB_AUTH_KEY": control.new_key("--reusable", "--tags=tag:fleet"),
    }
