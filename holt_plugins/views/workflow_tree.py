"""One workflow as a tree: each artefact under its source, with its verdicts and open jobs."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, TextIO

from holt.durations import format_duration
from holt.service.records import (
    CODE_COMMIT,
    OBJECTION,
    JobKind,
    JobRecord,
    JobState,
    Node,
    WorkflowState,
    now_ms,
    spend_of,
)
from holt.text import first_line
from holt_plugins.views.event_lines import DOING
from holt_plugins.views.family import MARKS, dollars
from holt_plugins.views.terminal import console_for, styled

if TYPE_CHECKING:
    from rich.tree import Tree

_HOST_WORK = {
    "merge": "is merging the accepted work",
    "deliver": "is making the branch",
    "combine": "is merging the results before it",
    "rebase": "is putting it on the branch",
    "push": "is moving the branch",
    "wake": "waits for the usage limit to end",
}
_DEEPEST = 6  # further levels are listed flat, or a long chain would leave no room for text


def waiting_for(state: WorkflowState) -> list[str]:
    """What must happen before the workflow can move."""
    if state.workflow.state == "waiting":
        return [state.workflow.reason]
    if not state.workflow.is_open:
        return []
    jobs = [_open_job(job) for job in state.jobs.values() if job.is_open]
    jobs += [
        f"{it.key}, which is {it.phase}"
        for it in state.children
        if it.id and it.state == "running" and it.phase != "blocked"
    ]
    if state.is_blocked and not jobs:
        jobs = [f"the workflows before it: {', '.join(it[:8] for it in state.after)}"]
    return jobs or ["the merge queue" if state.workflow.phase == "landing" else "the orchestrator"]


def draw(
    family: Sequence[WorkflowState],
    feedback: dict[str, str],
    more: dict[str, list[str]],
    stream: TextIO,
) -> None:
    """Print a workflow, which is followed in `family` by its children, and `more` facts about it.

    `feedback` holds the text of each rejection, by artefact ID.
    """
    from rich.table import Table
    from rich.text import Text

    state, console = family[0], console_for(stream)
    workflow = state.workflow
    mark = MARKS.get(workflow.state, "✗")
    took = _between(workflow.created_at_ms, workflow.ended_at_ms)
    where = workflow.state + f", {workflow.phase}" * (
        workflow.phase not in ("done", workflow.state)
    )
    console.print(styled(f"{mark} Workflow {workflow.id[:8]}: {where} ({took})", stream))
    console.print(_Drawing(state, feedback, stream).tree)
    facts = {
        "Waiting for": waiting_for(state),
        "Reason": [] if workflow.is_open else workflow.reason.splitlines(),
        "Branch": [f"{workflow.branch} at {(workflow.commit or '')[:8]}"] * bool(workflow.branch),
        "Part of": [(workflow.parent_id or "")[:8]] * bool(workflow.parent_id),
        "Landed": [
            f"on {it.branch} as {it.final[:8]}"
            for it in [state.landing]
            if it and it.stage == "landed"
        ],
        "Spend": _spend_lines(family),
        "Attempts": [ref for job in state.jobs.values() for ref in job.refs],
        **more,
    }
    console.print()
    if not stream.isatty():  # a grid would pad each line with spaces
        for name, lines in facts.items():
            for number, line in enumerate(lines):
                console.print(styled(f"{'' if number else name:13}{line}", stream))
        return
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="bold", no_wrap=True, overflow="crop")
    grid.add_column(overflow="fold")
    for name, lines in facts.items():
        if lines:
            grid.add_row(name, Text("\n").join(styled(line, stream) for line in lines))
    console.print(grid)


def _spend_lines(family: Sequence[WorkflowState]) -> list[str]:
    rows, budget = spend_of(*family), family[0].workflow.budget_usd
    total = dollars(family[0].workflow.cost_usd)
    total += " (estimate)" * any(row.is_estimate for row in rows)
    lines = [total + (f", of a budget of {dollars(budget)}" if budget else "")]
    for row in rows:
        line = f"{row.agent}: {dollars(row.cost_usd)}" + " (estimate)" * row.is_estimate
        if row.cost_usd is not None and row.jobs_of_unknown_cost:
            line += f", and unknown for {row.jobs_of_unknown_cost} of {row.jobs} jobs"
        lines.append(line)
    return lines


def _between(start_ms: int, end_ms: int | None) -> str:
    return format_duration(max((end_ms or now_ms()) - start_ms, 0) / 1000)


def _about(job: JobRecord | None) -> str:
    if job is None:
        return ""
    took = [_between(job.started_ms, job.ended_ms)] if job.started_ms else []
    attempt = [f"attempt {job.attempt}"] * (job.attempt > 1)
    person = [f"by {job.details['decided_by']}"] if "decided_by" in job.details else []
    return f" ({', '.join([*person, *took, *attempt, f'job {job.id[:8]}'])})"


def _passed(job: JobRecord | None) -> str:
    details = job.details if job else {}
    if details.get("not_applicable"):
        return "does not apply"
    notes = {"doubts": "doubts", "flaky": "flaky tests", "known_failures": "known failures"}
    said = [f", {name}: {len(details[key])}" for key, name in notes.items() if details.get(key)]
    return "approved" + " the change before" * ("carried_from_tree" in details) + "".join(said)


def _open_job(job: JobRecord) -> str:
    doing = {**DOING, **_HOST_WORK, "bid": "is bidding"}.get(job.kind, "is working")
    return (
        f"{job.role} {doing if job.state is JobState.RUNNING else f'is {job.state}'}{_about(job)}"
    )


class _Drawing:
    def __init__(self, state: WorkflowState, feedback: dict[str, str], stream: TextIO) -> None:
        from rich.tree import Tree

        self._state, self._feedback, self._stream = state, feedback, stream
        self.tree = Tree(styled(f"Goal: {state.workflow.title}", stream), guide_style="dim")
        self._branches: dict[str, tuple[Tree, int]] = {state.workflow.id: (self.tree, 0)}
        self._source_of_thread: dict[str, str] = {}
        for node in state.nodes.values():
            if node.id != state.workflow.id:
                self._add_node(node)
        failures = {it.summary for it in state.nodes.values() if it.structural_type == "Failure"}
        for job in state.jobs.values():
            is_routine = not job.kind.is_work and job.state in (JobState.DONE, JobState.CANCELLED)
            is_told = job.state is JobState.FAILED and job.reason in failures
            has_asked = (
                job.question_id and job.state is not JobState.WAITING
            )  # its Question stands for it
            if not (job.result_id in state.nodes or is_routine or is_told or has_asked):
                mark = {"failed": "✗", "cancelled": "✗", "done": "•"}.get(job.state, "⏳")
                why = f": {first_line(job.reason, 200)}" if job.reason else ""
                self._add(job.target_id, f"{mark} {_open_job(job)}{why}")

    def _add(self, source_id: str, line: str) -> tuple["Tree", int]:
        parent, depth = self._branches.get(source_id, (self.tree, 0))
        branch = parent.add(styled(line, self._stream))
        return (branch, depth + 1) if depth + 1 < _DEEPEST else (parent, depth)

    def _add_node(self, node: Node) -> None:
        """A new version stands beside the one that it replaces, not under it."""
        source = next((each for each in node.sources if each in self._branches), "")
        source = self._source_of_thread.setdefault(node.logical_id, source)
        self._branches[node.id] = self._add(source, self._describe(node))

    def _describe(self, node: Node) -> str:
        job = self._state.jobs.get(node.job_id)
        summary = first_line(self._feedback.get(node.id) or node.summary, 200)
        said = f": {summary}" if summary else ""
        if node.structural_type == "Failure":
            return f"✗ {node.role} failed{_about(job)}{said} [{node.id[:8]}]"
        if node.id in self._feedback:
            return f"✗ {node.role} rejected{_about(job)}{said} [{node.id[:8]}]"
        if job and "waived_by" in job.details:
            return f"⚠ {node.role} was {node.summary}"
        if node.approves:
            return f"✓ {node.role} {_passed(job)}{_about(job)}"
        commit = f" {node.commit[:8]}" if node.type == CODE_COMMIT and node.commit else ""
        made = f"{node.type} v{node.version}{commit} by {node.role}"
        return f"{made}{_about(job)}{said} [{node.id[:8]}]"


def rejections(state: WorkflowState) -> list[str]:
    """The reviews that sent work back: a granted reviewer's, or holt's own objection."""
    granted = {job.result_id for job in state.jobs.values() if job.kind is JobKind.REVIEW}
    acted_on = {each for job in state.jobs.values() for each in job.feedback_ids}
    return [
        node.id
        for node in state.nodes.values()
        if node.structural_type == "Review"
        and not node.approves
        and (node.id in granted | acted_on or node.job_id == OBJECTION)
    ]
