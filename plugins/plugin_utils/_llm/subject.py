from ...module_utils._llm import contract
from .._fleet.subject import Subject
from . import settings, steps, transfers

SUBJECT = Subject(
    "llm",
    contract,
    settings.read,
    [
        steps.validate,
        steps.check_hosts,
        steps.compare,
        steps.plan_layers,
        steps.review,
        steps.check_start,
        steps.judge,
        steps.report_rollback,
        steps.report_status,
        steps.report_proof,
    ],
    transfers=transfers.HANDLERS,
)
