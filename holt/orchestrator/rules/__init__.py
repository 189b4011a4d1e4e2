"""The rules: a workflow's state and one message in, the new state and its effects out.

Nothing here reads a clock, a file or a socket. Every rule looks at the state rather than at
what just happened, so a report that is repeated or late changes nothing.
"""

from collections.abc import Callable, Mapping
from typing import Any

from holt.orchestrator.rules import claims, ending, joins, leases, limits, people, results
from holt.orchestrator.rules.turn import Turn

Message = Mapping[str, Any]
_HANDLERS: dict[str, Callable[[Turn, Message], None]] = {
    "posted": results.on_posted,
    "job_started": leases.on_started,
    "job_interrupted": leases.on_interrupted,
    "job_finished": results.on_finished,
    "pup_started": leases.on_new_pup,
    "request": people.on_request,
}


def step(turn: Turn, message: Message) -> None:
    limits.adopt_defaults(turn)
    _HANDLERS[message["kind"]](turn, message)
    while turn.flow.workflow.is_open and _advance(turn):
        pass
    limits.allot(turn)
    people.note_waiting(turn)


def _advance(turn: Turn) -> bool:
    moved = [claims.advance(turn, claim) for claim in turn.open_claims()]
    return any(moved) or joins.advance(turn) or limits.enforce(turn) or ending.advance(turn)
