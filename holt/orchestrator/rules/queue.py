"""The order of a merge queue: who is in it, and whose try each entry builds on."""

from holt.blackboard.state import Landing, LandingStage
from holt.orchestrator.rules.turn import Turn


def sync(turn: Turn) -> None:
    """Put a workflow in its queue or take it out, as its state says."""
    if not (landing := turn.state.landing):
        return
    workflow, queues = turn.state.workflow, turn.world.queues
    belongs = workflow.is_open and landing.stage is LandingStage.QUEUED
    if belongs and workflow.id not in queues.get(landing.branch, ()):
        queues.setdefault(landing.branch, []).append(workflow.id)
    elif not belongs and workflow.id in queues.get(landing.branch, ()):
        wake_followers(turn)
        queues[landing.branch].remove(workflow.id)


def ahead_of(turn: Turn) -> Turn | None:
    """The nearest earlier entry that is expected to land."""
    earlier = map(turn.world.turn, reversed(_sides(turn)[0]))
    return next((it for it in earlier if _is_on_course(it)), None)


def wake_followers(turn: Turn) -> list[Landing]:
    """Wake the entries that this one is `ahead_of`, and return them."""
    woken = []
    for follower in map(turn.world.wake, _sides(turn)[1]):
        woken += [follower.state.landing] if follower.state.landing else []
        if _is_on_course(follower):
            break
    return woken


def _is_on_course(turn: Turn) -> bool:
    landing = turn.state.landing
    is_queued = landing and landing.stage is LandingStage.QUEUED and not landing.is_apart
    return bool(is_queued and turn.state.workflow.is_open)


def _sides(turn: Turn) -> tuple[list[str], list[str]]:
    """The entries before a workflow, and those after it."""
    landing, own_id = turn.state.landing, turn.state.workflow.id
    entries = turn.world.queues.get(landing.branch, []) if landing else []
    if own_id not in entries:
        return [], []
    return entries[: entries.index(own_id)], entries[entries.index(own_id) + 1 :]
