"""One run of a coding agent, from its prompts to its outcome."""

import abc
import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from voluptuous import Required

from holt.config.model import Agent, variables_of
from holt.jobs.driver import Driver
from holt.jobs.models import credentials, verdict
from holt.jobs.models.credentials import Credential
from holt.jobs.models.guidance import guidance
from holt.jobs.models.program import Program
from holt.jobs.models.transcript import Transcript
from holt.jobs.outcome import Outcome
from holt.jobs.process import Completed
from holt.jobs.prompts import Prompts
from holt.jobs.sandbox import Share
from holt.jobs.workbench import Workbench
from holt.parsing import values as v
from holt.text import first_line, tail

IDLE_TIMEOUT = 900.0  # longer than the longest shell command that either agent waits for
AFTER_RESULT_TIMEOUT = 10.0
MAX_RETRIES = 8
_OUTPUT_LIMIT = 1 << 30
_QUESTION = "QUESTION:"


@dataclass(frozen=True, kw_only=True)
class ModelJob:
    """What a driver builds its command from. Paths and the URL are those inside the sandbox."""

    bench: Workbench
    prompts: Prompts
    prompt_folder: str
    executable: str
    credential: Credential
    url: str
    dummy_key: str

    @property
    def options(self) -> Mapping[str, Any]:
        return self.bench.agent.options

    @property
    def verdict_schema(self) -> str:
        """The JSON Schema that a reviewer's last message must fit. Empty for any other job."""
        return verdict.SCHEMA if self.bench.task.claim_type == "review" else ""

    @property
    def max_retries(self) -> int:
        return int(self.options.get("max_retries", MAX_RETRIES))


@dataclass(frozen=True)
class Invocation:
    """A command line, with its variables and its stdin."""

    argv: Sequence[str]
    env: Mapping[str, str]
    stdin: str


