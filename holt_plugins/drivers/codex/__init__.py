"""The `codex` driver: `codex exec`, read through its stream of JSON events."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from holt.api import Agent, Credential, HoltError, Invocation, ModelDriver, ModelJob
from holt.parsing import values as v
from holt.parsing.mcp_servers import mcp_servers
from holt_plugins.drivers.codex.events import Events
from holt_plugins.drivers.pins import CODEX

MAX_INPUT_CHARACTERS = 1 << 20  # Codex refuses a longer prompt
_CHATGPT = "https://chatgpt.com/backend-api/codex"
_ACCOUNT_VARIABLE = "CHATGPT_ACCOUNT_ID"
# The one file of instructions that Codex loads whatever its flags; an argument would be too short.
# The folder is a new one, since an agent's `environment` could name the user's real HOME.
_WITH_INSTRUCTIONS = (
    "CODEX_HOME=$(mktemp -d ~/.codex-XXXXXX) && export CODEX_HOME && "
    'cat "$0" >"$CODEX_HOME/AGENTS.md" && { [ -z "$1" ] || ln -s "$1" "$CODEX_HOME/sessions"; } && '
    'shift && exec "$@"'
)


class CodexDriver(ModelDriver):
    options = {**ModelDriver.options, "mcp_servers": mcp_servers, "args": v.texts}
    program = CODEX
    accepted = (
        Credential("CODEX_API_KEY", "API key", "https://api.openai.com/v1"),
        Credential("OPENAI_API_KEY", "API key", "https://api.openai.com/v1"),
        Credential(
            "CODEX_ACCESS_TOKEN",
            "subscription token",
            _CHATGPT,
            is_subscription=True,
            source="a ChatGPT Business or Enterprise workspace",
        ),
    )
    base_url_variables = ("OPENAI_BASE_URL",)
    guidance_files = ("AGENTS.md", "CLAUDE.md")
    transcript_type = Events

    def credential_for(self, agent: Agent, variables: Mapping[str, str]) -> Credential:
        chosen = super().credential_for(agent, variables)
        if chosen.base_url == _CHATGPT and not variables[chosen.variable].startswith("at-"):
            raise HoltError(
                f"{chosen.variable} is not a personal access token",
                "Those start with `at-`. Any other is an identity that Codex signs requests with, "
                "which the relay cannot do.",
                "Export a personal access token, or an API key in OPENAI_API_KEY.",
            )
        return chosen

    def can_continue(self, agent: Agent) -> bool:
        return True

    def invocation(self, job: ModelJob) -> Invocation:
        bench, conversation = job.bench, job.conversation
        # Its own sandbox cannot nest in ours, where a reader's checkout is read-only anyway.
        confines_itself = not (bench.capabilities.isolates or bench.is_writer)
        argv = [
            *("sh", "-c", _WITH_INSTRUCTIONS, f"{job.prompt_folder}/system.md"),
            conversation.path if conversation else "",
            *(job.executable, "exec", "--json", "--skip-git-repo-check"),
            *([] if conversation else ["--ephemeral"]),
            "--sandbox=read-only"
            if confines_itself
            else "--dangerously-bypass-approvals-and-sandbox",
            # No settings from the repository, and so none of its hooks or MCP servers.
            *("--ignore-user-config", "--ignore-rules"),
            *(
                f"--config={key}={json.dumps(value, ensure_ascii=False)}"
                for key, value in _settings(job).items()
            ),
        ]
        if job.verdict_schema:
            (bench.input_dir / "verdict.schema.json").write_text(job.verdict_schema)
            argv.append(f"--output-schema={bench.input_path}/verdict.schema.json")
        argv += job.options.get("args", ())
        if conversation and conversation.id:
            argv += ["resume", conversation.id]
        env = {variable: value for _, _, variable, value in _headers(job)}
        return Invocation([*argv, "-"], {**env, "OPENAI_API_KEY": job.dummy_key}, _request(job))


def _headers(job: ModelJob) -> Iterator[tuple[str, str, str, str]]:
    """Each MCP server's headers, with a variable for the value, which must not show in `ps`."""
    for first, (name, server) in enumerate(job.mcp_servers.items()):
        for second, (header, value) in enumerate(server.get("headers", {}).items()):
            yield name, header, f"HOLT_MCP_TOKEN_{first}_{second}", value


def _server_settings(job: ModelJob) -> Iterator[tuple[str, Any]]:
    for name, server in job.mcp_servers.items():
        if server.get("type") == "sse":
            raise HoltError(
                f"Codex cannot use the MCP server {name}",
                "Its type is sse, and Codex speaks only http.",
                "Give that server's http address.",
            )
        keys = {key: server[key] for key in ("command", "args", "url") if key in server}
        for key, value in {**keys, "required": True, "startup_timeout_sec": 60}.items():
            yield f"mcp_servers.{name}.{key}", value
    for name, header, variable, _ in _headers(job):
        yield f"mcp_servers.{name}.env_http_headers.{header}", variable


def _settings(job: ModelJob) -> dict[str, Any]:
    options = job.options
    retries = job.max_retries
    provider = {
        "name": "holt",
        "base_url": job.url,
        "env_key": "OPENAI_API_KEY",
        "wire_api": "responses",
        "request_max_retries": 0,  # the two kinds of retry would multiply
        "stream_max_retries": retries,
    }
    if "query_timeout" in options:
        provider["stream_idle_timeout_ms"] = round(options["query_timeout"] * 1000)
    if job.credential.is_subscription and _ACCOUNT_VARIABLE in job.bench.variables:
        provider["http_headers.ChatGPT-Account-ID"] = job.bench.variables[_ACCOUNT_VARIABLE]
    settings = {
        "model": options.get("model") or None,
        "model_reasoning_effort": options.get("effort") or None,
        "model_provider": "holt",
        **{f"model_providers.holt.{key}": value for key, value in provider.items()},
        **dict(_server_settings(job)),
        "project_doc_max_bytes": 0,
        "allow_login_shell": False,  # a profile would drop what `setup` put on PATH
        "analytics.enabled": False,
        "features.hooks": False,
        "features.plugins": False,
        "features.unbounded_connection_retries": False,
        "web_search": None if job.bench.agent.network == "full" else "disabled",
    }
    return {key: value for key, value in settings.items() if value is not None}


def _request(job: ModelJob) -> str:
    text = job.prompts.user
    if len(text) <= MAX_INPUT_CHARACTERS:
        return text
    note = f"\n\nThat is only the beginning. Read the rest in {job.prompt_folder}/user.md."
    return text[: MAX_INPUT_CHARACTERS - len(note)] + note
