"""A Mac works as the controller, and is refused as a host. Here it is Python without Linux's own parts."""

import subprocess
import sys

from tests.lab.layout import REPOSITORY

AS_A_MAC = """
import fcntl, importlib, os, pathlib, select, socket, sys
from ansible.module_utils import basic
import ansible.plugins.action, ansible.plugins.inventory
LINUX_ONLY = {
    os: "getxattr setxattr removexattr sched_getaffinity O_PATH O_TMPFILE pidfd_open copy_file_range "
    "posix_fadvise posix_fallocate fdatasync memfd_create",
    fcntl: "F_OFD_SETLK F_OFD_SETLKW F_OFD_GETLK FICLONE",
    socket: "AF_PACKET AF_NETLINK SOCK_NONBLOCK TCP_KEEPIDLE TCP_USER_TIMEOUT",
    select: "epoll",
}
for module, names in LINUX_ONLY.items():
    for name in names.split():
        vars(module).pop(name, None)
PLUGINS = "ansible_collections.meshfleet.compute.plugins"
for kind in ("action", "callback", "filter", "inventory", "modules"):
    for file in pathlib.Path("plugins", kind).glob("*.py"):
        importlib.import_module(f"{PLUGINS}.{kind}.{file.stem}")
sys.platform = "darwin"
basic._ANSIBLE_ARGS, basic._ANSIBLE_PROFILE = b'{"ANSIBLE_MODULE_ARGS": {}}', "legacy"
importlib.import_module(f"{PLUGINS}.modules.compute_facts").main()
"""


def test_every_plugin_loads_and_a_module_says_that_hosts_run_linux():
    done = subprocess.run(
        [sys.executable, "-c", AS_A_MAC],
        cwd=REPOSITORY,
        env={"PYTHONPATH": str(REPOSITORY / ".venv/collections"), "LANG": "C.UTF-8"},
        capture_output=True,
        text=True,
    )
    assert "Hosts must run Linux, and this one runs darwin" in done.stdout, done.stderr
    assert "can still be their controller" in done.stdout