class ModelDriver(Driver):
    """Runs a coding agent's program, and deals with its key, prompts, verdict, limits and cost."""

    options: ClassVar[Mapping[Any, Any]] = {
        "model": v.text,
        "effort": v.text,
        "instructions": v.text,
        "prompt_mode": v.text,
        "prompt_role": v.text,
        "program": v.text,
        "max_steps": v.count,
        "max_retries": v.count,
        "idle_timeout": v.duration,
        "query_timeout": v.duration,
        "after_result_timeout": v.duration,
        "prices": {
            Required("input"): v.number,
            Required("output"): v.number,
            "cached_input": v.number,
        },
    }
    review_stage = 1
    default_network = "none"

    program: ClassVar[Program]
    accepted: ClassVar[Sequence[Credential]]
    base_url_variables: ClassVar[Sequence[str]] = ()
    guidance_files: ClassVar[Sequence[str]] = ("AGENTS.md",)
    transcript_type: ClassVar[type[Transcript]]

    def __init_subclass__(cls) -> None:
        cls.credentials = tuple(each.variable for each in getattr(cls, "accepted", ()))

    @abc.abstractmethod
    def invocation(self, job: ModelJob) -> Invocation:
        """The command that runs the agent once, and prints its events as lines of JSON."""

    @staticmethod
    def judge(message: str) -> Outcome:
        """The review that a reviewer's last message stands for."""
        return verdict.judge(message)

    def prepare(self, agent: Agent, environ: Mapping[str, str], say: Callable[[str], None]) -> str:
        variables = variables_of(agent, environ)
        credential = credentials.choose(self.accepted, variables, self.program.title)
        self.program.locate(agent, environ, say)
        return f"{self.program.title} {credentials.describe(credential, self.accepted, variables)}"

    def run(self, bench: Workbench) -> Outcome:
        options = bench.agent.options
        executable = self.program.locate(bench.agent, bench.environ, bench.progress)
        share, inside = self.program.share(executable)
        job = self._model_job(bench, bench.locate(share) + inside)
        transcript = self.transcript_type(options, bench.progress)
        done = self._execute(job, share, transcript)
        if transcript.trouble:
            outcome = self._troubled(job, transcript)
        elif not transcript.is_complete or done.stopped == "cancelled":
            outcome = self._unfinished(job, done)
        else:
            outcome = _delivered(job, transcript.message.strip())
        return _with_spending(outcome, job, transcript)

    def _model_job(self, bench: Workbench, executable: str) -> ModelJob:
        variables = bench.variables
        credential = credentials.choose(self.accepted, variables, self.program.title)
        chosen_urls = (variables[name] for name in self.base_url_variables if name in variables)
        relay = bench.relay(next(chosen_urls, credential.base_url), variables[credential.variable])
        compiled = bench.prompts()
        prompts = Prompts(compiled.system + guidance(bench, self.guidance_files), compiled.user)
        prompts.save(bench.input_dir / "prompts")
        return ModelJob(
            bench=bench,
            prompts=prompts,
            prompt_folder=f"{bench.input_path}/prompts",
            executable=executable,
            credential=credential,
            url=relay.url,
            dummy_key=relay.key,
        )

    def _execute(self, job: ModelJob, program: Share, transcript: Transcript) -> Completed:
        def on_line(line: str) -> float | None:
            transcript._take(line)
            if transcript._is_abandoned:
                return 0
            grace: float = job.options.get("after_result_timeout", AFTER_RESULT_TIMEOUT)
            return grace if transcript.is_complete else None

        invocation = self.invocation(job)
        # The agent's `environment` may name a real key, which must not follow it inside.
        blanks = dict.fromkeys(self.credentials, "")
        return job.bench.execute(
            invocation.argv,
            stdin=invocation.stdin.encode(errors="replace"),
            env={**blanks, **invocation.env},
            shares=[program],
            idle_timeout=job.options.get("idle_timeout", IDLE_TIMEOUT),
            output_limit=_OUTPUT_LIMIT,
            on_line=on_line,
        )

    def _troubled(self, job: ModelJob, transcript: Transcript) -> Outcome:
        credential, said = job.credential, first_line(transcript.error, 500)
        match transcript.trouble:
            case "bad_key":
                restart = ", then restart the instance" if job.bench.task.target else ""
                return Outcome.failure(
                    f"the provider refused the {credential.kind} in {credential.variable} "
                    f"({said}). Export one that works{restart}."
                )
            case "usage_limit":
                reason = f"it reached the provider's rate or usage limit: {said}"
                return Outcome(status="limited", summary=reason)
            case "budget":
                reason = f"it spent the ${job.bench.task.budget_usd or 0:.2f} that was left"
                return Outcome(status="limited", summary=reason)
            case "steps":
                return Outcome.failure(f"it used up max_steps ({job.options['max_steps']})")
        return Outcome.failure(f"{self.program.title} failed: {said}")

    def _unfinished(self, job: ModelJob, done: Completed) -> Outcome:
        reason = f"{self.program.title} {done.problem or 'ended without a result'}"
        if not done.stopped:
            last_words = tail(done.stderr, 300).strip().rpartition("\n")[2]
            reason += f": {last_words}" if last_words else ""
            reason += self.program.advice(done, job.bench.agent)
        evidence = {"exit_code": done.exit_code, "stderr": tail(done.stderr, 5000)}
        return Outcome.failure(reason, evidence=evidence)


def _delivered(job: ModelJob, message: str) -> Outcome:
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


def _with_spending(outcome: Outcome, job: ModelJob, transcript: Transcript) -> Outcome:
    usage, cost = transcript._usage, transcript.cost_usd
    is_estimate = job.credential.is_subscription
    if usage and "prices" in job.options:
        cost, is_estimate = usage.cost(job.options["prices"]), True
    details: dict[str, Any] = {"model": transcript.model} if transcript.model else {}
    tokens, dollars = "tokens unknown", "cost unknown"
    if usage:
        details.update(input_tokens=usage.input, output_tokens=usage.output)
        tokens = f"{usage.input:,} tokens in, {usage.output:,} out"
    if cost is not None:
        details["cost_is_estimate"] = is_estimate
        amount = f"${cost:.2f}" if cost >= 0.1 else f"${cost:.4f}"
        dollars = f"an estimated {amount}" if is_estimate else amount
    job.bench.progress(f"{tokens}, {dollars}")
    return dataclasses.replace(outcome, cost_usd=cost, details=details)
