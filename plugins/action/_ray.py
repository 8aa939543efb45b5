from ..plugin_utils._fleet.action import SubjectAction
from ..plugin_utils._ray import subject


class ActionModule(SubjectAction):
    SUBJECT = subject.SUBJECT
