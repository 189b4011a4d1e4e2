"""The records that the service takes and returns, besides those of `holt.api`."""

from holt.blackboard.messages import Action
from holt.blackboard.records import CODE_COMMIT, ISSUE, now_ms
from holt.blackboard.state import (
    CONFLICT,
    OBJECTION,
    Child,
    JobKind,
    JobRecord,
    JobState,
    Node,
    WorkflowState,
)
from holt.config.model import MODEL_STAGE
from holt.oneshot.request import DEFAULT_OUT, LOG_LEVELS, RunRequest
from holt.receipts.spend import Spend, spend_of

__all__ = [
    "CODE_COMMIT", "CONFLICT", "DEFAULT_OUT", "ISSUE", "LOG_LEVELS", "MODEL_STAGE", "OBJECTION",
    "Action", "Child", "JobKind", "JobRecord", "JobState", "Node", "RunRequest", "Spend",
    "WorkflowState", "now_ms", "spend_of",
]  # fmt: skip
