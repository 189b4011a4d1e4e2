"""One run of a coding agent, from its prompts to its outcome."""

import abc
import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from voluptuous import Required

from holt.api import Agent, Completed, Driver, Outcome, Share, Workbench
from holt.config import values as v
from holt.jobs.prompts import Prompts
from holt.text import first_line, tail
from holt_plugins.drivers.model import credentials, verdict
from holt_plugins.drivers.model.credentials import Credential
from holt_plugins.drivers.model.guidance import guidance
from holt_plugins.drivers.model.program import Program
from holt_plugins.drivers.model.transcript import Transcript, Trouble

IDLE_TIMEOUT = 900.0  # longer than the longest shell command that either agent waits for
AFTER_RESULT_TIMEOUT = 10.0
MAX_RETRIES = 8
_OUTPUT_LIMIT = 1 << 30
_QUESTION = "QUESTION:"


@dataclass(frozen=True, kw_only=True)
class Briefing:
    """What a driver builds its command from. Paths and the URL are those inside the sandbox."""

    bench: Workbench
    prompts: Prompts
    prompt_folder: str
    executable: str
    credential: Credential
    variables: Mapping[str, str]
    url: str
    dummy_key: str

    @property
    def options(self) -> Mapping[str, Any]:
        return self.bench.agent.options

    @property
    def is_reviewer(self) -> bool:
        return self.bench.task.claim_type == "review"


@dataclass(frozen=True)
class Invocation:
    argv: Sequence[str]
    env: Mapping[str, str]
    stdin: str


class ModelDriver(Driver):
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
    base_url_variables: ClassVar[Sequence[str]]
    guidance_files: ClassVar[Sequence[str]]
    transcript_type: ClassVar[type[Transcript]]

    @abc.abstractmethod
    def invocation(self, briefing: Briefing) -> Invocation: ...

    def prepare(self, agent: Agent, environ: Mapping[str, str], say: Callable[[str], None]) -> str:
        variables = credentials.variables_of(agent, environ)
        credential = credentials.choose(self.accepted, variables, self.program.title)
        self.program.locate(agent, environ, say)
        return f"{self.program.title} {credentials.describe(credential, self.accepted, variables)}"

    def run(self, bench: Workbench) -> Outcome:
        options = bench.agent.options
        executable = self.program.locate(bench.agent, bench.environ, bench.progress)
        share, inside = self.program.share(executable)
        briefing = self._briefing(bench, bench.locate(share) + inside)
        transcript = self.transcript_type(options, bench.progress)
        done = self._execute(briefing, share, transcript)
        if transcript.trouble:
            outcome = self._troubled(briefing, transcript)
        elif not transcript.is_complete or done.stopped == "cancelled":
            outcome = self._unfinished(briefing, done)
        else:
            outcome = _delivered(briefing, transcript.message.strip())
        return _with_spending(outcome, briefing, transcript)

    def _briefing(self, bench: Workbench, executable: str) -> Briefing:
        variables = credentials.variables_of(bench.agent, bench.environ)
        credential = credentials.choose(self.accepted, variables, self.program.title)
        chosen_urls = (variables[name] for name in self.base_url_variables if name in variables)
        relay = bench.relay(next(chosen_urls, credential.base_url), variables[credential.variable])
        compiled = bench.prompts()
        prompts = Prompts(compiled.system + guidance(bench, self.guidance_files), compiled.user)
        prompts.save(bench.input_dir / "prompts")
        return Briefing(
            bench=bench,
            prompts=prompts,
            prompt_folder=f"{bench.input_path}/prompts",
            executable=executable,
            credential=credential,
            variables=variables,
            url=relay.url,
            dummy_key=relay.key,
        )

    def _execute(self, briefing: Briefing, program: Share, transcript: Transcript) -> Completed:
        def on_line(line: str) -> float | None:
            transcript.take(line)
            if transcript.is_abandoned:
                return 0
            grace: float = briefing.options.get("after_result_timeout", AFTER_RESULT_TIMEOUT)
            return grace if transcript.is_complete else None

        invocation = self.invocation(briefing)
        # The agent's `environment` may name a real key, which must not follow it inside.
        blanks = dict.fromkeys(self.credentials, "")
        return briefing.bench.execute(
            invocation.argv,
            stdin=invocation.stdin.encode(errors="replace"),
            env={**blanks, **invocation.env},
            shares=[program],
            idle_timeout=briefing.options.get("idle_timeout", IDLE_TIMEOUT),
            output_limit=_OUTPUT_LIMIT,
            on_line=on_line,
        )

    def _troubled(self, briefing: Briefing, transcript: Transcript) -> Outcome:
        credential, said = briefing.credential, first_line(transcript.error, 500)
        match transcript.trouble:
            case Trouble.BAD_KEY:
                restart = ", then restart the instance" if briefing.bench.task.target else ""
                return Outcome.failure(
                    f"the provider refused the {credential.kind} in {credential.variable} "
                    f"({said}). Export one that works{restart}."
                )
            case Trouble.USAGE_LIMIT:
                reason = f"it reached the provider's rate or usage limit: {said}"
                return Outcome(status="limited", summary=reason)
            case Trouble.BUDGET:
                reason = f"it spent the ${briefing.bench.task.budget_usd or 0:.2f} that was left"
                return Outcome(status="limited", summary=reason)
            case Trouble.STEPS:
                return Outcome.failure(f"it used up max_steps ({briefing.options['max_steps']})")
        return Outcome.failure(f"{self.program.title} failed: {said}")

    def _unfinished(self, briefing: Briefing, done: Completed) -> Outcome:
        reason = f"{self.program.title} {done.problem or 'ended without a result'}"
        if not done.stopped:
            last_words = tail(done.stderr, 300).strip().rpartition("\n")[2]
            reason += f": {last_words}" if last_words else ""
            reason += self.program.advice(done, briefing.bench.agent)
        evidence = {"exit_code": done.exit_code, "stderr": tail(done.stderr, 5000)}
        return Outcome.failure(reason, evidence=evidence)


