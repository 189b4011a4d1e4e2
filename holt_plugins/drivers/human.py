"""The `human` driver: a gate that is passed by `holt approve`."""

from collections.abc import Callable, Mapping

from holt.api import Agent, Driver, HoltError, Outcome, Workbench
from holt.text import first_line, printable, readable

_MOST_FILES = 1000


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
            detail = "It changes: " + _changed_files(bench)
            if target.produced_by_role == "orchestrator":
                subject += " (all accepted work, with whatever was left uncommitted)"
        else:
            subject, detail = f"this {target.type}", readable(target.payload)
        lines = (
            f"Approve {subject} for: {first_line(bench.task.goal)}",
            bench.agent.options.get("instructions", ""),
            detail,
            *(
                _one_line("{gate} doubts {path}:{start}-{end}: {text}".format_map(doubt))
                for doubt in bench.task.doubts
            ),
        )
        return Outcome(
            artefact_type="ApprovalRequest",
            structural_type="Question",
            payload="\n".join(filter(None, lines)),
            summary=lines[0],
        )


def _changed_files(bench: Workbench) -> str:
    differing = bench.list_files(at_base=True).items() ^ bench.list_files().items()
    files = sorted({_one_line(path) for path, _ in differing})
    if (more := len(files) - _MOST_FILES) > 0:
        files[_MOST_FILES:] = [f"and {more} more, which `holt diff --stat` lists"]
    return ", ".join(files) or "no file"


def _one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n")
