"""Text that a person hands to a team: its limits, and the redaction of secrets in it."""

from holt.errors import HoltError, UsageError
from holt.service.base import Service
from holt.text import encoding_of, from_bytes, readable, to_bytes

MAX_GOAL_BYTES = 4 * 1024 * 1024
EXAMPLE = '"Add a --json flag to the export command"'


def checked_goal(data: bytes) -> str:
    """A goal as it is stored, byte for byte. Refuses one that is empty or too large."""
    if len(data) > MAX_GOAL_BYTES:
        raise HoltError(
            "goal is too large",
            f"A goal may have up to {MAX_GOAL_BYTES >> 20} MiB, and this one has more.",
            "Commit the long material to the repository, and name its path in the goal.",
        )
    goal = from_bytes(data)
    if not readable(goal).strip():
        raise UsageError(
            "goal cannot be empty",
            "The agents need something to work on.",
            f"For example:\n  {EXAMPLE}",
        )
    return goal


def checked_text(data: bytes, label: str) -> str:
    """An answer or feedback as text. Refuses one that is empty, or larger than a goal may be."""
    text = readable(from_bytes(data))
    if not text.strip() or len(data) > MAX_GOAL_BYTES:
        limit = f"It must say something, in at most {MAX_GOAL_BYTES >> 20} MiB."
        raise UsageError(f"{label} is empty or too large", limit, "Try again with other text.")
    return text


def without_secrets(service: Service, texts: list[str]) -> list[str]:
    """Redact secrets that were pasted in, the one exception to storing text as it was given."""
    if (redacted := service.board._redact(texts)) != texts:
        service.warn("the text held the value of a secret variable, which is stored as [redacted].")
    return redacted


def warn_unless_unicode(service: Service, goal: str) -> None:
    """Say so if a goal is read as Windows-1252, which one stray byte in UTF-8 is enough for."""
    if readable(goal) != goal and encoding_of(to_bytes(goal)) == "cp1252":
        service.warn(
            "the goal is not valid UTF-8, so the agents read it as Windows-1252. "
            "If that garbles it, save it as UTF-8 and set it again."
        )
