"""Why a provider refused a request and, if it says so, when it will take one again."""

import contextlib
import re
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from email.utils import parsedate_to_datetime
from typing import Any, Literal

from holt.durations import parse_duration

_BY_STATUS = {401: "bad_key", 402: "usage_limit", 429: "usage_limit", 529: "overloaded"}
# An error can also come within a stream, whose status is 200.
_BY_WORDS = {
    "overloaded": re.compile("overloaded"),
    "usage_limit": re.compile("rate_limit|usage_limit|insufficient_quota|credit balance"),
}
_LONGEST_WAIT = 40 * 86400  # monthly limits exist; a later time is a mistake


@dataclass(frozen=True)
class Refusal:
    """A request that was not served. `resume_at` is in seconds since 1970."""

    kind: Literal["bad_key", "usage_limit", "overloaded", "budget", "other"]
    message: str = ""
    resume_at: float | None = None


def refusal_of(status: int, headers: Mapping[str, str], error: Mapping[str, Any]) -> Refusal | None:
    """What an answer's status, headers and error come to. None if the request was served."""
    if status < 400 and not error:
        return None
    words = " ".join(str(error.get(key, "")) for key in ("type", "code", "message")).lower()
    named = next((kind for kind, pattern in _BY_WORDS.items() if pattern.search(words)), "other")
    kind: Any = _BY_STATUS.get(status, named)
    said = [f"HTTP {status}"] * (status >= 400) + [str(error.get("message") or "")]
    now = time.time()
    ahead = [at for at in _stated_times(headers, error, now) if now < at < now + _LONGEST_WAIT]
    resume_at = max(ahead) if ahead and kind in ("usage_limit", "overloaded") else None
    return Refusal(kind, ": ".join(filter(None, said)), resume_at)


def _stated_times(
    headers: Mapping[str, str], error: Mapping[str, Any], now: float
) -> Iterator[float]:
    headers = {name.lower(): value for name, value in headers.items()}
    stated = [error.get("resets_at"), error.get("resets_in_seconds"), headers.get("retry-after")]
    if headers.get("anthropic-ratelimit-unified-status", "rejected") == "rejected":
        stated.append(headers.get("anthropic-ratelimit-unified-reset"))
    for name, value in headers.items():
        # Every limit has a time of renewal, but only those that are used up matter.
        is_reset = "ratelimit" in name and "reset" in name
        if is_reset and headers.get(name.replace("reset", "remaining")) == "0":
            stated.append(value)
    for text in (str(each) for each in stated if each is not None):
        yield from _read_time(text, now)


def _read_time(text: str, now: float) -> Iterator[float]:
    """A time that is given in seconds since 1970, as a date, or as a duration from now."""
    readers: tuple[Callable[[], float], ...] = (
        lambda: float(text) + (now if float(text) < 1e9 else 0),
        lambda: datetime.fromisoformat(text).timestamp(),
        lambda: parsedate_to_datetime(text).timestamp(),
        lambda: now + parse_duration(text),
    )
    for read in readers:
        with contextlib.suppress(ValueError, OverflowError):
            yield read()
            return
