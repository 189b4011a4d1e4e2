"""The `claude` driver: Claude Code in print mode, read through its stream of JSON events."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from holt.api import Credential, Invocation, ModelDriver, ModelJob, Transcript
from holt.parsing import values as v
from holt.text import compact_json
from holt_plugins.drivers.pins import CLAUDE_CODE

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
_TROUBLE_BY_SUBTYPE: Mapping[str, Any] = {
    "error_max_turns": "steps",
    "error_max_budget_usd": "budget",
}
_TROUBLE_BY_STATUS: Mapping[int, Any] = {401: "bad_key", 402: "usage_limit", 429: "usage_limit"}
_LIMIT = re.compile(r"(rate|usage|spend\w*) limit|hit your .*limit|credit balance", re.IGNORECASE)
_Tokens = tuple[int, int, int]  # input, cached, output
_SUBJECTS = ("command", "file_path", "notebook_path", "pattern", "url", "query", "description")


class _Events(Transcript):
    def __init__(self, options: Mapping[str, Any], progress: Callable[[str], None]) -> None:
        super().__init__(options, progress)
        self._turns: dict[str, _Tokens] = {}

    def on_event(self, event: dict[str, Any]) -> None:
        match event["type"], event.get("subtype"):
            case "system", "init":
                self.model = event["model"]
                self.tell(f"Claude Code started, with {self.model}")
            case "system", "api_retry" if event.get("error_status") == 401:
                self.abandon("bad_key", "HTTP 401")  # it would retry for minutes
            case "system", "api_retry":
                why = event.get("error_status") or "no answer"
                self.tell(f"retry {event['attempt']} of {event['max_retries']}, after {why}")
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
                self.tell(f"{block['name']}{subject}")
        # A running count, for a job that is stopped before the totals come.
        used = message["usage"]
        cached = used.get("cache_read_input_tokens") or 0
        fresh = used["input_tokens"] + (used.get("cache_creation_input_tokens") or 0)
        self._turns[message["id"]] = (fresh + cached, cached, used["output_tokens"])
        self._count(self._turns.values())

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
                or ("usage_limit" if _LIMIT.search(self.error) else "other")
            )
        self.is_complete = True
        self._count(map(_usage_of_model, event["modelUsage"].values()))

    def _count(self, parts: Iterable[_Tokens]) -> None:
        self.count_tokens(*map(sum, zip((0, 0, 0), *parts, strict=True)))


def _usage_of_model(used: Mapping[str, int]) -> _Tokens:
    cached = used["cacheReadInputTokens"]
    fresh = used["inputTokens"] + used["cacheCreationInputTokens"]
    return (fresh + cached, cached, used["outputTokens"])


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
    base_url_variables = ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL")
    guidance_files = ("CLAUDE.md", "AGENTS.md", ".claude/CLAUDE.md")
    transcript_type = _Events

    def invocation(self, job: ModelJob) -> Invocation:
        options, budget = job.options, job.bench.task.budget_usd
        tools = [
            *_READING_TOOLS,
            *(_WRITING_TOOLS if job.bench.is_writer else ()),
            *(_WEB_TOOLS if job.bench.agent.network == "full" else ()),
        ]
        argv = [
            *(job.executable, "--print", "--output-format=stream-json", "--verbose"),
            *("--no-session-persistence", "--permission-mode=bypassPermissions"),
            # No settings from the repository, and so none of its hooks or MCP servers.
            *("--setting-sources=", "--strict-mcp-config"),
            *("--append-system-prompt-file", f"{job.prompt_folder}/system.md"),
            f"--tools={','.join(tools)}",
            *(f"{flag}={options[key]}" for key, flag in _FLAGS.items() if options.get(key)),
        ]
        if budget is not None:
            argv.append(f"--max-budget-usd={max(budget, 1e-6):f}")  # it refuses 0
        if job.verdict_schema:
            argv.append(f"--json-schema={job.verdict_schema}")
        env = {
            job.credential.variable: job.dummy_key,
            "ANTHROPIC_BASE_URL": job.url,
            "CLAUDE_CODE_MAX_RETRIES": str(job.max_retries),
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            # Work in the background would outlive the result, and be cut off.
            "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
            "DISABLE_AUTOUPDATER": "1",
            "IS_SANDBOX": "1",  # or it refuses to run as root
        }
        if "query_timeout" in options:
            env["API_TIMEOUT_MS"] = str(round(options["query_timeout"] * 1000))
        return Invocation(argv, env, job.prompts.user)
