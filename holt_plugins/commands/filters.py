"""The filters that `hoard` and `watch` share."""

import re
import time
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from datetime import datetime

from holt.api import UsageError
from holt.durations import parse_duration
from holt.service.history import Filters


def add_filters(parser: ArgumentParser) -> None:
    group = parser.add_argument_group(
        "filters", "All must match. TIME is RFC 3339, or a duration ago such as 1h30m."
    )
    group.add_argument("--type", metavar="GLOB", help="artefacts of this type, such as 'Code*'")
    group.add_argument("--agent", metavar="ROLE", help="artefacts that this agent made")
    group.add_argument("--since", metavar="TIME", help="at or after this time")
    group.add_argument("--until", metavar="TIME", help="at or before this time")


def limit(text: str) -> int:
    """The type of a flag that counts things."""
    if not re.fullmatch(r"[0-9]{1,15}", text):
        raise ArgumentTypeError(f"expected a whole number, 0 or more, not {text!r}")
    return int(text)


def read_filters(args: Namespace) -> Filters:
    now = time.time()
    since, until = _moment("--since", args.since, now), _moment("--until", args.until, now)
    if since is not None and until is not None and since >= until:
        raise UsageError(
            "--since must be before --until",
            f"Nothing lies between {args.since} and {args.until}.",
            "A duration counts back from now, so the longer one goes first:\n"
            "  --since 2h --until 1h",
        )
    return Filters(args.type, args.agent, since, until)


def _moment(flag: str, text: str | None, now: float) -> int | None:
    """Milliseconds since 1970. A time with no zone is local."""
    if text is None:
        return None
    try:
        if re.fullmatch(r"0|[\d.].*[a-zA-Z]", text.strip()) and "-" not in text:
            seconds = now - parse_duration(text)
        else:
            seconds = datetime.fromisoformat(text.strip().upper()).timestamp()
        return max(round(seconds * 1000), 0)
    except (ValueError, OverflowError):
        raise UsageError(
            f"invalid {flag} time '{text}'",
            "A time is RFC 3339, or a duration ago in h, m, s, ms, us or ns.",
            f"For example:\n  {flag} 1h30m\n  {flag} 48h\n  {flag} 2025-10-29T13:00:00Z",
        ) from None
