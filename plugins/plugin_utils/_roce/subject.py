from ...module_utils._roce import contract
from .._fleet.subject import Subject
from . import settings, steps

SUBJECT = Subject("roce", contract, settings.read, steps)
