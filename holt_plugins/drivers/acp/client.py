"""What an ACP agent tells its client and asks of it, turned into a job's log and transcript."""

import contextlib
import difflib
import json
from collections.abc import Iterator, Sequence
from typing import Any

from acp import schema
from acp.connection import StreamEvent

from holt.api import Transcript

_ONLY_LOOKS = ("read", "search", "think")


class Client:
    """It offers no files and no terminal, since the agent has both in its sandbox."""

    def __init__(self, transcript: Transcript) -> None:
        self._transcript = transcript
        self._job = job = transcript.job
        self._is_live = False  # a session that is loaded is first told again
        self._said = self._thought = ""
        self._calls: dict[str, dict[str, Any]] = {}
        self._untold: list[str] = []
        self._earlier_cost = job.conversation.cost_usd if job.conversation else 0.0
        self._is_loaded = bool(job.conversation and job.conversation.id)

    def begin_turn(self) -> None:
        self._is_live = True

    def end_message(self) -> str:
        """Report what the agent has been saying, piece by piece, and return it."""
        for call_id in list(self._untold):  # some agents name a call, and say no more of it
            self._tell(call_id)
        said, thought, self._said, self._thought = self._said.strip(), self._thought, "", ""
        self._transcript.record("Thinking", thought)
        if said and not (self._job.verdict_schema and said.startswith("{")):
            self._transcript.progress(said)
        return said

    def overhear(self, event: StreamEvent) -> None:
        """Read the `usage` that agents put in a prompt's result, and that the SDK leaves out."""
        with contextlib.suppress(KeyError, TypeError, ValueError):
            self._count(schema.CumulativeUsage.model_validate(event.message["result"]["usage"]))

    async def session_update(self, session_id: str, update: Any, **more: Any) -> None:
        match update.session_update if self._is_live else "":
            case "agent_message_chunk":
                self._said += getattr(update.content, "text", "")
            case "agent_thought_chunk":
                self._thought += getattr(update.content, "text", "")
            case "tool_call" | "tool_call_update":
                self._on_call(update)
            case "usage_update" if update.cumulative_usage:
                self._count(update.cumulative_usage)
        if update.session_update == "usage_update" and update.cost:
            self._on_cost(update.cost)

    async def request_permission(
        self, session_id: str, tool_call: Any, options: Sequence[Any], **more: Any
    ) -> schema.RequestPermissionResponse:
        """Allow all that a sandbox confines. With none, a reader may only look."""
        bench, kind = self._job.bench, self._on_call(tool_call).get("kind")
        may = bench.is_writer or bench.capabilities.isolates or kind in _ONLY_LOOKS
        verb = "allow" if may else "reject"
        for option in sorted(options, key=lambda it: it.kind.endswith("always")):
            if option.kind.startswith(verb):
                chosen = schema.AllowedOutcome(outcome="selected", option_id=option.option_id)
                return schema.RequestPermissionResponse(outcome=chosen)
        return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))

    def _on_call(self, update: Any) -> dict[str, Any]:
        """Gather what is known of a tool call, which comes in parts. Report its start and end."""
        transcript, call_id = self._transcript, update.tool_call_id
        if call_id not in self._calls:
            if self._said.strip():
                self.end_message()
            self._untold.append(call_id)
            budget = self._job.bench.task.budget_usd  # asked here, so that a last answer counts
            if budget is not None and (transcript.cost_usd or -1) >= budget:
                transcript.abandon("budget")
        call = self._calls.setdefault(call_id, {})
        call |= {key: value for key, value in vars(update).items() if value not in (None, [])}
        if 0 < transcript.options.get("max_steps", 0) < len(self._calls):
            transcript.abandon("steps")
        has_ended = call.get("status") in ("completed", "failed")
        if call.get("raw_input") or has_ended:
            self._tell(call_id)
        if has_ended:
            heading = "Error from" if call["status"] == "failed" else "Output of"
            transcript.record(
                f"{heading} {call.get('title', '')[:80]}", "\n".join(_output_of(call))
            )
            self._calls[call_id] = {}
        return call

    def _tell(self, call_id: str) -> None:
        if call_id in self._untold:
            self._untold.remove(call_id)
            call = self._calls[call_id]
            title, given = call.get("title", "A tool"), call.get("raw_input")
            command = given.get("command") if isinstance(given, dict) else None
            is_unsaid = isinstance(command, str) and command not in title
            self._transcript.step(f"{title}: {command}" if is_unsaid else title, given)

    def _count(self, usage: schema.CumulativeUsage) -> None:
        """A total alone has no price, and a loaded session's count includes the earlier jobs."""
        if usage.input_tokens is None or usage.output_tokens is None or self._is_loaded:
            return
        cached = usage.cached_read_tokens or 0
        self._transcript.count_tokens(usage.input_tokens, cached, usage.output_tokens)

    def _on_cost(self, cost: schema.Cost) -> None:
        """The amount is that of the whole session, so what earlier jobs paid is taken off."""
        if cost.currency.upper() != "USD" or not 0 < cost.amount < 1e9:
            return
        if not self._is_live:
            self._earlier_cost = cost.amount
        elif cost.amount < self._earlier_cost:  # it has begun to count anew
            self._earlier_cost = 0
        self._transcript.cost_usd = round(cost.amount - self._earlier_cost, 6) or None
        if self._job.conversation:
            self._job.conversation.cost_usd = cost.amount


def _output_of(call: dict[str, Any]) -> Iterator[str]:
    shown: list[str] = []
    for part in call.get("content", ()):
        if part.type == "diff":
            old, new = (part.old_text or "").splitlines(), part.new_text.splitlines()
            shown += difflib.unified_diff(old, new, part.path, part.path, lineterm="")
        elif part.type == "content":
            shown.append(getattr(part.content, "text", f"({part.content.type})"))
    yield from shown
    if (raw := call.get("raw_output")) and raw not in shown:
        yield raw if isinstance(raw, str) else json.dumps(raw, ensure_ascii=False)
