"""The drivers that `doctor` runs in place of an agent's own."""

from collections.abc import Sequence

from holt import plugins
from holt.config.model import Agent
from holt.jobs.driver import Driver
from holt.jobs.models.program import IN_IMAGE
from holt.jobs.outcome import Outcome
from holt.jobs.workbench import Workbench

# It fails in a shell's own words, which make the sandbox say what to add to `mounts`.
_FIND_PROGRAM = (
    'case $1 in */*) test -x "$1" ;; *) command -v "$1" ;; esac'
    ' || { echo "$1: not found"; exit 1; }'
)


class Probe(Driver):
    """Runs commands in place of the agent, and fails with the first that does."""

    def __init__(self, *commands: Sequence[str]) -> None:
        self._commands = commands

    def run(self, bench: Workbench) -> Outcome:
        for command in self._commands:
            if (done := bench.execute(command)).problem:
                said = done.output.decode(errors="replace")
                return Outcome.failure(f"it {done.problem}", evidence={"stderr": said})
        return Outcome(artefact_type="Probe")


class FindPrograms(Driver):
    def run(self, bench: Workbench) -> Outcome:
        for program in programs_of(bench.agent):
            if (done := bench.execute(["sh", "-c", _FIND_PROGRAM, "sh", program])).problem:
                summary = f"{program} is missing from its sandbox, or is not executable"
                return Outcome.failure(summary, evidence={"fix": done.hint})
        return Outcome(artefact_type="Probe")


def programs_of(agent: Agent) -> list[str]:
    bids_here = agent.bid_image in ("", agent.image)
    program = getattr(plugins.load(plugins.DRIVERS, agent.driver), "program", None)
    in_image = [program.name] if program and agent.options.get("program") == IN_IMAGE else []
    return [*in_image, *agent.command[:1], *(agent.bid_script[:1] if bids_here else ())]
