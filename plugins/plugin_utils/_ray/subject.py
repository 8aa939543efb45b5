from ...module_utils._ray import contract
from .._fleet.subject import Subject
from . import settings, steps

SUBJECT = Subject("ray", contract, settings.read, steps, home=lambda own: own.home)
