"""The `check` driver: a command such as a test suite, whose exit status is the verdict."""

import shlex

from holt.api import Driver, Outcome, Workbench
from holt.text import tail

_FEEDBACK_BYTES = 8000
_OUTPUT_LIMIT = 256 * 1024 * 1024


class CheckDriver(Driver):
    needs_command = True
    needs_scratch = True
    default_network = "none"

    def run(self, bench: Workbench) -> Outcome:
        command = bench.agent.command
        done = bench.execute(command, output_limit=_OUTPUT_LIMIT)
        shown = command[2] if list(command[:2]) == ["sh", "-c"] else shlex.join(command)
        output = tail(done.output, _FEEDBACK_BYTES)
        if not done.problem:
            return Outcome.approval(f"`{shown}` passed")
        if done.hint or done.stopped == "cancelled":
            # No rework could mend this, so it is a failure rather than feedback.
            return Outcome.failure(f"`{shown}` {done.problem}", evidence={"stdout": output})
        return Outcome.rejection(output, f"`{shown}` {done.problem}")
