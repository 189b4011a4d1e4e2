"""The base of a coding agent's driver: its key, program, prompts and the user's own set-up."""

import abc
import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

from voluptuous import Required

from holt.config.model import Agent, variables_of
from holt.config.secrets import SECRET_NAME
from holt.jobs.driver import Driver
from holt.jobs.metering import meter_for
from holt.jobs.models import credentials, servers, skills, verdict
from holt.jobs.models.conversation import Conversation
from holt.jobs.models.credentials import Credential
from holt.jobs.models.guidance import guidance
from holt.jobs.models.job import MAX_RETRIES, Invocation, ModelJob
from holt.jobs.models.program import IN_IMAGE, Program
from holt.jobs.models.run import ModelRun
from holt.jobs.models.transcript import Transcript
from holt.jobs.models.trusted import TrustedFiles
from holt.jobs.network.access import Relay
from holt.jobs.network.meter import Meter
from holt.jobs.outcome import Outcome
from holt.jobs.prompts import Prompts
from holt.jobs.workbench import Workbench
from holt.parsing import values as v


class ModelDriver(Driver):
    """Runs a coding agent's program, and deals with its key, prompts, verdict, limits and cost."""

    options: ClassVar[Mapping[Any, Any]] = {
        "model": v.text,
        "effort": v.text,
        "instructions": v.text,
        "prompt_mode": v.text,
        "prompt_role": v.text,
        "program": v.text,
        "skills": v.texts,
        "max_steps": v.count,
        "max_retries": v.count,
        "idle_timeout": v.duration,
        "query_timeout": v.duration,
        "after_result_timeout": v.duration,
        "prices": {
            Required("input"): v.number,
            Required("output"): v.number,
            "cached_input": v.number,
            "cache_write": v.number,
        },
    }
    review_stage = 1
    default_network = "none"
    takes_messages = True

    program: ClassVar[Program]  # not for a driver that `needs_command`
    accepted: ClassVar[Sequence[Credential]]
    base_url_variables: ClassVar[Sequence[str]] = ()
    guidance_files: ClassVar[Sequence[str]] = ("AGENTS.md",)
    transcript_type: ClassVar[type[Transcript]]
    #: The default `idle_timeout`: longer than the longest shell command that an agent waits for.
    idle_timeout: ClassVar[float | None] = 900.0
    #: Whether the program keeps to `max_retries`, and owns up to a request that failed.
    reports_errors: ClassVar[bool] = True
    #: Whether the program finds the skills in `skills_path`. If not, the prompt lists them.
    loads_skills: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        cls.credentials = tuple(each.variable for each in getattr(cls, "accepted", ()))

    @abc.abstractmethod
    def invocation(self, job: ModelJob) -> Invocation:
        """The command that runs the agent once, and prints its events as lines of JSON."""

    @staticmethod
    def judge(message: str) -> Outcome:
        """The review that a reviewer's last message stands for."""
        return verdict.judge(message)

    def credential_for(self, agent: Agent, variables: Mapping[str, str]) -> Credential:
        """The key to use, with the URL to use it at. With no `variable`, there is no relay."""
        chosen = credentials.choose(self.accepted, variables, self._title(agent))
        urls = (variables[name] for name in self.base_url_variables if name in variables)
        return dataclasses.replace(chosen, base_url=next(urls, chosen.base_url))

    def headers_for(self, variables: Mapping[str, str]) -> Mapping[str, str]:
        """Headers that the relay adds to each request. They never enter the sandbox."""
        return {}

    def can_continue(self, agent: Agent) -> bool:
        """Whether the program can keep a conversation in `job.conversation`, and take it up."""
        return False

    def prepare(self, agent: Agent, environ: Mapping[str, str], say: Callable[[str], None]) -> str:
        variables = variables_of(agent, environ)
        credential = self.credential_for(agent, variables)
        self.headers_for(variables)
        if not self.needs_command and agent.options.get("program") != IN_IMAGE:
            self.program.locate(agent, environ, say)
        return f"{self._title(agent)} {credentials.describe(credential, self.accepted, variables)}"

    def run(self, bench: Workbench) -> Outcome:
        agent, shares, executable = bench.agent, [], ""
        if agent.options.get("program") == IN_IMAGE and not self.needs_command:
            executable = self.program.name
        elif not self.needs_command:
            share, inside = self.program.share(
                self.program.locate(agent, bench.environ, bench.progress)
            )
            shares, executable = [share], bench.locate(share) + inside
        retries = None if self.reports_errors else agent.options.get("max_retries", MAX_RETRIES)
        meter = meter_for(bench._job, retries)
        return ModelRun(
            job=self._model_job(bench, executable, meter),
            meter=meter,
            title=self._title(agent),
            shares=shares,
            invocation=self._without_keys,
            transcript_type=self.transcript_type,
            advice=lambda done: "" if self.needs_command else self.program.advice(done, agent),
            idle_timeout=self.idle_timeout,
            reports_errors=self.reports_errors,
        ).outcome()

    def _title(self, agent: Agent) -> str:
        return f"its {agent.driver} program" if self.needs_command else self.program.title

    def _model_job(self, bench: Workbench, executable: str, meter: Meter) -> ModelJob:
        options, files = bench.agent.options, TrustedFiles(bench)
        credential = self.credential_for(bench.agent, bench.variables)
        relay = self._relay(bench, credential, meter) if credential.variable else Relay("", "")
        compiled = bench.prompts()
        system, skills_path = compiled.system + guidance(bench, self.guidance_files), ""
        if options.get("skills"):
            skills_path, listing = skills.lay(files, options["skills"])
            system += "" if self.loads_skills else listing
        conversation = None
        if bench._job.conversation_path and self.can_continue(bench.agent):
            conversation = Conversation(*files.folder("conversation", writable=True))
            if earlier := bench._job.earlier_conversation:
                conversation._restore(earlier)
        return ModelJob(
            bench=bench,
            prompts=Prompts(system, compiled.user),
            prompt_folder=f"{bench.input_path}/prompts",
            executable=executable,
            credential=credential,
            url=relay.url,
            dummy_key=relay.key,
            conversation=conversation,
            skills_path=skills_path,
            mcp_servers=servers.lay(bench, files) if options.get("mcp_servers") else {},
            _files=files,
        )

    def _relay(self, bench: Workbench, credential: Credential, meter: Meter) -> Relay:
        context, key = bench._context, bench.variables[credential.variable]
        headers = self.headers_for(bench.variables)
        context.secrets.add("KEY", key)
        for name, value in headers.items():
            if SECRET_NAME.search(name.replace("-", "_")) or "authorization" in name.lower():
                context.secrets.add(name, value)
        return context.network.relay(credential.base_url, key, headers, meter)

    def _without_keys(self, job: ModelJob) -> Invocation:
        """The agent's `environment` may name a real key, which must not follow it inside."""
        made = self.invocation(job)
        return dataclasses.replace(made, env={**dict.fromkeys(self.credentials, ""), **made.env})
