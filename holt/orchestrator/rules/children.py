"""What graphs and contests share: making their children, and hearing how they are doing."""

from holt.blackboard.records import CODE_COMMIT, GOAL, SPLIT_REQUEST, TASKS, USER, Workflow
from holt.blackboard.state import (
    ATTACHMENT,
    Child,
    Landing,
    Node,
    WorkflowState,
)
from holt.orchestrator.rules import chains, lineage
from holt.orchestrator.rules.turn import Turn
from holt.text import first_line

HOLD = "children"
_SUMMARY_WIDTH = 300


def spawn(turn: Turn) -> None:
    """Give each child a workflow. Those that others wait for come first in the list."""
    state, ids = turn.state, {}
    parent, group = state.workflow, state.group
    assert group
    inherited = [it.id for it in state.nodes.values() if _is_inherited(it)]
    for number, child in enumerate(state.children, 1):
        child.id = ids[child.key] = turn.world.new_id()
        child.title = first_line(child.goal)
        workflow = Workflow(
            id=child.id,
            title=child.title,
            config_digest=parent.config_digest,
            base_branch=parent.base_branch,
            parent_id=parent.id,
            created_at_ms=turn.now_ms,
        )
        own = WorkflowState(workflow, allowed=list(state.allowed), inherited=list(inherited))
        if group.is_contest:
            own.contender = number
        else:
            own.landing, own.inherited = Landing(branch=group.branch), [parent.id, *inherited]
        made = turn.world.begin(own, turn.config)
        made.add_artefact("Standard", GOAL, child.goal, [], role=USER, artefact_id=child.id)
        chains.wait_for(made, [ids[key] for key in child.after])
        child.goal = ""
    listed = [
        {"key": it.key, "id": it.id, "title": it.title, "after": it.after} for it in state.children
    ]
    turn.emit("children_started", is_contest=group.is_contest, children=listed)


def _is_inherited(node: Node) -> bool:
    return node.job_id == ATTACHMENT and node.type not in (SPLIT_REQUEST, TASKS)


def report(turn: Turn) -> None:
    """Tell a child's parent where it stands."""
    if not ((parent := turn.parent) and (group := parent.state.group)):
        return
    state, workflow = turn.state, turn.state.workflow
    child = next(it for it in parent.state.children if it.id == workflow.id)
    news = (workflow.state, workflow.phase, workflow.reason)
    if news == (child.state, child.phase, child.reason):
        return
    child.state, child.phase, child.reason = news
    if workflow.state == "succeeded" and (tips := lineage.tips(state)):
        child.summary = " ".join(tips[-1].summary.split())[:_SUMMARY_WIDTH]
        if state.landing and workflow.commit:
            group.tip, group.tree, group.writer = workflow.commit, state.landing.tree, tips[-1].role
            parent.state.workflow.branch, parent.state.workflow.commit = group.branch, group.tip
    about = {"key": child.key, "id": child.id, "state": child.state, "phase": child.phase}
    parent.emit("child_changed", **about, reason=child.reason)
    turn.world.wake(parent.state.workflow.id)


def turns_of(turn: Turn, *states: str) -> list[Turn]:
    """Wake and return the children that are in one of these states."""
    chosen = (it for it in turn.state.children if it.id and it.state in states)
    return [turn.world.wake(child.id) for child in chosen]


def describe(noun: str, stopped: list[Child]) -> str:
    """Why these children do not go on, in one line."""
    said = [f"{noun} {it.key} ({it.id[:8]}) is {it.state}: {it.reason}" for it in stopped[:3]]
    return "; ".join(said) + f"; and {len(stopped) - 3} more" * (len(stopped) > 3)


def take(turn: Turn, role: str, commit: str, tree: str, summary: str) -> Node:
    """Make what the children did the parent's own work, for its gates and its branch."""
    state = turn.state
    state.rebased_at, state.candidate = len(state.nodes), None
    return turn.add_artefact(
        "Standard",
        CODE_COMMIT,
        commit,
        [state.workflow.id],
        role=role,
        summary=summary,
        commit=commit,
        payload_commit=commit,
        tree=tree,
        wrote=True,
        differs_from_base=True,
    )
