"""What a run's agent is given: its limits, its variables and its input folder."""

import dataclasses
import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from voluptuous import Invalid

from holt import plugins, untrusted
from holt.config.model import Agent
from holt.config.secrets import SECRET_NAME, credentials_of
from holt.errors import HoltError, NotFoundError
from holt.git.command import users_git, users_identity
from holt.oneshot.request import RunRequest
from holt.parsing import values
from holt.parsing.spec import Spec
from holt.settings import AGENT_SETTINGS, PREFIXES, setting

_OPAQUE = re.compile(
    r"^(?=.*\d)(?=.*[a-z])[\w+/=-]{16,}$"  # letters mixed with digits
    r"|(?<![a-z\d])(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{16}"  # or one such part, as in a JWT
    r"|://",  # a URL may hold a password
    re.IGNORECASE,
)


def host_environment(request: RunRequest, spec: Spec) -> dict[str, str]:
    """Where holt and the driver look for settings and keys. The agent never gets it."""
    hosts = {name: value for name, value in os.environ.items() if value}
    of_spec = {
        name: value
        for name, value in spec.env.items()
        if not name.startswith(PREFIXES) or name.partition("_")[2] in AGENT_SETTINGS
    }
    merged = {**of_spec, **hosts, **request.env}
    for prefix, twin in (PREFIXES, PREFIXES[::-1]):  # a flag wins, whichever spelling it uses
        for name in AGENT_SETTINGS:
            if prefix + name in request.env and twin + name not in request.env:
                merged.pop(twin + name, None)
    return merged


def seconds_from(name: str, environ: Mapping[str, str]) -> float | None:
    try:
        return values.duration(text) if (text := setting(name, environ)) else None
    except Invalid as error:
        raise HoltError(
            f"invalid HOLT_{name} or HOLON_{name}", f"{error.msg}.", "Correct or unset it."
        ) from error


def instructed(agent: Agent, request: RunRequest, spec: Spec, environ: Mapping[str, str]) -> Agent:
    """The agent with the run's limits, model and variables."""
    options: dict[str, Any] = {
        "model": setting("MODEL", environ),
        "fallback_model": setting("FALLBACK_MODEL", environ),
        "idle_timeout": seconds_from("RESPONSE_IDLE_TIMEOUT_SECONDS", environ),
        "query_timeout": seconds_from("QUERY_TIMEOUT_SECONDS", environ),
        "max_steps": spec.max_steps,
    }
    if os.path.isfile(fixture := os.path.expanduser(setting("CLAUDE_MOCK_FIXTURE", environ))):
        options["fixture"] = os.path.abspath(fixture)
    limits = (spec.timeout, seconds_from("RESPONSE_TOTAL_TIMEOUT_SECONDS", environ))
    given = _variables(agent, request, spec, environ)
    return dataclasses.replace(
        agent,
        timeout=min(filter(None, limits), default=agent.timeout),
        options={**agent.options, **{key: value for key, value in options.items() if value}},
        environment={**agent.environment, **given},
    )


def _variables(
    agent: Agent, request: RunRequest, spec: Spec, environ: Mapping[str, str]
) -> dict[str, str]:
    """The run's variables, as templates for the agent's `environment`."""
    keys = credentials_of(agent)
    templates = {}
    for name, text in {**spec.env, **request.env}.items():
        # Named rather than spelt, a variable takes the host's value first, and may be redacted.
        is_about_model = name in keys or name.startswith("ANTHROPIC_")
        is_named = is_about_model or (name in request.env and _may_be_secret(name, text))
        value = environ.get(name, text) if name.partition("_")[2] in AGENT_SETTINGS else text
        if name not in ("HOLT_MODE", "HOLON_MODE"):
            is_named = is_named and name.isidentifier()
            templates[name] = f"${{{name}}}" if is_named else value.replace("$", "$$")
    return templates


def _may_be_secret(name: str, text: str) -> bool:
    """Whether to redact a variable. A plain `GREETING=hello-world` must stay as it is."""
    is_hosts_own = os.environ.get(name) == text
    return is_hosts_own or bool(SECRET_NAME.search(name) or _OPAQUE.search(text))


def counts_steps(agent: Agent) -> bool:
    """Whether holt can enforce `max_steps`. What a bundle does is hidden from it."""
    options = plugins.load(plugins.DRIVERS, agent.driver).options
    return agent.driver != "bundle" and "max_steps" in options


def standard_variables(request: RunRequest, root: Path) -> dict[str, str]:
    return {
        "LOG_LEVEL": request.log_level,
        "HOLT_MODE": request.mode or "solve",
        "HOLON_MODE": request.mode or "solve",
        "GIT_CONFIG_NOSYSTEM": "1",
        **users_identity(users_git(root)),
    }


def context_folder(request: RunRequest) -> Path | None:
    if request.context is None:
        return None
    folder = request.context.expanduser().resolve()
    if not (folder.is_dir() or request.write_context):
        raise NotFoundError(
            "context folder not found", f"{request.context} is not a folder.", "Check the path."
        )
    return folder


def fill_input(
    folder: Path, spec: Spec, context: Path | None, out: Path, warn: Callable[[str], None]
) -> None:
    folder.mkdir()
    (folder / "spec.yaml").write_bytes(spec.to_yaml().encode(errors="replace"))
    if context:
        (folder / "context").mkdir()
        left_out = untrusted.copy_files(
            context, folder / "context", lambda path: None if context / path == out else path
        )
        for path, why in left_out.items():
            warn(f"the context file {path} was left out: {why}")
