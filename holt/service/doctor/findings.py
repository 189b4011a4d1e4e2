"""The result of one of `doctor`'s checks."""

from typing import NamedTuple

from holt.errors import HoltError

OK, WARNING, FAILED, SKIPPED = "ok", "warning", "failed", "skipped"


class Finding(NamedTuple):
    """`fault` is where the cause lies, for a `setup` or a check that failed."""

    check: str
    status: str
    detail: str
    fix: str | None = None
    fault: str | None = None


def from_error(check: str, error: HoltError, status: str = FAILED) -> Finding:
    detail = f"{error.title}\n{error.explanation}".strip()
    return Finding(check, status, detail, error.next_steps or "Remove that cause, and try again.")
