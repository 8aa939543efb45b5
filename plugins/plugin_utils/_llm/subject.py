from ...module_utils._llm import contract
from .._fleet.subject import Subject
from . import settings, steps, transfers

SUBJECT = Subject("llm", contract, settings.read, steps, transfers=transfers.HANDLERS)
