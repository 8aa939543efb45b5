from ...module_utils._batch import contract
from .._fleet.subject import Subject
from . import settings, steps, transfers

SUBJECT = Subject("batch", contract, settings.read, steps, transfers=transfers.HANDLERS, unread=("jobs",))
