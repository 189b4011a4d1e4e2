"""The `codex` driver: `codex exec`, read through its stream of JSON events."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any

from holt.api import Credential, Invocation, ModelDriver, ModelJob, Transcript
from holt_plugins.drivers.pins import CODEX

MAX_INPUT_CHARACTERS = 1 << 20  # Codex refuses a longer prompt
_ACCOUNT_VARIABLE = "CHATGPT_ACCOUNT_ID"
_BAD_KEY = re.compile(r"status:? 401\b")
_LIMIT = re.compile(r"status:? 429\b|(rate|usage) limit|quota exceeded", re.IGNORECASE)
_SHELL = re.compile(r"""\S*sh -l?c (['"]?)(.*)\1""", re.DOTALL)
# The one file of instructions that Codex loads whatever its flags; an argument would be too short.
# The folder is a new one, since an agent's `environment` could name the user's real HOME.
_WITH_INSTRUCTIONS = (
    "CODEX_HOME=$(mktemp -d ~/.codex-XXXXXX) && export CODEX_HOME && "
    'cat "$0" >"$CODEX_HOME/AGENTS.md" && exec "$@"'
)


class _Events(Transcript):
    def __init__(self, options: Mapping[str, Any], progress: Callable[[str], None]) -> None:
        super().__init__(options, progress)
        self._steps: set[str] = set()

    def on_event(self, event: dict[str, Any]) -> None:
        match event["type"]:
            case "thread.started":
                self.tell(f"Codex started, with {self.model or 'its default model'}")
            case "item.started" | "item.completed":
                self._on_item(event["item"])
            case "error" if _BAD_KEY.search(event["message"]):
                self.abandon("bad_key", "HTTP 401")
            case "error":
                self.tell(event["message"])
            case "turn.failed":
                self.is_complete, self.trouble = True, "other"
                self.error = event["error"]["message"]
                if _LIMIT.search(self.error):
                    self.trouble = "usage_limit"
            case "turn.completed":
                self.is_complete, used = True, event["usage"]
                cached = used.get("cached_input_tokens", 0)
                self.count_tokens(used["input_tokens"], cached, used["output_tokens"])

    def _on_item(self, item: dict[str, Any]) -> None:
        match item["type"]:
            case "agent_message" if item["text"].strip():
                self.message = item["text"]
                if not self.message.startswith("{"):  # a verdict is told in words, later
                    self.progress(self.message.strip())
            case "command_execution":
                inner = _SHELL.fullmatch(item["command"])
                self._on_step(item["id"], f"Shell: {inner[2] if inner else item['command']}")
            case "file_change":
                paths = ", ".join(change["path"] for change in item["changes"])
                self._on_step(item["id"], f"Edit: {paths}")
            case "web_search":
                self._on_step(item["id"], f"Search: {item.get('query', '')}")
            case "error":
                self.tell(item["message"])

    def _on_step(self, step_id: str, text: str) -> None:
        """Report and count a step, since Codex has no limit of its own."""
        if step_id not in self._steps:
            self._steps.add(step_id)
            self.message = ""  # what it said before more work was not its last word
            self.tell(text)
            if 0 < self.options.get("max_steps", 0) < len(self._steps):
                self.abandon("steps")


class CodexDriver(ModelDriver):
    program = CODEX
    accepted = (
        Credential("CODEX_API_KEY", "API key", "https://api.openai.com/v1"),
        Credential("OPENAI_API_KEY", "API key", "https://api.openai.com/v1"),
        Credential(
            "CODEX_ACCESS_TOKEN",
            "subscription token",
            "https://chatgpt.com/backend-api/codex",
            is_subscription=True,
            source="a ChatGPT Business or Enterprise workspace",
        ),
    )
    base_url_variables = ("OPENAI_BASE_URL",)
    guidance_files = ("AGENTS.md", "CLAUDE.md")
    transcript_type = _Events

    def invocation(self, job: ModelJob) -> Invocation:
        bench = job.bench
        # Its own sandbox cannot nest in ours, where a reader's checkout is read-only anyway.
        confines_itself = not (bench.capabilities.isolates or bench.is_writer)
        argv = [
            *("sh", "-c", _WITH_INSTRUCTIONS, f"{job.prompt_folder}/system.md"),
            *(job.executable, "exec", "--json", "--ephemeral", "--skip-git-repo-check"),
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
        return Invocation([*argv, "-"], {"OPENAI_API_KEY": job.dummy_key}, _request(job))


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
