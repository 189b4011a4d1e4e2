"""Calls to the pups, for what only they can reach: running jobs, and the archive."""

import json
from typing import Any

from holt.blackboard.connection import BLOCK_MS, Connection
from holt.blackboard.records import new_id, now_ms
from holt.errors import HoltError

_PREFIX = '{"call": '
_KEPT_SECONDS = 60


def call(connection: Connection, name: str, timeout: float, **arguments: str) -> Any:
    """Send a call among the pup's orders, and wait. Raises `TimeoutError`, or the pup's error."""
    call_id, deadline = new_id(), now_ms() + timeout * 1000
    asked = {"call": name, "id": call_id, "arguments": arguments}
    connection.redis.xadd(connection.keys.work, {"message": json.dumps(asked)})
    while now_ms() < deadline:
        popped: Any = connection.redis.blpop([connection.keys.reply(call_id)], BLOCK_MS / 1000)
        if popped:
            if "error" in (answer := json.loads(popped[1])):
                raise HoltError(*answer["error"])
            return answer["result"]
    raise TimeoutError


def is_call(text: str) -> bool:
    return text.startswith(_PREFIX)


def reply(connection: Connection, call_id: str, result: Any) -> None:
    """Answer a call with a value, or with a `HoltError`."""
    answer = {"result": result}
    if isinstance(result, HoltError):
        answer = {"error": [result.title, result.explanation, result.next_steps]}
    transaction = connection.transaction()
    transaction.do("RPUSH", connection.keys.reply(call_id), json.dumps(answer))
    transaction.do("EXPIRE", connection.keys.reply(call_id), _KEPT_SECONDS)
    transaction.commit()
