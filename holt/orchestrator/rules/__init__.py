"""The rules: a workflow's state and one message in, the new state and its effects out.

Nothing here reads a clock, a file or a socket. Every rule looks at the state rather than at
what just happened, so a report that is repeated or late changes nothing.
"""

from collections.abc import Callable
from typing import Any

from holt.blackboard import messages
from holt.orchestrator.rules import claims, ending, joins, leases, limits, people, results
from holt.orchestrator.rules.turn import Turn

_HANDLERS: dict[type, Callable[[Turn, Any], None]] = {
    messages.Posted: results.on_posted,
    messages.JobStarted: leases.on_started,
    messages.JobInterrupted: leases.on_interrupted,
    messages.JobFinished: results.on_finished,
    messages.PupStarted: leases.on_new_pup,
    messages.Request: people.on_request,
}


def step(turn: Turn, message: messages.Message) -> None:
    limits.adopt_defaults(turn)
    _HANDLERS[type(message)](turn, message)
    while turn.state.workflow.is_open and _advance(turn):
        pass
    limits.allot(turn)
    people.note_waiting(turn)


def _advance(turn: Turn) -> bool:
    moved = [claims.advance(turn, claim) for claim in turn.open_claims()]
    return any(moved) or joins.advance(turn) or limits.enforce(turn) or ending.advance(turn)
