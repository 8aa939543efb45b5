"""What a subject gives to the shared code. Each has one `Subject`, in its own subject.py."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from types import ModuleType
from typing import Generic

from ...module_utils._host.stages import Handlers, Stage
from . import registry
from .remote import Remote
from .run import FAIL, SettingsT
from .variables import Variables


@dataclass(frozen=True)
class Subject(Generic[SettingsT]):
    name: str
    # The module that declares its stages.
    contract: ModuleType
    read_settings: Callable[[Variables], SettingsT]
    # The module with a function for each step. `validate` comes first, with the settings just read.
    steps: ModuleType
    # Stages that run on the controller, to move files or to call a host more than once.
    transfers: Handlers[Remote] = field(default_factory=Handlers)
    # Variables that only a transfer reads, because they hold secrets among other things.
    unread: tuple[str, ...] = ()
    # The ledger's folder on a host that is changed without root.
    home: Callable[[SettingsT], str | None] = lambda _: None
    # Those of its parts that have packages of their own.
    further_contracts: tuple[ModuleType, ...] = ()

    @property
    def role(self) -> str:
        return registry.SUBJECTS[self.name].role

    @property
    def stage_names(self) -> list[str]:
        declared = (
            one for module in (self.contract, *self.further_contracts) for one in vars(module).values()
        )
        return [FAIL.name, *(one.name for one in declared if isinstance(one, Stage))]
