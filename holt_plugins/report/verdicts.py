"""A review in words: who said what, and all that makes it less than a plain pass."""

from dataclasses import dataclass

from holt.service.records import Node, WorkflowState, verdict_of
from holt_plugins.report.diffs import Doubt
from holt_plugins.report.words import author_of, plain

_OUTCOMES = {
    "passed": ("approved", "good"),
    "rejected": ("rejected", "bad"),
    "waived": ("was waived", "wait"),
    "not_applicable": ("does not apply", "idle"),
}
_LISTS = {"flaky": "Flaky tests", "known_failures": "Known failures"}


@dataclass(frozen=True)
class Verdict:
    node: Node
    title: str
    tone: str
    notes: list[str]
    feedback: str
    doubts: list[Doubt]


def verdict(state: WorkflowState, review: Node, text: str) -> Verdict:
    details = job.details if (job := state.jobs.get(review.job_id)) else {}
    words, tone = _OUTCOMES[verdict_of(review.approves, details)]
    feedback, summary = "" if review.approves else text, plain(review.summary)
    notes = [] if summary in (words, "done") or summary in feedback else [summary]
    notes = [it.removeprefix(f"{words.split()[-1]} ") for it in notes]  # as in "waived by Ann"
    notes += [f"{name}: {', '.join(details[it])}" for it, name in _LISTS.items() if details.get(it)]
    doubts: list[Doubt] = [
        {**it, "gate": review.role, "anchor": f"doubt-{review.id[:8]}-{number}"}
        for number, it in enumerate(details.get("doubts", ()))
    ]
    if settler := details.get("doubts_settled_by"):
        notes.append(f"doubts settled by {settler}")
    elif doubts and tone == "good":
        words, tone = "approved, with doubts", "wait"
    if review.role == "user":
        title = "Approved" if review.approves else "Sent back"
    else:
        title = f"{author_of(review)} {words}"
    return Verdict(review, title, tone, notes, feedback, doubts)
