"""From how a coding agent's program ended to the job's outcome and its cost."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from holt.jobs.metering import paused_by
from holt.jobs.models import verdict
from holt.jobs.models.job import ModelJob
from holt.jobs.models.transcript import Transcript
from holt.jobs.network.meter import Meter
from holt.jobs.network.refusals import Refusal
from holt.jobs.network.usage import Usage
from holt.jobs.outcome import Outcome
from holt.jobs.process import Completed
from holt.text import first_line, tail

_QUESTION = "QUESTION:"


def refused(job: ModelJob, refusal: Refusal, title: str) -> Outcome:
    """The outcome of a job that its provider, or its budget, would not serve."""
    credential, said = job.credential, first_line(refusal.message, 500)
    if refusal.kind == "bad_key":
        restart = ", then restart the instance" if job.bench.task.target else ""
        return Outcome.failure(
            f"the provider refused the {credential.kind} in {credential.variable} "
            f"({said}). Export one that works{restart}."
        )
    return paused_by(refusal, job.bench._job.task) or Outcome.failure(f"{title} failed: {said}")


def troubled(job: ModelJob, transcript: Transcript, title: str) -> Outcome:
    """The outcome of a job whose program said what stopped it."""
    if transcript.trouble == "steps":
        return Outcome.failure(f"it used up max_steps ({job.options['max_steps']})")
    return refused(job, Refusal(transcript.trouble or "other", transcript.error), title)


def unfinished(done: Completed, title: str, advice: str) -> Outcome:
    reason = f"{title} {done.problem or 'ended without a result'}"
    if not done.stopped:
        last_words = tail(done.stderr or done.stdout, 300).strip().rpartition("\n")[2]
        reason += (f": {last_words}" if last_words and not done.hint else "") + advice
    evidence = {"exit_code": done.exit_code, "stderr": tail(done.stderr, 5000)}
    return Outcome.failure(reason, evidence=evidence)


def delivered(job: ModelJob, message: str) -> Outcome:
    is_in_workflow = job.bench.task.target is not None
    if job.verdict_schema:
        review = verdict.judge(message)
        if review.status == "done":
            job.bench.progress(review.summary)
        return review
    if is_in_workflow and message.startswith(_QUESTION):
        question = message.removeprefix(_QUESTION).strip()
        return Outcome(
            artefact_type="Question",
            structural_type="Question",
            payload=question,
            summary=first_line(question),
        )
    if is_in_workflow and job.bench.is_writer:
        return Outcome.commit(message)
    return Outcome(artefact_type="Result", payload=message, summary=first_line(message))


def with_spending(
    outcome: Outcome, job: ModelJob, runs: Sequence[Transcript], meter: Meter
) -> Outcome:
    """Add the tokens and cost. The relay's count comes first, and the program's stands in."""
    usage = meter.total or sum((run._usage for run in runs if run._usage), Usage())
    reported = [run.cost_usd for run in runs if run.cost_usd is not None]
    cost, is_estimate = sum(reported) if reported else None, job.credential.is_subscription
    if usage and "prices" in job.options:
        cost, is_estimate = usage.cost(job.options["prices"]), True
    model = runs[-1].model or first_line(meter.model, 200)
    details: dict[str, Any] = {**outcome.details, **({"model": model} if model else {})}
    if warnings := list(dict.fromkeys(text for run in runs for text in run._warnings)):
        details["warnings"] = warnings
    tokens, dollars = "tokens unknown", "cost unknown"
    if usage:
        details.update(input_tokens=usage.input, output_tokens=usage.output)
        tokens = f"{usage.input:,} tokens in, {usage.output:,} out"
        if not meter.is_exact:
            details["tokens_are_guessed"] = True
            tokens = f"about {tokens} (the provider did not count them all)"
    if cost is not None:
        details["cost_is_estimate"] = is_estimate
        amount = f"${cost:.2f}" if cost >= 0.1 else f"${cost:.4f}"
        dollars = f"an estimated {amount}" if is_estimate else amount
    job.bench.progress(f"{tokens}, {dollars}")
    return dataclasses.replace(outcome, cost_usd=cost, details=details)
