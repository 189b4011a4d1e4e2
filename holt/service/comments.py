"""Comments on lines of a diff, put together as one message for the writer."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Comment:
    """`line` counts in the file as `commit` has it, or in the base's if the line `was_removed`."""

    commit: str
    path: str
    line: int
    was_removed: bool
    code: str
    text: str


def as_feedback(text: str, comments: Sequence[Comment]) -> str:
    """A person's words, and then each of their comments under the line that it is about."""
    parts, commit = [text.strip()], ""
    for it in (it for it in comments if it.text.strip()):
        if it.commit != commit:
            commit = it.commit
            parts.append(f"Comments on lines of commit {commit[:12]}:")
        place = f"{it.path}:{it.line}" + " (a line that was removed)" * it.was_removed
        parts.append(f"{place}\n> {it.code}\n{it.text.strip()}")
    return "\n\n".join(filter(None, parts))
