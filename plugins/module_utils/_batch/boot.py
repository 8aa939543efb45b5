"""Starting a command at boot, as an ordinary user: by the user's own systemd, or else by cron."""

from __future__ import annotations

import contextlib
import getpass
import os
import shlex
import socket
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from .._host import systemd
from .._host.changes import MANAGED
from .._host.host import Host, wait_for
from . import folder as files

# If it is `no`, nothing is installed.
VARIABLE = "MESHFLEET_START_AT_BOOT"
CRON_MARK = "# meshfleet.compute: removed when its jobs have ended"
UNIT = """\
# {managed}
[Unit]
Description=Carry on with meshfleet's batch jobs
ConditionHost={host}

[Service]
# It lasts as long as any process that it has started.
Type=forking
GuessMainPID=no
TimeoutStartSec=infinity
OOMPolicy=continue
TasksMax=infinity
ExecStart={command}
"""


@dataclass(frozen=True)
class Hook:
    """What was installed."""

    # The link that enables a user's unit, or a line of the crontab.
    unit_link: str = ""
    cron_line: str = ""
    # Whether the user's systemd starts at boot only because we asked for that.
    enabled_linger: bool = False


def install(host: Host, command: Sequence[str]) -> tuple[Hook | None, list[str]]:
    """Return the hook, or else a warning."""
    if os.environ.get(VARIABLE) == "no":
        return None, []
    user = getpass.getuser()
    lingers = host.path(f"/var/lib/systemd/linger/{user}").exists()
    if lingers and _has_user_manager(host):
        return _install_unit(command), []
    if hook := _install_cron_line(host, command):
        return hook, []
    if not systemd.is_running(host):
        # A container, which does not boot.
        return None, []
    if not lingers and _loginctl(host, "enable-linger"):
        if wait_for(lambda: _has_user_manager(host), 5, 0.1):
            return replace(_install_unit(command), enabled_linger=True), []
        _loginctl(host, "disable-linger")
    return None, [
        "Jobs will not carry on by themselves after a reboot of this host, which lets "
        f"{user} start nothing at boot. Install cron, or run `sudo loginctl enable-linger {user}`."
    ]


def remove(host: Host, hook: Hook) -> None:
    if hook.cron_line and (lines := _crontab(host)):
        rest = "".join(line for line in lines if line.rstrip("\n") != hook.cron_line)
        host.run(["crontab", "-" if rest else "-r"], stdin=rest)
    if hook.unit_link:
        link = Path(hook.unit_link)
        link.unlink(missing_ok=True)
        (link.parent.parent / link.name).unlink(missing_ok=True)
        # Last, since it may end this process. A service that the user has enabled may count on it by now.
        if hook.enabled_linger and not any(link.parent.glob("*")):
            with contextlib.suppress(OSError):
                link.parent.rmdir()
            _loginctl(host, "disable-linger")


def _loginctl(host: Host, verb: str) -> bool:
    return host.run(["loginctl", "--no-ask-password", verb, getpass.getuser()], timeout=30).ok


def _has_user_manager(host: Host) -> bool:
    """Without pam_systemd it fails to start."""
    return host.run(["systemctl", "--quiet", "is-active", f"user@{os.getuid()}.service"]).ok


def _install_unit(command: Sequence[str]) -> Hook:
    """The user's systemd reads it at boot, so it need not be told."""
    here = socket.gethostname()
    link = Path.home() / f".config/systemd/user/default.target.wants/meshfleet-jobs-{here}.service"
    link.parent.mkdir(parents=True, exist_ok=True)
    text = UNIT.format(managed=MANAGED, host=here, command=" ".join(map(_for_systemd, command)))
    files.replace(link.parent.parent / link.name, text.encode(), 0o644)
    link.unlink(missing_ok=True)
    link.symlink_to(f"../{link.name}")
    return Hook(unit_link=str(link))


def _for_systemd(word: str) -> str:
    escapes = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "%": "%%", "$": "$$"}
    return f'"{"".join(escapes.get(letter, letter) for letter in word)}"'


def _install_cron_line(host: Host, command: Sequence[str]) -> Hook | None:
    text = shlex.join(command)
    # Cron gives these a meaning of its own, even inside quotes.
    if not host.path("/run/crond.pid").exists() or any(letter in text for letter in "%\n\\"):
        return None
    if (lines := _crontab(host)) is None:
        return None
    ours = f"@reboot {text} > /dev/null 2>&1 {CRON_MARK}"
    table = "".join(line for line in lines if line.rstrip("\n") != ours)
    return Hook(cron_line=ours) if host.run(["crontab", "-"], stdin=f"{ours}\n{table}").ok else None


def _crontab(host: Host) -> list[str] | None:
    """None if it cannot be read, or could not be written back as it is."""
    listed = host.run(["crontab", "-l"])
    if not listed.ok:
        return [] if "no crontab" in listed.stderr else None
    return None if "\ufffd" in listed.stdout else listed.stdout.splitlines(keepends=True)
