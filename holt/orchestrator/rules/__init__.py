"""The rules: one message in, and the workflows' new state and its effects out.

Nothing here reads a clock, a file or a socket. Every rule looks at the state rather than at
what just happened, so a report that is repeated or late changes nothing.
"""

from collections.abc import Callable
from typing import Any

from holt.blackboard import messages
from holt.orchestrator.rules import (
    chains,
    children,
    claims,
    contests,
    ending,
    graphs,
    joins,
    landing,
    leases,
    limits,
    phases,
    queue,
    requests,
    results,
)
from holt.orchestrator.rules.turn import Turn, World

_HANDLERS: dict[type, Callable[[Turn, Any], None]] = {
    messages.Posted: results.on_posted,
    messages.JobStarted: leases.on_started,
    messages.JobInterrupted: leases.on_interrupted,
    messages.JobFinished: results.on_finished,
    messages.PupStarted: leases.on_new_pup,
    messages.Request: requests.on_request,
}
_RULES = (
    *(joins.advance, limits.enforce, chains.advance, graphs.advance),
    *(contests.advance, landing.advance, ending.advance),
)


def step(world: World, workflow_ids: list[str], message: messages.Message) -> None:
    """Give a message to these workflows, then advance them and all that they wake."""
    for workflow_id in workflow_ids:
        limits.adopt_defaults(turn := world.wake(workflow_id))
        _HANDLERS[type(message)](turn, message)
    while world.awake:
        # A parent comes after its children, so that it sees where they have got to.
        woken = world.awake.values()
        turn = next((it for it in woken if not it.state.group), next(iter(woken)))
        del world.awake[turn.state.workflow.id]
        _settle(turn)
    for turn in world.turns.values():
        limits.allot(turn)


def _settle(turn: Turn) -> None:
    while turn.state.workflow.is_open and _advance(turn):
        pass
    limits.drop_idle_timers(turn)
    limits.clock_child(turn)
    queue.sync(turn)
    phases.update(turn)
    children.report(turn)
    workflow = turn.state.workflow
    if turn.told != (news := (workflow.state, workflow.phase)):
        turn.told = news
        queue.wake_followers(turn)
        for watcher in turn.state.watchers:
            turn.world.wake(watcher)


def _advance(turn: Turn) -> bool:
    moved = [claims.advance(turn, claim) for claim in turn.open_claims()]
    return any(moved) or any(rule(turn) for rule in _RULES)
