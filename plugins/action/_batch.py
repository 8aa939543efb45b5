from ..plugin_utils._batch import subject
from ..plugin_utils._fleet.action import SubjectAction


class ActionModule(SubjectAction):
    SUBJECT = subject.SUBJECT
