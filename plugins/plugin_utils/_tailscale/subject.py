from ...module_utils._tailscale import contract
from .._fleet.subject import Subject
from . import settings, steps

SUBJECT = Subject("tailscale", contract, settings.read, steps)
