"""The geometry of the timeline and of the artefact graph."""

from collections.abc import Sequence
from dataclasses import dataclass

from holt.service.records import CODE_COMMIT, JobRecord, JobState, Node, WorkflowState
from holt_plugins.report.words import name_of
from holt_plugins.views.event_lines import DOING

ROW_HEIGHT = 44
LANE_WIDTH = 16
MOST_BARS = 200


def tone_of(node: Node) -> str:
    """The colour that an artefact is drawn in."""
    if node.structural_type == "Review":
        return "good" if node.approves else "bad"
    return {"Failure": "bad", "Question": "wait"}.get(node.structural_type, "work")


@dataclass(frozen=True)
class Bar:
    """One job on the timeline. `left` and `width` are percentages of the whole timeline.

    `part` names the task or the contender that the job belongs to, if any.
    """

    job: JobRecord
    part: str
    outcome: str
    tone: str
    seconds: float
    left: float
    width: float


def timeline(family: Sequence[WorkflowState], now_ms: int) -> list[Bar]:
    """The newest jobs of a workflow and its children, in the order in which they started."""
    spans = [
        (state, job, job.started_ms, job.ended_ms or now_ms)
        for state in family
        for job in state.jobs.values()
        if job.kind.is_work and job.started_ms
    ]
    spans = sorted(spans, key=lambda span: span[2])[-MOST_BARS:]
    first = min((start for *_, start, _ in spans), default=0)
    whole = max(max((end for *_, end in spans), default=0) - first, 1)
    parts = part_names(family[0])
    return [
        Bar(
            job,
            parts.get(state.workflow.id, ""),
            *outcome_of(state, job),
            seconds=max(end - start, 0) / 1000,
            left=round(min(100 * (start - first) / whole, 98.5), 2),
            width=round(max(100 * (end - start) / whole, 1.5), 2),
        )
        for state, job, start, end in spans
    ]


def part_names(state: WorkflowState) -> dict[str, str]:
    """What each child is called, by the ID of its workflow."""
    mark = "#" if state.group and state.group.is_contest else ""
    return {it.id: mark + it.key for it in state.children}


def outcome_of(state: WorkflowState, job: JobRecord) -> tuple[str, str]:
    """What came of a job in a word or two, and the colour for it."""
    if job.state is JobState.RUNNING:
        return DOING.get(job.kind, "is working"), "work"
    if not (result := state.nodes.get(job.result_id)):
        return job.state, "bad" if job.state is JobState.FAILED else "wait"
    words = {"good": "approved", "bad": "rejected", "wait": "asked"}
    made = "failed" if job.state is JobState.FAILED else words.get(tone_of(result))
    what = f"v{result.version}" if result.type == CODE_COMMIT else name_of(result)
    return made or f"made {what}", tone_of(result)


@dataclass(frozen=True)
class Graph:
    """One row for each artefact, oldest first, with lines in lanes as in `git log --graph`."""

    dots: list[tuple[int, int, Node]]
    edges: list[str]
    width: int
    height: int


def graph(state: WorkflowState) -> Graph:
    nodes = list(state.nodes.values())
    last_cited = {source: row for row, node in enumerate(nodes) for source in node.sources}
    busy_until: list[int] = []  # for each lane, the last row that its line reaches
    places: dict[str, tuple[int, int]] = {}
    edges = []
    for row, node in enumerate(nodes):
        lane = next((n for n, until in enumerate(busy_until) if until <= row), len(busy_until))
        busy_until[lane : lane + 1] = [last_cited.get(node.id, row)]
        x, y = places[node.id] = (LANE_WIDTH * lane + 10, ROW_HEIGHT * row + ROW_HEIGHT // 2)
        for from_x, from_y in (places[each] for each in node.sources if each in places):
            bend, middle = y - ROW_HEIGHT, y - ROW_HEIGHT // 2
            edges.append(f"M{from_x} {from_y}V{bend}C{from_x} {middle} {x} {middle} {x} {y}")
    dots = [(*places[node.id], node) for node in nodes]
    return Graph(dots, edges, LANE_WIDTH * len(busy_until) + 8, ROW_HEIGHT * len(nodes))
