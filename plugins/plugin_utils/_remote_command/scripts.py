"""The lines of shell that a host is given."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ...module_utils._command.header import MARK
from .target import Sudo

# It shows that the host has answered, and ends whatever the user's own start-up files print.
ANSWERED = b"meshfleet-answered\n"
NOT_INSTALLED = 66
SYSTEM_COMMAND = "/usr/local/bin/meshfleet"
# From an embedded node, site.yml and batch.yml. The mark tells it from a link to the controller's command.
FIND = (
    'home=$1; shift; case $home in "~"*) home=$HOME${home#"~"};; esac; '
    "embedded=$home/bin/meshfleet; found=; "
    "own=${XDG_STATE_HOME:-$HOME/.local/state}/meshfleet/$(uname -n)/meshfleet; "
    f'for file in "$embedded" {SYSTEM_COMMAND} "$own"; do '
    '[ -f "$file" ] && { read -r mark; read -r mark; } < "$file" && '
    f'[ "$mark" = "{MARK.decode().splitlines()[1]}" ] && found=$file && break; done; '
    f'[ -n "$found" ] || exit {NOT_INSTALLED}; '
)
# The variable spares a model's rank its note on the other ranks.
RUN = 'MESHFLEET_CONTROLLER=1; export MESHFLEET_CONTROLLER; exec "$found" "$@" < /dev/null'
# sshd signals nothing when a session without a terminal ends, but it does close the input.
# Some servers give a session no process group of its own, so this signals no group but the one that it leads.
STOP_WITH_THE_SESSION = (
    "exec 3<&0; { cat <&3; kill -0 $$ && { kill -s INT -- -$$ || kill -s INT $$; } && "
    "sleep 2 && kill -s TERM $$; } > /dev/null 2>&1 & exec 3<&-; "
)
DESCRIBE_ACCOUNT = 'echo "$found"; id -u; id -nG'


def command(home: str, words: Sequence[str], *, stops_with_session: bool, sudo: Sudo | None = None) -> str:
    script = FIND + (STOP_WITH_THE_SESSION if stops_with_session else "") + RUN
    return _line(script, [home, *words], sudo)


def describe_account(home: str) -> str:
    """It prints three lines: the command's path, the user's number, and their groups."""
    return _line(FIND + DESCRIBE_ACCOUNT, [home], None)


def try_sudo(sudo: Sudo) -> str:
    return _line("true", [], sudo)


def quote(word: str) -> str:
    """For any login shell. Within quotes, csh still reads `!`, and fish a backslash."""
    return "'" + re.sub(r"['\\!]", lambda found: f"'\\{found[0]}'", word) + "'"


def _line(script: str, arguments: Sequence[str], sudo: Sudo | None) -> str:
    words = ["/bin/sh", "-c", script, "meshfleet", *arguments]
    if sudo:
        words = [*sudo.program.split(), "-H", *(("-S", "-p", "") if sudo.password else ("-n",)), *words]
    return f"echo {ANSWERED.decode().strip()}; exec {' '.join(map(quote, words))}"
