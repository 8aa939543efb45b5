"""What one host's service tells the others."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field

from .._compute.contract import Disk
from .._roce.published import Cable
from . import records
from .layout import VERSION
from .records import Records


@dataclass(frozen=True)
class Report:
    host: str
    # The first member, in their order, whose service it hears. That may be itself.
    hears: str
    is_paused: bool = False
    disks: list[Disk] = field(default_factory=list)
    cables: list[Cable] = field(default_factory=list)
    # The phase of each model whose head is here.
    models: dict[str, str] = field(default_factory=dict)
    records: Records = field(default_factory=dict)
    # Why its last event was not delivered.
    delivery_error: str | None = None

    def as_json(self) -> str:
        return json.dumps({"version": VERSION, **asdict(self)})

    @classmethod
    def from_json(cls, text: str) -> Report:
        """Raises ValueError for anything else, such as another release's."""
        try:
            values = dict(json.loads(text))
            if values.pop("version") != VERSION:
                raise ValueError("another version")
            values["disks"] = [Disk(**disk) for disk in values["disks"]]
            values["cables"] = [Cable(**cable) for cable in values["cables"]]
            return cls(**{**values, "records": records.from_stored(values["records"])})
        except (AttributeError, KeyError, TypeError) as error:
            raise ValueError(error) from None
