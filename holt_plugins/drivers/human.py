"""The `human` driver: a gate that is passed by `holt approve`."""

import re
from collections.abc import Callable, Mapping

from holt.api import Agent, Driver, HoltError, Outcome, Workbench
from holt.text import first_line, readable

_MOST_FILES = 30


class HumanDriver(Driver):
    review_stage = 2
    default_network = "none"
    options = {"instructions": str}

    def prepare(self, agent: Agent, environ: Mapping[str, str], say: Callable[[str], None]) -> str:
        if {*agent.bids.values(), agent.bidding_strategy} - {"review", "ignore", ""}:
            raise HoltError(
                f"{agent.name} can only review",
                "The human driver is an approval gate, but this agent bids for other work.",
                "Give it: bids: {CodeCommit: review}",
            )
        return ""

    def run(self, bench: Workbench) -> Outcome:
        target = bench.task.target
        if target is None or bench.task.claim_type != "review":
            return Outcome.failure("the human driver can only review, within a workflow")
        if target.type == "CodeCommit":
            subject = f"commit {target.payload.strip()[:12]}"
            files = re.findall(r'^diff --git .* "?b/(.*?)"?$', bench.diff(), re.MULTILINE)
            more = [f"and {len(files) - _MOST_FILES} more"] if len(files) > _MOST_FILES else []
            detail = "It changes: " + ", ".join([*files[:_MOST_FILES], *more] or ["no file"])
            if target.produced_by_role == "orchestrator":
                subject += " (all accepted work, with whatever was left uncommitted)"
        else:
            subject, detail = f"this {target.type}", readable(target.payload)
        lines = (
            f"Approve {subject} for: {first_line(bench.task.goal)}",
            bench.agent.options.get("instructions", ""),
            detail,
        )
        return Outcome(
            artefact_type="ApprovalRequest",
            structural_type="Question",
            payload="\n".join(filter(None, lines)),
            summary=lines[0],
        )
