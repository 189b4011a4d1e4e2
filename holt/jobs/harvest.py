"""From what a job left behind to its result: the commits, their refs, and any objection."""

import dataclasses
import re
from collections.abc import Sequence

from holt.blackboard.records import CODE_COMMIT
from holt.jobs import leaks, objections
from holt.jobs.context import JobContext
from holt.jobs.job import Job, JobResult
from holt.jobs.outcome import Outcome
from holt.text import first_line
from holt.workspace.harvesting import harvest
from holt.workspace.store import Store, identity_of
from holt.workspace.sweeping import cut_deep


def collect(context: JobContext, outcome: Outcome) -> JobResult:
    job, store = context.job, context.store
    if not job.is_writer:
        outcome, named = _with_commit(job, store, outcome, job.start)
        return unchanged(job, store, outcome, named)
    too_deep = cut_deep(context.checkout.tree)
    redacted, in_history = leaks.scrub_checkout(
        context.checkout, store, context.secrets, context.opened_ns
    )
    found = harvest(context.checkout, _commit_message(job, outcome), identity_of(job.agent.name))
    if too_deep:
        found.objections.append(
            f"The work has paths too long for this system, under: {first_line(too_deep[0], 100)}\n"
            "Their deepest folders have been dropped. Remove the rest."
        )
    head, payload = found.commit, (outcome.payload or "").strip()
    if in_history:
        context.log.note(
            f"its own commits held {', '.join(in_history)}, so only its files were kept"
        )
    if re.fullmatch(r"[0-9a-f]{7,64}", payload) and (in_history or found.replaced):
        outcome = dataclasses.replace(outcome, payload=head)
    if outcome.payload is None and found.objections and head:  # even if nothing else is left
        outcome = dataclasses.replace(outcome, payload=head)
    outcome, named = _with_commit(job, store, outcome, head)
    # The work is all of the checkout, unless the agent named a commit that lies elsewhere.
    elsewhere = named not in ("", head) and not (head and store.is_ancestor(named, head))
    commit = named if elsewhere else head
    aside = {f"{job.ref}-{name}": it for name, it in found.side_work.items() if it != commit}
    kept = {**aside, job.ref: commit, **({f"{job.ref}-head": head} if elsewhere else {})}
    refs = tuple(ref for ref, each in kept.items() if each != job.start)
    for ref in refs:
        store.keep(ref, kept[ref])
    if aside:
        found.warnings.append(f"Work outside the result is kept at {', '.join(aside)}.")
    reasons = (objections.to(job, store, commit, redacted, bool(aside)), *found.objections)
    return JobResult(
        outcome=_with_warnings(context, outcome, found.warnings),
        commit=commit,
        tree=store.tree_of(commit),
        payload_commit=named,
        refs=refs,
        objection=context.secrets.redact("\n\n".join(filter(None, reasons))),
    )


def _with_warnings(context: JobContext, outcome: Outcome, warnings: Sequence[str]) -> Outcome:
    """Record warnings with the outcome, and in the log. The checkout's own come first."""
    if not (added := context.secrets.redact([*context.checkout.view.problems, *warnings])):
        return outcome
    for warning in added:
        context.log.note(f"warning: {warning}")
    whole = [*outcome.details.get("warnings", ()), *added]
    return dataclasses.replace(outcome, details={**outcome.details, "warnings": whole})


def unchanged(job: Job, store: Store, outcome: Outcome, payload_commit: str = "") -> JobResult:
    # A reviewer's word is about what it was shown, whatever it says.
    commit = job.start if job.task.claim_type == "review" else payload_commit or job.start
    tree = store.tree_of(commit)
    return JobResult(outcome=outcome, commit=commit, tree=tree, payload_commit=payload_commit)


def _with_commit(job: Job, store: Store, outcome: Outcome, head: str) -> tuple[Outcome, str]:
    """The outcome with its payload filled in and checked, and the commit that this names."""
    if outcome.payload is None:
        # A rework may stand by its work, and say why.
        may_stand = job.is_writer and job.task.feedback and head
        is_same = store.tree_of(head) == store.tree_of(job.start)
        if outcome.status == "done" and is_same and not may_stand:
            said = f": {outcome.summary}" if outcome.summary else ""
            why = "changed no file" if job.is_writer else "is read-only (set workspace.mode to rw)"
            return _failed(outcome, f"it {why}{said}", payload=""), ""
        outcome = dataclasses.replace(outcome, payload=head)
    payload = outcome.payload or ""
    named = store.find_commit(payload, job.start)
    if outcome.status == "done" and outcome.artefact_type == CODE_COMMIT and not named:
        reason = f"its CodeCommit names no commit: '{first_line(payload, 50)}'"
        outcome = _failed(outcome, reason, payload)
    return outcome, named


def _failed(outcome: Outcome, reason: str, payload: str) -> Outcome:
    return dataclasses.replace(outcome, status="failed", summary=reason, payload=payload)


def _commit_message(job: Job, outcome: Outcome) -> str:
    if outcome.status != "done":
        return f"Partial work of {job.agent.name}\n\n{outcome.summary[:2000]}"
    if outcome.payload is None and outcome.summary:
        return f"{first_line(outcome.summary)}\n\nWritten by {job.agent.name}."
    return f"What {job.agent.name} left uncommitted"
