from ...module_utils._storage import contract
from .._fleet.subject import Subject
from . import settings, steps

SUBJECT = Subject("storage", contract, settings.read, steps)
