"""One job of a coding agent: its program is started once, and again for a message from a person."""

import dataclasses
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from holt.jobs.models import outcomes
from holt.jobs.models.job import Invocation, ModelJob
from holt.jobs.models.transcript import Transcript
from holt.jobs.network.meter import Meter
from holt.jobs.outcome import Outcome
from holt.jobs.process import Completed
from holt.jobs.prompts import Prompts
from holt.jobs.sandbox import Process, Share

AFTER_RESULT_TIMEOUT = 10.0
_OUTPUT_LIMIT = 1 << 30
_CONTINUING = (
    "This continues our conversation, in a new sandbox. Look at `git log` and `git status` before "
    "you rely on an earlier edit of yours: only work that you handed in is still there.\n\n"
)


@dataclass(kw_only=True)
class ModelRun:
    """Runs a program until it has no message left to answer, and says what came of it."""

    job: ModelJob
    meter: Meter
    title: str
    shares: Sequence[Share]
    invocation: Callable[[ModelJob], Invocation]
    transcript_type: type[Transcript]
    advice: Callable[[Completed], str]
    idle_timeout: float | None
    reports_errors: bool
    _runs: list[Transcript] = dataclasses.field(default_factory=list)

    def outcome(self) -> Outcome:
        job = self.job
        whole = job.prompts.user + job._quote(job.bench._job.inbox.take())
        outcome = self._turn(whole, _CONTINUING + whole)
        while outcome is None and (said := job.next_prompt()):
            whole += f"\n{said}"
            outcome = self._turn(whole, said)
        job.bench._job.inbox.close()
        outcome = outcome or outcomes.delivered(job, self._runs[-1].message.strip())
        return outcomes.with_spending(outcome, job, self._runs, self.meter)

    def _turn(self, whole: str, continuing: str) -> Outcome | None:
        """Continue the conversation, or else begin one. Return None if the turn ended well."""
        conversation, before = self.job.conversation, self.meter.total
        if conversation and conversation.id:
            self.job.bench.progress("continuing its earlier conversation")
            done = self._execute(continuing)
            outcome = self._judge(done)
            is_plain_failure = outcome and outcome.status == "failed" and not self.meter.halt
            if not (is_plain_failure and self.meter.total == before and done.stopped in _ENDED):
                return outcome
            self.job.bench.progress("that conversation is lost, so it starts afresh")
            conversation._forget()
        return self._judge(self._execute(whole))

    def _execute(self, prompt: str) -> Completed:
        bench, options = self.job.bench, self.job.options
        job = dataclasses.replace(self.job, prompts=Prompts(self.job.prompts.system, prompt))
        job.prompts.save(bench.input_dir / "prompts")
        if (left := bench.task.budget_usd) is not None and self._runs:
            spent = self._runs[-1].cost_usd or 0
            bench.task = dataclasses.replace(bench.task, budget_usd=max(left - spent, 0))
        if not self._runs:
            bench.record("Prompt", prompt)
        self._runs.append(transcript := self.transcript_type(options, bench.progress))
        transcript.job, exit_by = job, math.inf

        def is_over() -> bool:
            nonlocal exit_by
            if transcript.is_complete:
                grace = options.get("after_result_timeout", AFTER_RESULT_TIMEOUT)
                exit_by = min(exit_by, time.monotonic() + grace)
            return bool(transcript._is_abandoned or self.meter.halt or time.monotonic() > exit_by)

        def on_start(process: Process) -> None:
            transcript.on_start(process)
            bench._job.inbox.connect(lambda text: _steer(transcript, job._quote([text])))

        invocation, done = self.invocation(job), None
        try:
            done = bench.execute(
                invocation.argv,
                stdin=invocation.stdin.encode(errors="replace"),
                env=invocation.env,
                shares=[*self.shares, *(job._files.shares if job._files else ())],
                idle_timeout=options.get("idle_timeout", self.idle_timeout),
                output_limit=_OUTPUT_LIMIT,
                on_line=transcript._take,
                on_start=on_start if invocation.keep_stdin else None,
                until=is_over,
            )
        finally:
            bench._job.inbox.connect(lambda text: False)
            transcript.on_exit(done)
        self._keep_conversation(transcript)
        return done

    def _keep_conversation(self, transcript: Transcript) -> None:
        conversation, bench = self.job.conversation, self.job.bench
        if conversation and (saved := bench._job.conversation_path):
            conversation._save(saved, transcript.worth_keeping, bench._context.secrets)
            conversation._restore(saved)  # a second turn gets no more than a second job would

    def _judge(self, done: Completed) -> Outcome | None:
        transcript, refusal = self._runs[-1], self.meter.halt or self.meter.refusal
        is_well = transcript.is_complete and not transcript.trouble
        if done.stopped == "cancelled":
            return outcomes.unfinished(done, self.title, "")
        is_refused = refusal and refusal.kind != "other"
        if is_well and (self.reports_errors or not is_refused):
            return None
        if refusal and is_refused and transcript.trouble in (None, "other", "usage_limit"):
            return outcomes.refused(self.job, refusal, self.title)
        if transcript.trouble:
            return outcomes.troubled(self.job, transcript, self.title)
        return outcomes.unfinished(done, self.title, self.advice(done))


_ENDED = ("", "lingered")  # by itself, and not by a timer or a person


def _steer(transcript: Transcript, prompt: str) -> bool:
    if is_sent := transcript.steer(prompt):
        transcript.record("Prompt", prompt)
    return is_sent
