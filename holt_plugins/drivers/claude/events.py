"""Reads Claude Code's stream of JSON events, and writes a person's messages into its turn."""

import json
import re
import threading
import uuid
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from holt.api import Process, Transcript
from holt.text import compact_json

_TROUBLE_BY_SUBTYPE: Mapping[str, Any] = {
    "error_max_turns": "steps",
    "error_max_budget_usd": "budget",
}
_TROUBLE_BY_STATUS: Mapping[int, Any] = {401: "bad_key", 402: "usage_limit", 429: "usage_limit"}
_LIMIT = re.compile(r"(rate|usage|spend\w*) limit|hit your .*limit|credit balance", re.IGNORECASE)
_Tokens = tuple[int, int, int]  # input, cached, output
_SUBJECTS = ("command", "file_path", "notebook_path", "pattern", "url", "query", "description")
# The rest of a saved session is state, such as its permissions, its agent and its cost so far.
_CONVERSATION = ("user", "assistant", "attachment", "system", "summary")


def user_message(text: str, message_id: str = "") -> str:
    """A line for `--input-format=stream-json`."""
    named = {"uuid": message_id} if message_id else {}
    return (
        json.dumps({"type": "user", **named, "message": {"role": "user", "content": text}}) + "\n"
    )


class Events(Transcript):
    def __init__(self, options: Mapping[str, Any], progress: Callable[[str], None]) -> None:
        super().__init__(options, progress)
        self._turns: dict[str, _Tokens] = {}
        self._tools: dict[str, str] = {}
        self._process: Process | None = None
        self._unread: set[str] = set()
        self._ending = threading.Lock()
        self._has_started = False

    def on_start(self, process: Process) -> None:
        self._process = process

    def steer(self, prompt: str) -> bool:
        with self._ending:
            if self.is_complete or not self._process:
                return False
            self._unread.add(message_id := str(uuid.uuid4()))
            self._process.write(user_message(prompt, message_id).encode())
            return True

    def worth_keeping(self, name: str, text: str) -> str | None:
        assert self.job.conversation
        if not re.fullmatch(rf"projects/[^/]+/{re.escape(self.job.conversation.id)}\.jsonl", name):
            return None
        return "".join(f"{line}\n" for line in text.split("\n") if _is_conversation(line))

    def on_event(self, event: dict[str, Any]) -> None:
        match event["type"], event.get("subtype"):
            case "system", "init" if not self._has_started:
                self._on_init(event)
            case "system", "api_retry":
                why = event.get("error_status") or "no answer"
                self.tell(f"retry {event['attempt']} of {event['max_retries']}, after {why}")
            case "assistant", _:
                self._on_message(event["message"])
            case "user", _ if event.get("isReplay"):
                self._unread.discard(event["uuid"])
            case "user", _:
                self._on_results(event["message"]["content"])
            case "result", _:
                self._on_result(event)

    def _on_init(self, event: dict[str, Any]) -> None:
        self.model, self._has_started = event["model"], True
        self.tell(f"Claude Code started, with {self.model}")
        if self.job.conversation:
            self.job.conversation.id = event["session_id"]
        for server in event.get("mcp_servers", ()):
            if server["status"] not in ("connected", "pending"):
                self.warn(f"The MCP server {server['name']} did not start ({server['status']}).")

    def _on_message(self, message: dict[str, Any]) -> None:
        for block in message["content"]:
            if block["type"] == "text" and block["text"].strip():
                self.progress(block["text"].strip())
            elif block["type"] == "thinking":
                self.record("Thinking", block["thinking"])
            elif block["type"] == "tool_use" and block["name"] != "StructuredOutput":  # a verdict
                given, self._tools[block["id"]] = block["input"], block["name"]
                subject = next((f": {given[key]}" for key in _SUBJECTS if key in given), "")
                self.step(f"{block['name']}{subject}", given)
        # A running count, for a job that is stopped before the totals come.
        used = message["usage"]
        cached = used.get("cache_read_input_tokens") or 0
        fresh = used["input_tokens"] + (used.get("cache_creation_input_tokens") or 0)
        self._turns[message["id"]] = (fresh + cached, cached, used["output_tokens"])
        self._count(self._turns.values())

    def _on_results(self, content: Any) -> None:
        for block in content if isinstance(content, list) else ():
            if tool := self._tools.pop(block.get("tool_use_id"), ""):
                parts = block.get("content") or ""
                if not isinstance(parts, str):
                    parts = "\n".join(it.get("text") or f"({it['type']})" for it in parts)
                self.record(
                    f"{'Error from' if block.get('is_error') else 'Output of'} {tool}", parts
                )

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
        with self._ending:  # a message that came too late for this turn begins another
            self._unread.difference_update(event.get("user_message_uuids") or ())
            self.is_complete = bool(self.trouble) or not self._unread
            if self.is_complete and self._process:
                self._process.write(None)
        self._count(map(_usage_of_model, event["modelUsage"].values()))

    def _count(self, parts: Iterable[_Tokens]) -> None:
        self.count_tokens(*map(sum, zip((0, 0, 0), *parts, strict=True)))


def _usage_of_model(used: Mapping[str, int]) -> _Tokens:
    cached = used["cacheReadInputTokens"]
    fresh = used["inputTokens"] + used["cacheCreationInputTokens"]
    return (fresh + cached, cached, used["outputTokens"])


def _is_conversation(line: str) -> bool:
    try:
        return json.loads(line)["type"] in _CONVERSATION
    except (ValueError, LookupError, TypeError, RecursionError):
        return False
