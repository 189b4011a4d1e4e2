"""Reads the stream of JSON events that `codex exec` prints."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any

from holt.api import Transcript

_LIMIT = re.compile(r"status:? 429\b|(rate|usage) limit|quota exceeded", re.IGNORECASE)
_SHELL = re.compile(r"""\S*sh -l?c (['"]?)(.*)\1""", re.DOTALL)


class Events(Transcript):
    def __init__(self, options: Mapping[str, Any], progress: Callable[[str], None]) -> None:
        super().__init__(options, progress)
        self._steps: set[str] = set()

    def worth_keeping(self, name: str, text: str) -> str | None:
        assert self.job.conversation
        return text if name.endswith(f"-{self.job.conversation.id}.jsonl") else None

    def on_event(self, event: dict[str, Any]) -> None:
        match event["type"]:
            case "thread.started":
                self.tell(f"Codex started, with {self.model or 'its default model'}")
                if self.job.conversation:
                    self.job.conversation.id = event["thread_id"]
            case "item.started" | "item.completed":
                self._on_item(event["item"])
                if event["type"] == "item.completed":
                    self._record_end(event["item"])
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
            case "mcp_tool_call":
                self._on_step(item["id"], f"{item['server']}.{item['tool']}", item["arguments"])
            case "web_search":
                self._on_step(item["id"], f"Search: {item.get('query', '')}")
            case "error":
                self.tell(item["message"])

    def _record_end(self, item: dict[str, Any]) -> None:
        match item["type"]:
            case "reasoning":
                self.record("Thinking", item["text"])
            case "command_execution":
                status = f", status {item['exit_code']}" if item.get("exit_code") else ""
                self.record(f"Output of Shell{status}", item["aggregated_output"])
            case "mcp_tool_call":
                answer = json.dumps(item.get("result") or item.get("error"), ensure_ascii=False)
                self.record(f"Output of {item['server']}.{item['tool']}", answer)

    def _on_step(self, step_id: str, text: str, given: Any = None) -> None:
        """Report and count a step, since Codex has no limit of its own."""
        if step_id not in self._steps:
            self._steps.add(step_id)
            self.message = ""  # what it said before more work was not its last word
            self.step(text, given)
            if 0 < self.options.get("max_steps", 0) < len(self._steps):
                self.abandon("steps")
