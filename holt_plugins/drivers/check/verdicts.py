"""The three verdicts: what is rejected outright, what is a doubt, and what `on_doubt` does."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from holt.api import Outcome
from holt.text import first_line, printable
from holt_plugins.drivers.check.definitions import Definition

MAX_DOUBTS = 50
OLD_TESTS_FAIL = "the base's tests fail on this change"
TESTS_LOST = "tests were lost"


class Rejection(Exception):
    """Ends a check: the change goes back to its writer."""

    def __init__(self, summary: str, feedback: str) -> None:
        super().__init__(summary)
        self.outcome = Outcome.rejection(feedback, summary)


@dataclass(frozen=True)
class Doubt:
    """Lines that need a reader.

    `weakens` marks a doubt about a test that the base had, and sums it up. A gate with no
    `on_doubt` rejects for these, and records the others. `evidence` is for the writer.
    """

    path: str
    start: int
    end: int
    text: str
    weakens: str = ""
    evidence: str = ""

    @classmethod
    def at(cls, test: Definition, text: str) -> "Doubt":
        return cls(test.path, test.start, test.end, text)

    def __str__(self) -> str:
        lines = f"{self.start}-{self.end}" if self.end > self.start else self.start
        return f"{self.path}:{lines}: {self.text}"


def refuse(doubts: Sequence[Doubt], policy: str) -> None:
    """Raise `Rejection` if `on_doubt`, or the lack of it, does not let these doubts stand."""
    refused = doubts if policy == "reject" else [it for it in doubts if it.weakens and not policy]
    if refused:
        title = next((it.weakens for it in refused if it.weakens), "the change raises doubts")
        places = list(dict.fromkeys(map(str, refused)))[:MAX_DOUBTS]
        evidence = dict.fromkeys(it.evidence for it in refused if it.evidence)
        raise Rejection(title, "\n".join([*places, "Reach the goal without this.", *evidence]))


def approve(summary: str, doubts: Sequence[Doubt], policy: str, details: dict[str, Any]) -> Outcome:
    """The approval of a change, with its doubts."""
    doubts = list(dict.fromkeys(doubts))
    if doubts:
        summary += f"; {len(doubts)} {'doubt' if len(doubts) == 1 else 'doubts'}"
        summary += f", of which the first {MAX_DOUBTS} are listed" * (len(doubts) > MAX_DOUBTS)
        details["doubts"] = [
            {
                "path": printable(it.path),
                "start": it.start,
                "end": it.end,
                "text": printable(first_line(it.text, 500)),
            }
            for it in doubts[:MAX_DOUBTS]
        ]
        details |= {"ask": True} if policy == "ask" else {}
    return Outcome.approval(summary, details=details)
