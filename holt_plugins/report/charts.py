"""The geometry of the report's two pictures: the timeline and the artefact graph."""

from dataclasses import dataclass

from holt.service.records import JobRecord, JobState, Node, WorkflowState

ROW_HEIGHT = 44
LANE_WIDTH = 16


def tone_of(node: Node) -> str:
    """The colour that an artefact is drawn in."""
    if node.structural_type == "Review":
        return "good" if node.approves else "bad"
    return {"Failure": "bad", "Question": "wait"}.get(node.structural_type, "work")


@dataclass(frozen=True)
class Bar:
    """One job on the timeline. `left` and `width` are percentages of the whole timeline."""

    job: JobRecord
    outcome: str
    tone: str
    seconds: float
    left: float
    width: float


def timeline(state: WorkflowState, now_ms: int) -> list[Bar]:
    spans = [
        (job, job.started_ms, job.ended_ms or now_ms)
        for job in state.jobs.values()
        if job.kind.is_work and job.started_ms
    ]
    first = min((start for _, start, _ in spans), default=0)
    whole = max(max((end for _, _, end in spans), default=0) - first, 1)
    return [
        Bar(
            job,
            *_outcome(state, job),
            seconds=max(end - start, 0) / 1000,
            left=round(100 * (start - first) / whole, 2),
            width=round(100 * max(end - start, 0) / whole, 2),
        )
        for job, start, end in spans
    ]


def _outcome(state: WorkflowState, job: JobRecord) -> tuple[str, str]:
    if not (result := state.nodes.get(job.result_id)):
        return job.state, "bad" if job.state is JobState.FAILED else "wait"
    words = {"good": "approved", "bad": "rejected", "wait": "asked"}
    made = "failed" if job.state is JobState.FAILED else words.get(tone_of(result))
    return made or f"{result.type} v{result.version}", tone_of(result)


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
