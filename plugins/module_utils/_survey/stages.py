"""What a host does in each stage of a survey."""

from __future__ import annotations

from pathlib import Path

from .._host import budget, systemd
from .._host.changes import Changes
from .._host.host import Host
from .._host.ledger import SYSTEM_STATE
from .._host.stages import Context, Handlers
from . import contract, system
from .contract import Absent, System, Wanted

HANDLERS = Handlers[Context]()


@HANDLERS.handles(contract.REMAINS)
def remains(context: Context, absent: list[Absent]) -> dict[str, list[str]]:
    return {one.subject: remains_of(context.host, one) for one in absent}


@HANDLERS.handles(contract.SYSTEM)
def survey_system(context: Context, wanted: Wanted) -> System:
    return system.survey(context.host, wanted)


def remains_of(host: Host, absent: Absent) -> list[str]:
    """Not files or packages: removal leaves users' data, and what other programs need."""
    subject, home = absent.subject, absent.home
    state = Path(home).expanduser() if home else host.path(str(SYSTEM_STATE))
    changes = Changes(check_mode=True, state=state)
    units = (unit for pattern in absent.units for unit in host.path(systemd.UNIT_FOLDER).glob(pattern))
    found = sorted(unit.name for unit in units if changes.owns(unit))
    if subject in budget.read(changes):
        found.append("its share of the memory and ports")
    if subject in changes.ledger.names("login"):
        found.append("its login")
    return found
