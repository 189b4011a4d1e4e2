"""What a workflow made: its diff and its receipt."""

from pathlib import Path
from typing import Any

from holt.blackboard.records import Workflow
from holt.blackboard.state import WorkflowState
from holt.errors import HoltError
from holt.files import private_folder
from holt.receipts.notes import receipt_or_none
from holt.service.base import Service
from holt.workspace.delivery import diff_range
from holt.workspace.patches import readable_patch


def diff(service: Service, prefix: str, form: str = "binary") -> bytes:
    """What a workflow changed, or the one version or approval with this ID.

    `form` is `text`, `stat`, or `binary` for a patch that `git apply` can take.
    """
    artefact_id, workflow_id = service.board._resolve(prefix, "workflow")
    state = service.board._state(workflow_id)
    named = [state.nodes[artefact_id]] if artefact_id in state.nodes else []
    asked = [question for _, question in state.open_questions()]
    commit = next((node.commit for node in (*named, *asked) if node.commit), "")
    return diff_of(service, state.workflow, commit or result_of(state), form)


def diff_of(service: Service, workflow: Workflow, commit: str, form: str = "text") -> bytes:
    """The change from a workflow's base to one of its commits."""
    git = service.project._git
    ends = diff_range(git, workflow, commit)
    if form == "stat":
        return git.run("diff-tree", "-r", "--find-renames", "--stat", *ends).stdout
    return readable_patch(git, *ends, binary=form == "binary")


def receipt(service: Service, workflow: Workflow) -> dict[str, Any] | None:
    return receipt_or_none(service.project._git, workflow.commit)


def reports_folder(service: Service) -> Path:
    """Where reports go unless the user says otherwise, so that their tree stays clean."""
    return private_folder(service.instance._folder / "reports")


def result_of(state: WorkflowState) -> str:
    workflow, short = state.workflow, state.workflow.id[:8]
    if not workflow.commit:
        raise HoltError(
            f"workflow {short} has no result",
            f"Its state is {workflow.state}" + (f": {workflow.reason}" if workflow.reason else "."),
            f"Follow it:\n  holt wait {short}"
            if workflow.is_open
            else f"See what was tried:\n  holt status {short}",
        )
    return workflow.commit
