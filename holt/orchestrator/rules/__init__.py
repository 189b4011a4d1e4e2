"""The rules: a workflow's state and one message in, the new state and its effects out.

Nothing here reads a clock, a file or a socket. Every rule looks at the state rather than at
what just happened, so a message that is repeated or late changes nothing.
"""

from collections.abc import Callable, Mapping
from typing import Any

from holt.orchestrator.rules import claims, ending, leases, results
from holt.orchestrator.rules.turn import Turn

Message = Mapping[str, Any]
_HANDLERS: dict[str, Callable[[Turn, Message], None]] = {
    "posted": results.on_posted,
    "job_started": leases.on_started,
    "job_interrupted": leases.on_interrupted,
    "job_finished": results.on_finished,
    "pup_started": leases.on_new_pup,
}


def step(turn: Turn, message: Message) -> None:
    _HANDLERS[message["kind"]](turn, message)
    while turn.flow.workflow.is_open:
        moved = [claims.advance(turn, claim) for claim in turn.open_claims()]
        if not any(moved) and not ending.advance(turn):
            break
