from ...module_utils._roce import contract
from .._fleet.subject import Subject
from . import settings, steps

SUBJECT = Subject(
    "roce",
    contract,
    settings.read,
    [
        steps.validate,
        steps.plan_survey,
        steps.compare,
        steps.review,
        steps.plan_relays,
        steps.write_plan,
        steps.report_status,
        steps.plan_servers,
        steps.plan_clients,
        steps.report_proof,
    ],
)