def _delivered(briefing: Briefing, message: str) -> Outcome:
    is_in_workflow = briefing.bench.task.target is not None
    if briefing.is_reviewer:
        review = verdict.judge(message)
        if review.status == "done":
            briefing.bench.progress(review.summary)
        return review
    if is_in_workflow and message.startswith(_QUESTION):
        question = message.removeprefix(_QUESTION).strip()
        return Outcome(
            artefact_type="Question",
            structural_type="Question",
            payload=question,
            summary=first_line(question),
        )
    if is_in_workflow and briefing.bench.is_writer:
        return Outcome.commit(message)
    return Outcome(artefact_type="Result", payload=message, summary=first_line(message))


def _with_spending(outcome: Outcome, briefing: Briefing, transcript: Transcript) -> Outcome:
    usage, cost = transcript.usage, transcript.cost_usd
    is_estimate = briefing.credential.is_subscription
    if usage and "prices" in briefing.options:
        cost, is_estimate = usage.cost(briefing.options["prices"]), True
    details: dict[str, Any] = {"model": transcript.model} if transcript.model else {}
    tokens, dollars = "tokens unknown", "cost unknown"
    if usage:
        details.update(input_tokens=usage.input, output_tokens=usage.output)
        tokens = f"{usage.input:,} tokens in, {usage.output:,} out"
    if cost is not None:
        details["cost_is_estimate"] = is_estimate
        amount = f"${cost:.2f}" if cost >= 0.1 else f"${cost:.4f}"
        dollars = f"an estimated {amount}" if is_estimate else amount
    briefing.bench.progress(f"{tokens}, {dollars}")
    return dataclasses.replace(outcome, cost_usd=cost, details=details)
