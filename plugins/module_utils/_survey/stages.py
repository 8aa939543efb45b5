"""What a host does in each stage of a survey."""

from __future__ import annotations

from pathlib import Path

from .._host import budget, systemd
from .._host.changes import Changes
from .._host.host import Host
from .._host.ledger import SYSTEM_STATE
from .._host.stages import Context, Handlers
from . import contract, system
from .contract import System, Wanted

HANDLERS = Handlers[Context]()


@HANDLERS.handles(contract.REMAINS)
def remains(context: Context, homes: dict[str, str | None]) -> dict[str, list[str]]:
    return {subject: remains_of(context.host, subject, home) for subject, home in homes.items()}


@HANDLERS.handles(contract.SYSTEM)
def survey_system(context: Context, wanted: Wanted) -> System:
    return system.survey(context.host, wanted)


def remains_of(host: Host, subject: str, home: str | None) -> list[str]:
    """Not files or packages: removal leaves users' data, and what other programs need."""
    state = Path(home).expanduser() if home else host.path(str(SYSTEM_STATE))
    changes = Changes(check_mode=True, state=state)
    units = [] if home else host.path(systemd.UNIT_FOLDER).glob(f"meshfleet-{subject}*.service")
    found = sorted(unit.name for unit in units)
    if subject in budget.read(changes):
        found.append("its share of the memory and ports")
    if subject in changes.ledger.names("login"):
        found.append("its login")
    return found
