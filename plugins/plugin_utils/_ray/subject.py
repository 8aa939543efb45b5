from ...module_utils._ray import contract
from .._fleet.subject import Subject
from . import settings, steps

SUBJECT = Subject(
    "ray",
    contract,
    settings.read,
    [
        steps.validate,
        steps.compare,
        steps.plan_cluster,
        steps.review,
        steps.plan_start,
        steps.judge,
        steps.finish,
        steps.plan_resize,
        steps.report_status,
        steps.report_proof,
    ],
    home=lambda own: own.home,
)
