"""What an artefact descends from: the context an agent is given, and the commit it starts at."""

from collections import defaultdict
from collections.abc import Iterable

from holt.blackboard.state import ATTACHMENT, Node, WorkflowState

_DEPTH = 10
_CONTEXT_TYPES = ("Standard", "Question", "Answer", "Review")


def context_chain(state: WorkflowState, target: Node, extra_ids: Iterable[str]) -> list[str]:
    """The newest version of each ancestor, oldest first. The goal is there at any depth."""
    nodes, goal_id = state.nodes, state.workflow.id
    threads: dict[str, list[Node]] = defaultdict(list)
    reached = set()
    for node in nodes.values():
        threads[node.logical_id].append(node)
        if (node.job_id == ATTACHMENT or node.id == goal_id) and node is not target:
            reached.add(node.logical_id)
    level = [*target.sources, *extra_ids]
    for _ in range(_DEPTH):
        found = {nodes[each].logical_id for each in level if each in nodes} - reached
        reached |= found
        # Every version's sources, since a rework cites only its predecessor and its reviews.
        level = [each for thread in found for node in threads[thread] for each in node.sources]
    newest = (threads[thread][-1] for thread in reached)
    wanted = {node.id for node in newest if node.structural_type in _CONTEXT_TYPES}
    return list(filter(wanted.__contains__, nodes))


def start_commit(state: WorkflowState, target: Node) -> str:
    """The commit that a job on this target starts at: its own, the nearest above it, or ''."""
    if target.payload_commit:
        return target.payload_commit
    level, seen = [target], {target.id}
    while level:
        if commit := next((node.commit for node in level if node.commit), ""):
            return commit
        ids = dict.fromkeys(each for node in level for each in node.sources if each not in seen)
        seen.update(ids)
        level = [state.nodes[each] for each in ids if each in state.nodes]
    return ""


def tips(state: WorkflowState) -> list[Node]:
    """The writers' work that nothing later replaced or built on, oldest first."""
    standing: dict[str, Node] = {}
    for node in list(state.nodes.values())[state.rebased_at :]:
        if not node.wrote:
            continue
        built_on = state.jobs[node.job_id].start if node.job_id else ""
        standing = {
            thread: tip
            for thread, tip in standing.items()
            if thread != node.logical_id and (tip.commit != built_on or has_uncommitted(tip))
        }
        standing[node.logical_id] = node
    return list(standing.values())


def has_uncommitted(node: Node) -> bool:
    """Whether a writer left uncommitted work on top of the commit that it named."""
    return node.payload_commit not in ("", node.commit)


def move_base(state: WorkflowState, commit: str) -> None:
    """Have a workflow go on from another base, leaving its earlier work behind."""
    state.workflow.base = state.workflow.head = commit
    state.rebased_at, state.candidate = len(state.nodes), None
    if state.group:
        state.group.tip = ""
