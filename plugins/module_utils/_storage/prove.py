"""Using the share as its accounts would. Each try is a child with a deadline, since a hard mount can hang."""

from __future__ import annotations

from .._host import accounts, mounts
from .._host.host import TIMED_OUT, Completed, Host
from .._host.problem import Problem
from .._host.stages import Context
from . import client, members, node, published, server
from .contract import Fault, Status, Trial, Written

# Long enough for a mount to fail, and say why.
SECONDS = client.MOUNT_SECONDS + 10
STATUS_SECONDS = 10
WRITE = 'umask 022; mkdir -- "$1" && echo "$1" > "$1/file"'
# It prints the kind of each fault.
CHANGE = """
own=$1; shift
for folder; do
    if [ ! -e "$folder" ]; then echo "missing $folder"
    elif ! grep -qF -- "$folder" "$folder/file"; then echo "unreadable $folder"
    elif ! (echo >> "$folder/file" && echo > "$folder/$own" && rm -- "$folder/$own"); then
        echo "unwritable $folder"
    fi
done
"""


def write(host: Host, trial: Trial) -> Written:
    setup, names = trial.setup, members.names(trial.setup)
    if problem := published.obstacle(host):
        return Written({}, "", problem.cause)
    found = _in_share(host, names[0], setup.path, "pwd -P")
    if not found.ok:
        return Written({}, "", f"{names[0]} cannot enter {setup.path}: {_complaint(found)}")
    above = mounts.above(host, found.stdout.rstrip("\n"))
    point = next((mount for mount in above if mount.kind == "autofs"), above[-1]).point
    if point == "/" and not setup.is_server:
        return Written({}, point, f"Nothing is mounted at {setup.path}: it is on this host's own disk.")
    made = {}
    for name in names:
        folder = f"{trial.prefix}-{accounts.user_id(name)}"
        done = _in_share(host, name, setup.path, WRITE, folder)
        if done.status != TIMED_OUT:
            made[name] = folder
        if not done.ok:
            return Written(made, point, f"{name} cannot write in {setup.path}: {_complaint(done)}")
    return Written(made, point)


def change(host: Host, trial: Trial) -> list[Fault]:
    faults: list[Fault] = []
    for name in members.names(trial.setup):
        done = _in_share(host, name, trial.setup.path, CHANGE, trial.prefix, *trial.folders)
        if not done.ok:
            return [*faults, Fault(name, trial.folders[0], "silent")]
        faults += [Fault(name, *line.split()[::-1]) for line in done.stdout.splitlines()]
    return faults


def clean(context: Context, trial: Trial) -> None:
    for name in members.names(trial.setup):
        folder = f"{trial.prefix}-{accounts.user_id(name)}"
        if folder in trial.folders:
            done = _in_share(context.host, name, trial.setup.path, 'rm -rf -- "$1"', folder)
            if done.status == TIMED_OUT:
                context.warnings.append(f"{trial.setup.path} stopped answering, and keeps {trial.prefix}-*.")
                return


def status(context: Context) -> Status:
    """As the login user, without root."""
    host = context.host
    own, export = node.stored_node(host), node.stored_export(host)
    problems = list(server.shut_out_exports(context))
    if not own or not published.environment(host=host):
        return Status(None, export, None, None, problems)
    if problem := published.obstacle(host):
        return Status(own, export, None, None, [*problems, problem])
    done = host.run(["stat", "--file-system", "--format=%a %b %S", f"{own.path}/."], timeout=STATUS_SECONDS)
    if not done.ok:
        remedy = "Wake its server. If that is awake, run verify.yml."
        problems.append(Problem(f"{own.path} does not work: {_complaint(done)}", remedy))
        return Status(own, export, None, None, problems)
    free, total, size = map(int, done.stdout.split())
    return Status(own, export, free * size, total * size, problems)


def _in_share(host: Host, account: str, path: str, script: str, *arguments: str) -> Completed:
    uid, gid = accounts.ids(account) or (0, 0)
    # With its groups, by which a user's own share may admit it.
    identity = ["setpriv", f"--reuid={uid}", f"--regid={gid}", "--init-groups"]
    return host.run(
        [*identity, "sh", "-c", f'cd "$0/." || exit; {script}', path, *arguments], timeout=SECONDS
    )


def _complaint(done: Completed) -> str:
    return "its server gave no answer." if done.status == TIMED_OUT else done.complaint
