"""A third-party package for Holt, with one command and one driver."""

from argparse import Namespace
from collections import Counter
from collections.abc import Callable, Mapping

from holt.api import Agent, Driver, HoltError, Lister, Outcome, Workbench


class Scoreboard(Lister):
    """Count each gate's approvals and rejections."""

    examples = ("holt scoreboard", "holt scoreboard -f json")
    uses_instance = True

    def take_action(self, parsed_args: Namespace) -> tuple[list[str], list[tuple[str, int, int]]]:
        board = self.context.blackboard_for(parsed_args.name)
        verdicts = Counter(
            (event.data["reviewer_role"], event.name)
            for event in board.events(timeout=0)
            if event.name in ("review_approved", "review_rejected")
        )
        return ["gate", "approved", "rejected"], [
            (gate, verdicts[gate, "review_approved"], verdicts[gate, "review_rejected"])
            for gate in sorted({gate for gate, _ in verdicts})
        ]


class Forbid(Driver):
    """A gate that rejects work whose added lines hold any of the agent's `words`."""

    options = {"words": [str]}

    def prepare(self, agent: Agent, environ: Mapping[str, str], say: Callable[[str], None]) -> str:
        if not agent.options.get("words"):
            raise HoltError(
                f"agent {agent.name} forbids nothing",
                "The forbid driver needs a list of words.",
                "Add one to holt.yml:\n  words: [TODO, FIXME]",
            )
        return ""

    def run(self, bench: Workbench) -> Outcome:
        words = bench.agent.options["words"]
        lines = bench.diff().splitlines()
        added = [line for line in lines if line.startswith("+") and not line.startswith("+++ ")]
        if found := [line for line in added if any(word in line for word in words)]:
            return Outcome.rejection("\n".join(found), f"remove {' and '.join(words)}")
        return Outcome.approval()
