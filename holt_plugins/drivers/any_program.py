"""What the `acp` and `cli` drivers share: a program, and a provider, that holt.yml names."""

import re
import shlex
from collections.abc import Callable, Mapping
from typing import Any

from voluptuous import Invalid

from holt.api import Agent, Credential, HoltError, ModelDriver, ModelJob
from holt.parsing import values as v

_USUAL_URLS = {
    "ANTHROPIC_API_KEY": "https://api.anthropic.com",
    "OPENAI_API_KEY": "https://api.openai.com/v1",
}
_NOT_FOR_ANY_PROGRAM = ("effort", "program", "query_timeout", "max_steps")
_PLACEHOLDER = re.compile(r"(?<!\$)\{(prompt_file|base_url|model)\}")


def _variable(value: Any) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name := v.text(value).strip().lstrip("$")):
        raise Invalid("expected the name of a variable, such as OPENAI_API_KEY, and not its value")
    return name


class AnyProgram(ModelDriver):
    options = {
        **{key: it for key, it in ModelDriver.options.items() if key not in _NOT_FOR_ANY_PROGRAM},
        "args": v.texts,
        "key_variable": _variable,
        "base_url_variable": _variable,
        "base_url": v.text,
    }
    needs_command = True
    credential_option = "key_variable"
    accepted = ()
    reports_errors = False

    def credential_for(self, agent: Agent, variables: Mapping[str, str]) -> Credential:
        if not (key := agent.options.get("key_variable", "")):
            if unused := {"base_url", "base_url_variable", "prices"} & agent.options.keys():
                raise HoltError(
                    f"{agent.name} has `{min(unused)}` but no `key_variable`",
                    "Only requests that carry the agent's key pass the relay, which counts them.",
                    "Name the variable in which the program expects its key.",
                )
            return Credential("", "", "")
        if key not in variables:
            raise HoltError(
                f"no key for {agent.name}",
                f"Its `key_variable` is {key}, which is not set.",
                f"Export it. If the server needs no key, any word will do:\n  export {key}=...",
            )
        name = _url_variable(agent)
        own = variables.get(name) if name in agent.environment else ""
        url = own or agent.options.get("base_url") or variables.get(name) or _USUAL_URLS.get(key)
        if not url:
            raise HoltError(
                f"no base URL for {agent.name}",
                f"Holt does not know where the key in {key} is good.",
                f"Give the agent a `base_url`, or export {name}.",
            )
        return Credential(key, "API key", url)

    def prepare(self, agent: Agent, environ: Mapping[str, str], say: Callable[[str], None]) -> str:
        written = [*agent.command, *agent.options.get("args", ()), *agent.environment.values()]
        used = {name for text in written for name in _PLACEHOLDER.findall(text)}
        if ("model" in used) != bool(agent.options.get("model")):
            raise HoltError(
                f"{agent.name} must have both `model` and {{model}}, or neither",
                "Holt does not know how to tell this program which model to use.",
                "Give `model: NAME`, and write {model} in its `command` or `environment`.",
            )
        note = super().prepare(agent, environ, say)
        is_unpriced = "key_variable" in agent.options and "prices" not in agent.options
        return note + "; give it `prices`, so that budget.usd binds it" * is_unpriced

    def command(self, job: ModelJob, prompt_file: str = "") -> tuple[list[str], dict[str, str]]:
        """The agent's command and variables, with the relay and each placeholder filled in."""
        agent = job.bench.agent
        values = {
            "prompt_file": prompt_file,
            "base_url": job.url,
            "model": job.options.get("model"),
        }

        def filled(text: str, quote: Callable[[str], str] = str) -> str:
            return _PLACEHOLDER.sub(lambda found: quote(values[found[1]] or ""), text)

        args = [filled(word) for word in job.options.get("args", ())]
        if list(agent.command[:2]) == ["sh", "-c"] and len(agent.command) == 3:
            script = filled(agent.command[2], shlex.quote).rstrip()
            argv = ["sh", "-c", f"{script} {shlex.join(args)}" if args else script]
        else:
            argv = [*map(filled, agent.command), *args]
        templates = (name for name, text in agent.environment.items() if _PLACEHOLDER.search(text))
        env = {name: filled(job.bench.variables[name]) for name in templates}
        if key := job.credential.variable:
            env |= {key: job.dummy_key, _url_variable(agent): job.url}
        return argv, env


def _url_variable(agent: Agent) -> str:
    stem = re.sub(r"(_API)?_(KEY|TOKEN)$", "", agent.options["key_variable"])
    return str(agent.options.get("base_url_variable", f"{stem}_BASE_URL"))
