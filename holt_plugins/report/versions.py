"""What was put before the team, one entry each, with its diff and each gate's verdict on it."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from holt.api import HoltError, Workflow
from holt.service import results, workflows
from holt.service.base import Service
from holt.service.records import APPROVAL_REQUEST, TASK_CONTEXT, JobKind, Node, WorkflowState
from holt_plugins.report.diffs import Doubt, FileDiff, changed_paths, file_diffs
from holt_plugins.report.verdicts import Verdict, verdict
from holt_plugins.report.words import plain

LONGEST_PART = 200_000
_ROUTINE = (TASK_CONTEXT, "SplitRequest", "JudgeRequest", "Change")


@dataclass
class Change:
    """A commit's diff. It is read only when shown, since a live page may have it already."""

    service: Service
    workflow: Workflow
    commit: str
    doubts: list[Doubt]

    @cached_property
    def _patch(self) -> str | None:
        try:
            patch = results.diff_of(self.service, self.workflow, self.commit)
        except HoltError:
            return None
        return patch.decode(errors="replace")

    @property
    def files(self) -> list[FileDiff]:
        return list(file_diffs((self._patch or "")[:LONGEST_PART], self.doubts))

    @property
    def caveat(self) -> str:
        if (text := self._patch) is None:
            return f"Commit {self.commit[:12]} is not in the repository any more."
        if len(text) <= LONGEST_PART:
            return "" if text else "No file differs from the base."
        rest = changed_paths(text[text.rfind("\n", 0, LONGEST_PART) + 1 :])
        return "The diff is cut short here." + f" It also changes: {', '.join(rest)}" * bool(rest)


@dataclass(frozen=True)
class Version:
    """An artefact, with what it changed and what was said of it."""

    node: Node
    text: str
    change: Change | None
    verdicts: list[Verdict]


def versions(service: Service, state: WorkflowState) -> Iterator[Version]:
    """The versions of a workflow, oldest first."""
    nodes, texts = state.nodes.values(), workflows.texts(service, state.nodes)
    texts = {key: _cut(plain(text)) for key, text in texts.items() if key != state.workflow.id}
    shown = set[str]()
    for node in nodes:
        reviews = (it for it in nodes if it.structural_type == "Review")
        verdicts = [
            verdict(state, it, texts.get(it.id, ""))
            for it in reviews
            if it.sources[:1] == [node.id]
        ]
        base = _own_base(state, node)
        has_diff = bool(node.wrote or (node.payload_commit and (node.differs_from_base or base)))
        if node.type == APPROVAL_REQUEST:  # whatever a person is asked to approve must be shown
            has_diff = bool(node.commit) and node.commit not in shown
        is_routine = node.id == state.workflow.id or node.type in (*_ROUTINE, APPROVAL_REQUEST)
        if node.structural_type == "Review" or (is_routine and not (verdicts or has_diff)):
            continue
        change = None
        if has_diff:
            shown.add(node.commit)
            latest = {it.node.role: it for it in verdicts}.values()
            doubts = [doubt for it in latest for doubt in it.doubts]
            workflow = dataclasses.replace(state.workflow, base=base or state.workflow.base)
            change = Change(service, workflow, node.commit, doubts)
        text = "" if node.payload_commit else texts.get(node.id, "")
        yield Version(node, text, change, verdicts)


def _own_base(state: WorkflowState, node: Node) -> str | None:
    """The base of a version that has another than its workflow's, as a try in the queue does."""
    bases = [
        job.base
        for job in state.jobs.values()
        if job.kind is JobKind.REVIEW and job.target_id == node.id and job.base
    ]
    bases += [it.onto for it in [state.landing] if it and it.commit == node.commit]
    return next(iter(bases), None)


def _cut(text: str) -> str:
    return text if len(text) <= LONGEST_PART else text[:LONGEST_PART] + "\n[the rest is cut]"
