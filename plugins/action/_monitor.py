from ..plugin_utils._fleet.action import SubjectAction
from ..plugin_utils._monitor import subject


class ActionModule(SubjectAction):
    SUBJECT = subject.SUBJECT
