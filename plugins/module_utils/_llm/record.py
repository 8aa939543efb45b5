"""Why a model's nodes are as they are. Its head stores this, so that planning again gives the same nodes."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field

from .._host import stored
from .._host.changes import Changes
from .._host.messages import Message
from . import layout, stored_plan
from .place import Place
from .stored_plan import Device, Measurement, StoredPlan
from .supply.contract import Snapshot


@dataclass(frozen=True)
class Share(Message):
    """One rank's part of a model."""

    host: str
    device: str
    holds: str
    weight_bytes: int
    cache_bytes: int
    usable_bytes: int


@dataclass(frozen=True)
class Ranks(Message):
    """The plan of a model that vLLM or SGLang runs."""

    snapshot: Snapshot
    # Our own tag for the image that the entry names.
    images: dict[str, str]
    measured: dict[str, Measurement]
    shares: list[Share]
    summary: str


@dataclass(frozen=True)
class Record(Message):
    # Which block of ports it has.
    slot: int = 0
    # What the other models had of each host's pools when it was planned.
    taken: dict[str, dict[str, int]] = field(default_factory=dict)
    # It has one of these two.
    layers: StoredPlan | None = None
    ranks: Ranks | None = None


def load(place: Place) -> Record | None:
    plan, found = stored.load(place.plan, version=stored_plan.VERSION, oldest=1), layout.load(place.record)
    if not plan and not found:
        return None
    ranks = found.pop("ranks", None)
    if ranks:
        ranks["snapshot"] = Snapshot.from_stored(ranks["snapshot"])
        ranks["shares"] = [Share(**share) for share in ranks["shares"]]
        ranks["measured"] = {
            host: Measurement(
                {name: Device(**device) for name, device in one["devices"].items()}, hardware=one["hardware"]
            )
            for host, one in ranks["measured"].items()
        }
    layers = StoredPlan.from_stored(plan) if plan else None
    return Record(**found, layers=layers, ranks=Ranks(**ranks) if ranks else None)


def store(changes: Changes, place: Place, record: Record | None) -> None:
    """As bytes, which stay out of a diff: the plan is printed as a table."""
    if record and record.layers:
        changes.file(place.plan, stored.dump(record.layers.as_stored(), version=stored_plan.VERSION).encode())
    else:
        changes.remove(place.plan)
    if record:
        ranks = record.ranks and {**asdict(record.ranks), "snapshot": record.ranks.snapshot.as_stored()}
        document = {"slot": record.slot, "taken": record.taken, "ranks": ranks}
        changes.file(place.record, layout.dump(document).encode())
    else:
        changes.remove(place.record)
