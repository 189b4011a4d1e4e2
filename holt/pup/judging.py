"""A judge's job: choosing among contenders' changes, shown in shuffled order with no author."""

import dataclasses
import random
import re

from holt.blackboard.messages import JobFinished
from holt.blackboard.records import ORCHESTRATOR, Artefact
from holt.jobs.outcome import Task
from holt.pup.order import Order
from holt.workspace.patches import readable_patch
from holt.workspace.store import Store

_WINNER = re.compile(r"(?:\A\s*|winner\W*(?:change\s*)?)(\d{1,3})\b", re.IGNORECASE)


def task_of(order: Order, task: Task, store: Store, base: str) -> Task:
    def artefact(kind: str, text: str) -> Artefact:
        return Artefact(type=kind, payload=text, produced_by_role=ORCHESTRATOR)

    changes = []
    for number, commit in enumerate(_shuffled(order), 1):
        patch = readable_patch(store.git, store.tree_of(base), store.tree_of(commit))
        changes.append(artefact("Change", f"Change {number}\n\n{patch.decode(errors='replace')}"))
    request = artefact("JudgeRequest", f"Choose the best of changes 1 to {len(changes)}.")
    return dataclasses.replace(
        task, claim_type="claim", mode="judge", target=request, context=changes
    )


def read_answer(order: Order, report: JobFinished) -> JobFinished:
    """Add to a report the commit that the judge's answer names, if it names one."""
    commits = dict(enumerate(_shuffled(order), 1))
    named = _WINNER.findall(report.result.payload if report.result else "")
    winner = commits.get(int(named[-1])) if named else None
    shown = {"winner": winner, "shown": list(commits.values())}
    return dataclasses.replace(report, details={**report.details, **shown})


def _shuffled(order: Order) -> list[str]:
    return random.Random(order.job.id).sample(order.job.tips, len(order.job.tips))
