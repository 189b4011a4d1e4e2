"""Reads the tokens that one answer of a model used, as its bytes pass through the relay.

It knows Anthropic's Messages, and OpenAI's Responses and Chat Completions, streamed or not.
"""

import contextlib
import json
import re
from collections.abc import Mapping
from dataclasses import astuple, dataclass
from typing import Any

_BYTES_A_TOKEN = 4
_LONGEST_EVENT = 32 << 20
_LINE_END = re.compile(rb"[\r\n]")


@dataclass(frozen=True)
class Usage:
    """A count of tokens. `input` includes those read from a cache, and those written to one."""

    input: int = 0
    cached: int = 0
    output: int = 0
    cache_writes: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    def __bool__(self) -> bool:
        return bool(self.input or self.output)

    def cost(self, prices: Mapping[str, float]) -> float:
        """The cost in dollars, from prices for a million tokens."""
        amounts = (
            max(self.input - self.cached - self.cache_writes, 0) * prices["input"],
            self.cached * prices.get("cached_input", prices["input"]),
            self.cache_writes * prices.get("cache_write", prices["input"]),
            self.output * prices["output"],
        )
        return round(sum(amounts) / 1e6, 6)


class AnswerReader:
    """Takes an answer's body in pieces of any size. `error` is what it says went wrong."""

    def __init__(self, *, is_stream: bool) -> None:
        self.model = ""
        self.error: dict[str, Any] = {}
        self._is_stream = is_stream
        self._unread = bytearray()
        self._counts: dict[str, int] = {}
        self._is_final = False
        self._streamed_bytes = 0

    def feed(self, data: bytes) -> None:
        if len(self._unread) < _LONGEST_EVENT:
            self._unread += data
        if self._is_stream and _LINE_END.search(data):
            *lines, rest = _LINE_END.split(self._unread)
            self._unread = bytearray(rest)
            for line in lines:
                if line.startswith(b"data:"):
                    self._read(line[5:])

    def finish(self) -> None:
        self._read(bytes(self._unread).removeprefix(b"data:"))
        self._unread.clear()

    @property
    def is_exact(self) -> bool:
        """Whether the provider gave its final count."""
        return self._is_final

    def usage(self, request_bytes: int) -> Usage:
        """The tokens so far. What the provider has not counted is guessed from the sizes."""
        count = self._counts.get
        read, written = count("cache_read_input_tokens", 0), count("cache_creation_input_tokens", 0)
        # Anthropic counts its cache beside the input, and OpenAI within it.
        given = count("input_tokens", count("prompt_tokens", 0)) + read + written
        output = count("output_tokens", count("completion_tokens", 0))
        if not self._is_final:
            given = given or request_bytes // _BYTES_A_TOKEN
            output = max(output, self._streamed_bytes // _BYTES_A_TOKEN)
        return Usage(given, read or count("cached_tokens", 0), output, written)

    def _read(self, data: bytes) -> None:
        with contextlib.suppress(ValueError, TypeError, AttributeError, RecursionError):
            event = json.loads(data)
            inner = event.get("response") or event.get("message")
            body = inner if isinstance(inner, dict) else event
            if error := body.get("error") or (body.get("type") == "error" and body):
                self.error = error if isinstance(error, dict) else {"message": str(error)}
            if isinstance(body.get("model"), str):
                self.model = body["model"]
            if counts := dict(_counts_in(body.get("usage") or {})):
                self._counts |= counts
                self._is_final = event.get("type") != "message_start"
            for holder in (event, *(event.get("choices") or ())):
                self._streamed_bytes += _text_size(holder.get("delta") or holder.get("message"))


def _counts_in(usage: Mapping[str, Any]) -> list[tuple[str, int]]:
    details = usage.get("input_tokens_details") or usage.get("prompt_tokens_details") or {}
    counts = {**usage, "cached_tokens": details.get("cached_tokens")}
    return [(name, it) for name, it in counts.items() if type(it) is int and 0 < it < 1 << 40]


def _text_size(value: Any) -> int:
    if isinstance(value, dict):
        return sum(_text_size(it) for key, it in value.items() if key not in ("type", "role", "id"))
    if isinstance(value, list):
        return sum(map(_text_size, value))
    return len(value) if isinstance(value, str) else 0
