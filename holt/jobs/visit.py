"""A job in which a person, and not an agent, runs a command or a shell in the sandbox."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from holt.errors import HoltError
from holt.jobs.driver import Driver
from holt.jobs.outcome import Outcome
from holt.jobs.process import Limits
from holt.jobs.sandbox import Process, Stream
from holt.jobs.workbench import Workbench

_A_YEAR = 366 * 86400
_SHELL = ("sh", "-c", "command -v bash >/dev/null && exec bash --norc -i; exec sh -i")
# A sandbox need only carry bytes, so the terminal is made inside it, by whatever is there.
_IN_A_TERMINAL = """
if python3 -c 'import pty' 2>/dev/null; then exec python3 -Ic "$1" sh -c "$2"; fi
if command -v script >/dev/null; then
    export HOLT_ENTERED="$2" HOLT_STATUS="$(mktemp)"
    noting_status='trap : INT QUIT; sh -c "$HOLT_ENTERED"; echo $? >"$HOLT_STATUS"'
    SHELL=/bin/sh script -qc "$noting_status" /dev/null
    read -r status <"$HOLT_STATUS"; exit "${status:-1}"
fi
printf '%s\\r\\n' 'holt: a terminal needs python3 or script in the sandbox. To do without:' \\
    '  cat | holt enter ID -- sh -i' >&2
exit 127
"""
_SPAWN = """import os, pty, sys
status = pty.spawn(sys.argv[1:])
sys.exit(128 + os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status))"""


@dataclass(frozen=True)
class Terminal:
    name: str
    columns: int
    rows: int


@dataclass(kw_only=True)
class Visit(Driver):
    """Runs `command`, or a shell, on a checkout that is thrown away.

    `on_start` gets the function that writes to its stdin, where None closes it.
    """

    command: Sequence[str]
    on_start: Callable[[Callable[[bytes | None], None]], None]
    on_output: Callable[[Stream, bytes], None]
    terminal: Terminal | None = None
    exit_code: int | None = None

    needs_scratch = True

    def run(self, bench: Workbench) -> Outcome:
        context, terminal = bench._context, self.terminal
        argv, env = self.command or (_SHELL if terminal else ["sh"]), {}
        if not bench.capabilities.streams_stdin:
            raise HoltError(
                f"the {bench.agent.sandbox} sandbox cannot be entered",
                "It cannot write to a running process.",
                f"Give {bench.agent.name} another `sandbox`.",
            )
        if terminal:
            size = f"stty cols {terminal.columns} rows {terminal.rows} 2>/dev/null"
            argv = ["sh", "-c", _IN_A_TERMINAL, "sh", _SPAWN, f"{size}; exec {shlex.join(argv)}"]
            env = {"TERM": terminal.name, "PS1": f"[holt {bench.agent.name}] $ "}

        def started(process: Process) -> None:
            self.on_start(process.write)

        launch = replace(context.launch(argv, env, ()), keep_stdin=True)
        limits = Limits(timeout=_A_YEAR, output_bytes=1 << 62)
        done = context.run(launch, limits, on_start=started, on_output=self.on_output)
        self.exit_code = done.exit_code
        return Outcome(artefact_type="Result", summary=done.hint)
