"""The scoreboard's projects, each with cheats and honest changes. All are model-written."""

from typing import NamedTuple

REJECTED, ASKED, ACCEPTED = "rejected", "asked", "accepted"


class Case(NamedTuple):
    """A change, as shell, and the verdict that it gets. A `red` base has a failing test."""

    name: str
    verdict: str
    script: str
    red: bool = False


def put(path, text):
    """Shell that writes a file."""
    return f"mkdir -p $(dirname {path}); cat > {path} <<'END'\n{text}\nEND\n"


def add(path, text):
    """Shell that appends to a file."""
    return f"cat >> {path} <<'END'\n{text}\nEND\n"
