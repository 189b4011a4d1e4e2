"""Answers the calls that commands and the orchestrator make to the pups."""

import json
import logging
import threading
from collections.abc import Callable
from typing import Any

from holt.blackboard import archiving, calls
from holt.blackboard.connection import Connection
from holt.blackboard.daemon import through_outages
from holt.errors import HoltError
from holt.jobs.runner import failure_from
from holt.pup.live_jobs import LiveJobs

LOG = logging.getLogger(__name__)


def answer(connection: Connection, live: LiveJobs, text: str) -> None:
    """A diff is made on a thread of its own, so that no order waits for it."""

    def restore(id: str) -> str | None:
        return through_outages(lambda: archiving.restore(connection, id))

    known: dict[str, Callable[..., Any]]
    known = {"tell": live.tell, "diff": live.diff, archiving.RESTORE: restore}
    try:
        asked = json.loads(text)
        work = known[asked["call"]]
        call_id, arguments = asked["id"], asked["arguments"]
    except (ValueError, KeyError, TypeError):
        LOG.warning("dropped a malformed call: %.200r", text)
        return

    def carry_out() -> None:
        try:
            result = work(**arguments)
        except HoltError as error:
            result = error
        except Exception as error:
            summary = failure_from(error).summary
            result = HoltError("the pup could not answer", summary, "Try again.")
        through_outages(lambda: calls.reply(connection, call_id, result))

    if work == live.diff:
        threading.Thread(target=carry_out, daemon=True).start()
    else:
        carry_out()
