"""The `cli` driver: any program that takes a prompt, edits files and prints prose."""

import dataclasses
import json
import re
from typing import Any

from holt.api import Completed, Invocation, ModelJob, Outcome, Transcript, Workbench
from holt_plugins.drivers.any_program import AnyProgram

_LONGEST_ANSWER = 1 << 20
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_QUESTION = re.compile(r"^QUESTION:", re.MULTILINE)


class _Prose(Transcript):
    def on_line(self, line: str) -> None:
        if (text := _COLOUR_CODE.sub("", line).rstrip()).strip():
            self.progress(text)

    def on_event(self, event: dict[str, Any]) -> None:
        """There are none."""

    def on_exit(self, done: Completed | None) -> None:
        if not done or done.exit_code or done.stopped:
            return
        text = _COLOUR_CODE.sub("", done.stdout[-_LONGEST_ANSWER:].decode("utf-8-sig", "replace"))
        text = text.replace("\r\n", "\n")
        # Some programs echo their prompt, whose examples are neither a verdict nor a question.
        for prompt in (self.job.prompts.system, self.job.prompts.user):
            text = text.replace(prompt.strip(), "")
        self.is_complete = True
        self.message = _last_object(text) if self.job.verdict_schema else _from_question(text)


def _last_object(text: str) -> str:
    """The JSON object that a text ends with, or else the whole text."""
    for start in [found.start() for found in re.finditer(r"^\{", text, re.MULTILINE)][-1:]:
        try:
            json.loads(text[start:], strict=False)
        except (ValueError, RecursionError):
            break
        if "```" not in text[:start]:  # else there may be another, and `judge` must see both
            return text[start:]
    return text


def _from_question(text: str) -> str:
    """A program's banner comes before whatever its model says."""
    return text[found.start() :] if (found := _QUESTION.search(text)) else text


class CliDriver(AnyProgram):
    transcript_type = _Prose
    idle_timeout = None  # many print nothing until they are done

    def run(self, bench: Workbench) -> Outcome:
        outcome = super().run(bench)
        if outcome.payload is None:  # what comes before its last paragraph is mostly progress
            return dataclasses.replace(outcome, summary=outcome.summary.rpartition("\n\n")[2])
        return outcome

    def invocation(self, job: ModelJob) -> Invocation:
        prompt, agent = f"{job.prompts.system}\n{job.prompts.user}", job.bench.agent
        argv, env = self.command(job, job.write_file("prompt.md", prompt))
        written = [*agent.command, *job.options.get("args", ()), *agent.environment.values()]
        return Invocation(argv, env, "" if any("{prompt_file}" in it for it in written) else prompt)
