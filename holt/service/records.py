"""The records that the service takes and returns, besides those of `holt.api`."""

from holt.blackboard.messages import Action
from holt.blackboard.records import (
    APPROVAL_REQUEST,
    CODE_COMMIT,
    ISSUE,
    TASK_CONTEXT,
    TASKS,
    now_ms,
)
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
from holt.receipts.gates import remarks, verdict_of
from holt.receipts.spend import Spend, spend_of

__all__ = [
    "APPROVAL_REQUEST", "CODE_COMMIT", "CONFLICT", "DEFAULT_OUT", "ISSUE", "LOG_LEVELS",
    "MODEL_STAGE", "OBJECTION", "TASKS", "TASK_CONTEXT", "Action", "Child", "JobKind", "JobRecord",
    "JobState", "Node", "RunRequest", "Spend", "WorkflowState", "now_ms", "remarks", "spend_of",
    "verdict_of",
]  # fmt: skip
