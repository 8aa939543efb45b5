from ...module_utils._monitor import contract
from .._fleet.subject import Subject
from . import settings, steps

SUBJECT = Subject("monitor", contract, settings.read, steps, home=lambda own: own.home)
