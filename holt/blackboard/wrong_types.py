"""A key that someone has given the wrong Redis type is renamed, so that work can go on."""

import logging
from collections.abc import Sequence
from typing import Any

import redis

from holt.blackboard.records import now_ms

_TYPE_BY_INITIAL = {"H": "hash", "Z": "zset", "X": "stream", "S": "set", "G": "string"}
# Checked again in the script: another process may have mended it first.
_SET_ASIDE = """
local found = redis.call('TYPE', KEYS[1]).ok
if found == 'none' or found == ARGV[1] then return false end
redis.call('RENAME', KEYS[1], KEYS[2])
return found
"""
LOG = logging.getLogger(__name__)


def is_wrong_type(reply: object) -> bool:
    return isinstance(reply, redis.ResponseError) and "WRONGTYPE" in str(reply)


def set_aside(client: Any, command: Sequence[Any]) -> None:
    """Clear the way for a command that Redis has refused with WRONGTYPE."""
    key = next((it for it in command if isinstance(it, str) and it.startswith("holt:")), None)
    if key and (wanted := _TYPE_BY_INITIAL.get(command[0][0])):
        kept = f"{key}:malformed:{now_ms()}"
        if found := client.eval(_SET_ASIDE, 2, key, kept, wanted):
            LOG.warning("%s was a %s, not a %s. It is now kept as %s.", key, found, wanted, kept)


class RepairingRedis(redis.Redis):
    def execute_command(self, *args: Any, **options: Any) -> Any:
        run: Any = super().execute_command
        try:
            return run(*args, **options)
        except redis.ResponseError as error:
            if not is_wrong_type(error):
                raise
        set_aside(self, args)
        return run(*args, **options)
