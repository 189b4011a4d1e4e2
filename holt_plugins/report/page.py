"""Gathers what is known of a workflow, and fills the page with it."""

import json
import time
from collections.abc import Iterator
from dataclasses import dataclass

import jinja2

from holt.api import HoltError
from holt.durations import format_duration
from holt.service import logs, results, transcripts, workflows
from holt.service.base import Service
from holt.service.records import JobRecord, Node, WorkflowState, now_ms, spend_of
from holt.text import printable
from holt_plugins.report import charts
from holt_plugins.report.diffs import FileDiff, changed_paths, file_diffs

LONGEST_PART = 200_000


@dataclass(frozen=True)
class Version:
    """An artefact that was put before the team, with what it changed and what was said of it."""

    node: Node
    text: str
    files: list[FileDiff]
    caveat: str
    reviews: list[tuple[Node, str]]


def render(service: Service, workflow_id: str) -> str:
    state = workflows.state(service, workflow_id)
    texts = {key: _cut(text) for key, text in workflows.texts(service, state.nodes).items()}
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__ or ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters.update(duration=format_duration, dollars=_dollars, tone=charts.tone_of)
    workflow, receipt = state.workflow, results.receipt(service, state.workflow)
    return pages.get_template("report.html").render(
        workflow=workflow,
        goal=texts.get(workflow.id, ""),
        began=time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(workflow.created_at_ms / 1000)),
        seconds=max((workflow.ended_at_ms or now_ms()) - workflow.created_at_ms, 0) / 1000,
        bars=charts.timeline(state, now_ms()),
        graph=charts.graph(state),
        versions=list(_versions(service, state, texts)),
        logs=list(_logs(service, state)),
        spend=spend_of(state),
        receipt=receipt,
        receipt_text=json.dumps(receipt, indent=2),
    )


def _versions(service: Service, state: WorkflowState, texts: dict[str, str]) -> Iterator[Version]:
    nodes = state.nodes.values()
    for node in nodes:
        reviews = [
            (it, "" if it.approves else texts.get(it.id, ""))
            for it in nodes
            if it.structural_type == "Review" and it.sources[:1] == [node.id]
        ]
        if node.structural_type == "Review" or (node.id == state.workflow.id and not reviews):
            continue
        has_diff = node.wrote or (node.payload_commit and node.differs_from_base)
        patch, caveat = _patch(service, state, node.commit) if has_diff else ("", "")
        text = "" if node.payload_commit else texts.get(node.id, "")
        yield Version(node, text, list(file_diffs(patch)), caveat, reviews)


def _patch(service: Service, state: WorkflowState, commit: str) -> tuple[str, str]:
    try:
        patch = results.diff_of(service, state.workflow, commit)
    except HoltError:
        return "", f"Commit {commit[:12]} is not in the repository any more."
    text, caveat = patch.decode(errors="replace"), ""
    if len(text) > LONGEST_PART:
        rest = changed_paths(text[text.rfind("\n", 0, LONGEST_PART) + 1 :])
        caveat = "The diff is cut short here." + f" It also changes: {', '.join(rest)}" * bool(rest)
    return text[:LONGEST_PART], caveat


def _logs(service: Service, state: WorkflowState) -> Iterator[tuple[JobRecord, int, str]]:
    for job in state.jobs.values():
        for attempt in range(1, job.attempt + 1) if job.kind.is_work else ():
            path = logs.of_attempt(service, job, attempt)
            if path.exists() and (whole := transcripts.of_log(path)).text:
                lead = f"[earlier output is cut: holt logs --full {job.id[:8]}]\n"
                yield job, attempt, lead * whole.is_cut + whole.text


def _cut(text: str) -> str:
    return text if len(text) <= LONGEST_PART else text[:LONGEST_PART] + "\n[the rest is cut]"


def _dollars(amount: float | None) -> str:
    return "unknown" if amount is None else f"${amount:.2f}" if amount >= 0.1 else f"${amount:.4f}"
