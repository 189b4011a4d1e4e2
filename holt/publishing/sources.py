"""The two kinds of finished work: a run's output folder, and a workflow."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from holt.blackboard.client import Blackboard
from holt.blackboard.records import ISSUE, Workflow
from holt.blackboard.state import ATTACHMENT, Node
from holt.errors import HoltError
from holt.files import private_folder
from holt.git.commits import require_commit
from holt.publishing.protocol import Publication
from holt.receipts.notes import receipt_or_none
from holt.text import first_line
from holt.untrusted import plain_file, read_object, read_text
from holt.workspace.delivery import diff_range
from holt.workspace.repository import Workspace

_TITLE_WIDTH = 200
_HOLTS_TRAILER = re.compile(r"^Holt-\w+: .*\n?", re.MULTILINE)
_SIGN_OFF = re.compile(r"^Signed-off-by: .*\n?", re.MULTILINE)
_BRANCH_LINE = re.compile(r"^[ \t]*[Bb]ranch:[ \t]*`?([^\s`]+)`?[ \t]*$", re.MULTILINE)
_ISSUE = re.compile(r"(?:GH-|#)?(\d+)(?:\.0)?|([\w.-]+/[\w.-]+#\d+)", re.ASCII | re.IGNORECASE)


def from_folder(folder: Path) -> Publication:
    if (manifest := read_object(folder, "manifest.json")) is None:
        raise HoltError(
            "nothing to publish",
            f"{folder} has no manifest.json, so it is not the output of a run.",
            "Name the output of `holt run` with --out DIR, or a workflow with --workflow ID.",
        )
    summary = re.sub(r"\r\n?", "\n", read_text(folder, "summary.md") or "").strip()
    metadata = _scalars(manifest.get("metadata"))
    issue = metadata.pop("issue", "") or _scalars(manifest.get("goal")).get("issue_id", "")
    if found := _ISSUE.fullmatch(issue.strip()):
        metadata["issue"] = found[1] or found[2]
    if not metadata.get("branch") and (found := _BRANCH_LINE.search(summary)):
        metadata["branch"] = found[1]
    base = {"commit": "", "directory": "", **_scalars(manifest.get("base"))}
    metadata["base"] = base["commit"] if re.fullmatch("[0-9a-f]{40,64}", base["commit"]) else ""
    metadata["directory"] = base["directory"]
    metadata.pop("workflow_id", None)
    title = first_line(metadata.get("title") or summary.lstrip("# "), _TITLE_WIDTH)
    patch = plain_file(folder, "diff.patch")
    return Publication(
        title=title or "Changes by Holt",
        summary=summary,
        patch=patch if patch and patch.stat().st_size else None,
        failure=_failure_in(manifest),
        folder=folder,
        metadata=metadata,
    )


def _scalars(mapping: object) -> dict[str, str]:
    items = mapping.items() if isinstance(mapping, dict) else ()
    return {
        key: str(value).lower() if isinstance(value, bool) else str(value)
        for key, value in items
        if isinstance(value, str | int | float)
    }


def _failure_in(manifest: dict[str, Any]) -> str:
    if (status := str(manifest.get("status") or "completed").strip().lower()) != "completed":
        return f"The run did not finish: its status is {status}."
    if (outcome := str(manifest.get("outcome") or "success").strip().lower()) != "success":
        return f"The run's outcome is {outcome}. {manifest.get('error') or ''}".strip()
    return ""


def from_workflow(
    board: Blackboard, workflow: Workflow, workspace: Workspace, scratch: Path
) -> Publication:
    short = workflow.id[:8]
    if workflow.is_open:
        raise HoltError(
            f"workflow {short} has not ended",
            f"It is {workflow.state}.",
            f"Follow it, then publish:\n  holt wait {short}",
        )
    nodes = board._state(workflow.id).nodes.values()
    reports = {node.role: node.summary.strip() for node in nodes if node.wrote and node.summary}
    metadata = {"workflow_id": workflow.id, "branch": f"holt/{short}"}
    title = workflow.title or f"Result of workflow {short}"
    if issue := _issue_of(board, nodes):
        metadata["issue"], title = issue["ref"], issue["title"]
    commit, patch, parent = workflow.commit or "", None, ""
    summary = "\n\n".join(f"**{role}**\n\n{text}" for role, text in reports.items())
    receipt = receipt_or_none(workspace._git, commit)
    if receipt and receipt["predicate"].get("message") == "writer":
        message = _HOLTS_TRAILER.sub("", require_commit(workspace._git, commit).message).strip()
        title, _, summary = _SIGN_OFF.sub("", message).partition("\n")
        metadata |= {"message": "writer", "commit_message": message}
    if commit and workflow.base != workflow.head:
        # The base is a snapshot of the user's uncommitted work, which must not leave the machine.
        patch, parent, git = (
            private_folder(scratch) / "diff.patch",
            workflow.head or "",
            workspace._git,
        )
        with open(patch, "wb") as file:
            ends = diff_range(git, workflow, commit)
            git.run("diff-tree", "-r", "--patch", "--binary", "--full-index", *ends, stdout=file)
        commit, receipt = "", None
    failure = f"The workflow's state is {workflow.state}. {workflow.reason}".strip()
    return Publication(
        title=first_line(title, _TITLE_WIDTH),
        summary=summary.strip(),
        commit=commit,
        patch=patch,
        parent=parent,
        receipt=receipt,
        failure="" if workflow.state == "succeeded" else failure,
        metadata=metadata,
    )


def _issue_of(board: Blackboard, nodes: Iterable[Node]) -> dict[str, Any] | None:
    """The attachment of a workflow that began from an issue. An agent's imitation is not one."""
    for node in nodes:
        if node.type == ISSUE and node.job_id == ATTACHMENT:
            return dict(json.loads(board.artefact(node.id).payload))
    return None
