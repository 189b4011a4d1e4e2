"""What the relay's meter means for a job's outcome, whichever driver ran it."""

import dataclasses
import time

from holt.jobs.job import Job
from holt.jobs.network.meter import Meter
from holt.jobs.network.refusals import Refusal
from holt.jobs.outcome import Outcome, Task
from holt.text import first_line


def meter_for(job: Job, max_retries: int | None = None) -> Meter:
    return Meter(
        prices=job.agent.options.get("prices"),
        budget_usd=job.task.budget_usd,
        max_retries=max_retries,
        on_cost=job.on_cost,
    )


def paused_by(refusal: Refusal, task: Task) -> Outcome | None:
    """The outcome of a job that a limit stopped. None if the refusal is of another kind."""
    said = first_line(refusal.message, 500)
    reason = {
        "budget": f"it spent the ${task.budget_usd or 0:.2f} that was left",
        "usage_limit": f"it reached the provider's rate or usage limit: {said}",
        "overloaded": f"the provider is overloaded: {said}",
    }.get(refusal.kind)
    if not (reason and refusal.resume_at):
        return Outcome(status="limited", summary=reason) if reason else None
    when = time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(refusal.resume_at))
    details = {"resume_at_ms": round(refusal.resume_at * 1000)}
    return Outcome(status="limited", summary=f"{reason} (until {when})", details=details)


def settled(outcome: Outcome, meter: Meter, task: Task) -> Outcome:
    """Correct the outcome of a driver that does not read the meter itself."""
    details = dict(outcome.details)
    refusal = meter.halt or (meter.refusal if outcome.status == "failed" else None)
    if meter.halt and meter.halt.kind == "bad_key":
        said = first_line(meter.halt.message, 500)
        outcome = Outcome.failure(
            f"the provider refused its key ({said})", cost_usd=outcome.cost_usd
        )
    elif refusal and (paused := paused_by(refusal, task)):
        outcome = dataclasses.replace(paused, cost_usd=outcome.cost_usd)
        details |= paused.details
    if usage := meter.total:
        details |= {"input_tokens": usage.input, "output_tokens": usage.output}
    if (cost := meter.cost_usd) is not None:
        outcome = dataclasses.replace(outcome, cost_usd=cost)
        details["cost_is_estimate"] = True
    return dataclasses.replace(outcome, details=details)
