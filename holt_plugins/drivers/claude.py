"""The `claude` driver: Claude Code in print mode, read through its stream of JSON events."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from holt.config import values as v
from holt.text import compact_json
from holt_plugins.drivers.model import verdict
from holt_plugins.drivers.model.credentials import Credential
from holt_plugins.drivers.model.driver import MAX_RETRIES, Briefing, Invocation, ModelDriver
from holt_plugins.drivers.model.pins import CLAUDE_CODE
from holt_plugins.drivers.model.transcript import Transcript, Trouble, Usage

_API = "https://api.anthropic.com"
_READING_TOOLS = ("Read", "Grep", "Glob")
_WRITING_TOOLS = ("Bash", "Edit", "Write", "NotebookEdit", "Task")
_WEB_TOOLS = ("WebFetch", "WebSearch")
_FLAGS = {
    "model": "--model",
    "fallback_model": "--fallback-model",
    "effort": "--effort",
    "max_steps": "--max-turns",
}
_TROUBLE_BY_SUBTYPE = {"error_max_turns": Trouble.STEPS, "error_max_budget_usd": Trouble.BUDGET}
_TROUBLE_BY_STATUS = {401: Trouble.BAD_KEY, 402: Trouble.USAGE_LIMIT, 429: Trouble.USAGE_LIMIT}
_LIMIT = re.compile(r"(rate|usage|spend\w*) limit|hit your .*limit|credit balance", re.IGNORECASE)
_SUBJECTS = ("command", "file_path", "notebook_path", "pattern", "url", "query", "description")


class _Events(Transcript):
    def __init__(self, options: Mapping[str, Any], progress: Callable[[str], None]) -> None:
        super().__init__(options, progress)
        self._turns: dict[str, Usage] = {}

    def _on_event(self, event: dict[str, Any]) -> None:
        match event["type"], event.get("subtype"):
            case "system", "init":
                self.model = event["model"]
                self._tell(f"Claude Code started, with {self.model}")
            case "system", "api_retry" if event.get("error_status") == 401:
                self._abandon(Trouble.BAD_KEY, "HTTP 401")  # it would retry for minutes
            case "system", "api_retry":
                why = event.get("error_status") or "no answer"
                self._tell(f"retry {event['attempt']} of {event['max_retries']}, after {why}")
            case "assistant", _:
                self._on_message(event["message"])
            case "result", _:
                self._on_result(event)

    def _on_message(self, message: dict[str, Any]) -> None:
        for block in message["content"]:
            if block["type"] == "text" and block["text"].strip():
                self.progress(block["text"].strip())
            elif block["type"] == "tool_use" and block["name"] != "StructuredOutput":  # a verdict
                given = block["input"]
                subject = next((f": {given[key]}" for key in _SUBJECTS if key in given), "")
                self._tell(f"{block['name']}{subject}")
        # A running count, for a job that is stopped before the totals come.
        used = message["usage"]
        cached = used.get("cache_read_input_tokens") or 0
        fresh = used["input_tokens"] + (used.get("cache_creation_input_tokens") or 0)
        self._turns[message["id"]] = Usage(fresh + cached, cached, used["output_tokens"])
        self.usage = Usage.total(self._turns.values())

    def _on_result(self, event: dict[str, Any]) -> None:
        structured = event.get("structured_output")
        self.message = compact_json(structured) if structured else event.get("result") or ""
        self.cost_usd = event.get("total_cost_usd") or None
        # An error from the API comes with the subtype `success`.
        if event["is_error"] or event["subtype"] != "success":
            self.error = self.message or "; ".join(event.get("errors", ())) or event["subtype"]
            self.trouble = (
                _TROUBLE_BY_SUBTYPE.get(event["subtype"])
                or _TROUBLE_BY_STATUS.get(event.get("api_error_status") or 0)
                or (Trouble.USAGE_LIMIT if _LIMIT.search(self.error) else Trouble.OTHER)
            )
        self.is_complete = True
        self.usage = Usage.total(map(_usage_of_model, event["modelUsage"].values())) or self.usage


def _usage_of_model(used: Mapping[str, int]) -> Usage:
    cached = used["cacheReadInputTokens"]
    fresh = used["inputTokens"] + used["cacheCreationInputTokens"]
    return Usage(fresh + cached, cached, used["outputTokens"])


class ClaudeDriver(ModelDriver):
    options = {**ModelDriver.options, "fallback_model": v.text}
    program = CLAUDE_CODE
    accepted = (
        Credential("ANTHROPIC_API_KEY", "API key", _API),
        Credential("ANTHROPIC_AUTH_TOKEN", "gateway token", _API),
        Credential(
            "CLAUDE_CODE_OAUTH_TOKEN",
            "subscription token",
            _API,
            is_subscription=True,
            source="`claude setup-token`",
        ),
    )
    credentials = tuple(each.variable for each in accepted)
    base_url_variables = ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL")
    guidance_files = ("CLAUDE.md", "AGENTS.md", ".claude/CLAUDE.md")
    transcript_type = _Events

    def invocation(self, briefing: Briefing) -> Invocation:
        options, budget = briefing.options, briefing.bench.task.budget_usd
        tools = [
            *_READING_TOOLS,
            *(_WRITING_TOOLS if briefing.bench.is_writer else ()),
            *(_WEB_TOOLS if briefing.bench.agent.network == "full" else ()),
        ]
        argv = [
            *(briefing.executable, "--print", "--output-format=stream-json", "--verbose"),
            *("--no-session-persistence", "--permission-mode=bypassPermissions"),
            # No settings from the repository, and so none of its hooks or MCP servers.
            *("--setting-sources=", "--strict-mcp-config"),
            *("--append-system-prompt-file", f"{briefing.prompt_folder}/system.md"),
            f"--tools={','.join(tools)}",
            *(f"{flag}={options[key]}" for key, flag in _FLAGS.items() if options.get(key)),
        ]
        if budget is not None:
            argv.append(f"--max-budget-usd={max(budget, 1e-6):f}")  # it refuses 0
        if briefing.is_reviewer:
            argv.append(f"--json-schema={verdict.SCHEMA}")
        env = {
            briefing.credential.variable: briefing.dummy_key,
            "ANTHROPIC_BASE_URL": briefing.url,
            "CLAUDE_CODE_MAX_RETRIES": str(options.get("max_retries", MAX_RETRIES)),
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            # Work in the background would outlive the result, and be cut off.
            "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
            "DISABLE_AUTOUPDATER": "1",
            "IS_SANDBOX": "1",  # or it refuses to run as root
        }
        if "query_timeout" in options:
            env["API_TIMEOUT_MS"] = str(round(options["query_timeout"] * 1000))
        return Invocation(argv, env, briefing.prompts.user)
