"""What a workflow made: its diff and its receipt."""

import dataclasses
from pathlib import Path
from typing import Any

from holt.blackboard.records import Workflow
from holt.blackboard.state import JobRecord, JobState, WorkflowState
from holt.errors import HoltError, NotFoundError
from holt.files import private_folder
from holt.receipts.notes import receipt_or_none
from holt.service import job_ids, recalling, unfinished
from holt.service.base import Service
from holt.workspace.delivery import diff_range
from holt.workspace.patches import readable_patch


def diff(service: Service, prefix: str, form: str = "binary") -> bytes:
    """What a workflow changed, or the one version, approval or job with this ID.

    Of a writer that is still running, it is the work so far.
    `form` is `text`, `stat`, or `binary` for a patch that `git apply` can take.
    """
    try:
        artefact_id, workflow_id = service.board._resolve(prefix, "workflow")
    except NotFoundError:
        state, job = job_ids.find(service, prefix)
        assert job
        return _diff_of_job(service, state, job, form)
    state = service.board._state(workflow_id)
    named = [state.nodes[artefact_id]] if artefact_id in state.nodes else []
    asked = [question for _, question in state.open_questions()]
    commit = next((node.commit for node in (*named, *asked) if node.commit), "")
    if not (commit or state.workflow.commit) and (
        writer := unfinished.running_writer(service, state)
    ):
        return _diff_of_job(service, *writer, form)
    if not (commit or state.workflow.commit) and state.contender:  # one that lost to the gates
        commit = next((it.commit for it in reversed(state.nodes.values()) if it.wrote), "")
    workflow = state.workflow
    if state.landing and commit and commit == state.landing.commit:
        workflow = dataclasses.replace(workflow, base=state.landing.onto)
    return diff_of(service, workflow, commit or result_of(state), form)


def _diff_of_job(service: Service, state: WorkflowState, job: JobRecord, form: str) -> bytes:
    if job.state is JobState.RUNNING:
        if (so_far := unfinished.diff(service, job, form)) is not None:
            return so_far
        state = service.board._state(state.workflow.id)  # it has not begun to write, or just ended
    git, job = service.project._git, state.jobs[job.id]

    def resolve(ref: str) -> str:
        return git.maybe("rev-parse", "--verify", ref) or recalling.commit_in_store(service, ref)

    commit = unfinished.commit_of(resolve, state, job)
    return diff_of(service, state.workflow, commit, form) if commit else b""


def diff_of(service: Service, workflow: Workflow, commit: str, form: str = "text") -> bytes:
    """The change from a workflow's base to one of its commits."""
    git = service.project._git
    recalling.commits(service, commit, workflow.base)
    # Landing may have moved the base since an early version was made.
    base = workflow.base and (git.maybe("merge-base", workflow.base, commit) or workflow.base)
    ends = diff_range(git, dataclasses.replace(workflow, base=base), commit)
    if form == "stat":
        return git.run("diff-tree", "-r", "--find-renames", "--stat", *ends).stdout
    return readable_patch(git, *ends, binary=form == "binary")


def receipt(service: Service, workflow: Workflow) -> dict[str, Any] | None:
    return receipt_or_none(service.project._git, workflow.commit)


def reports_folder(service: Service) -> Path:
    """Where reports go unless the user says otherwise, so that their tree stays clean."""
    return private_folder(service.instance._folder / "reports")


def warn_if_moved(service: Service, workflow: Workflow) -> None:
    """Say that commits which the user added to a result's branch are no part of the result."""
    if not (workflow.branch and workflow.commit):
        return
    beyond = (f"refs/heads/{workflow.branch}", f"^{workflow.commit}", "^HEAD", "--")
    if service.project._git.maybe("rev-list", "-1", *beyond):
        service.warn(
            f"{workflow.branch} has commits of yours, which are left out: only the result, "
            f"{workflow.commit[:8]}, passed the gates. They stay on that branch, and "
            f"`holt gate {workflow.branch}` checks them."
        )


def result_of(state: WorkflowState) -> str:
    workflow, short = state.workflow, state.workflow.id[:8]
    if not workflow.commit:
        tried = [it.id[:8] for it in state.nodes.values() if it.wrote and it.commit]
        steps = [
            f"Follow it:\n  holt wait {short}"
            if workflow.state == "running"
            else f"See what was tried:\n  holt status {short}",
            *(f"  holt diff {it}    # its last version" for it in tried[-1:]),
        ]
        raise HoltError(
            f"workflow {short} has no result",
            f"Its state is {workflow.state}" + (f": {workflow.reason}" if workflow.reason else "."),
            "\n".join(steps),
        )
    return workflow.commit
