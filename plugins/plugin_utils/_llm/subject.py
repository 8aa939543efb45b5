from ...module_utils._llm import contract
from ...module_utils._llm.supply import contract as supply
from .._fleet.subject import Subject
from . import settings, steps, transfers

SUBJECT = Subject(
    "llm", contract, settings.read, steps, transfers=transfers.HANDLERS, further_contracts=(supply,)
)
