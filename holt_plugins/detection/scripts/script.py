"""The one form that every source of commands is read into."""

import contextlib
import functools
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

Command = Sequence[str]


@dataclass(frozen=True)
class Script:
    """Commands from the file `origin`. What it has installed is written as `pip install`.

    `before` are those that the file marks as preparing the tests, and `services` the servers that
    it has started for them.
    """

    origin: str
    commands: Sequence[Command]
    env: Mapping[str, str] = field(default_factory=dict)
    before: Sequence[Command] = ()
    services: Sequence[str] = ()


@functools.lru_cache(maxsize=2000)  # each project of a monorepo reads the same workflows
def split(shell: str) -> list[Command]:
    """The simple commands in some shell, without redirections. What cannot be read is left out."""
    commands: list[Command] = []
    for line in shell.replace("\\\n", " ").splitlines():
        lexer = shlex.shlex(re.sub(r"\s\d?>+ ?\S+", "", line), posix=True, punctuation_chars=";&|")
        lexer.whitespace_split = True
        with contextlib.suppress(ValueError):
            found: list[list[str]] = [[]]
            for word in lexer:
                if word and not word.strip(";&|"):
                    found.append([])
                else:
                    found[-1].append(word)
            commands += filter(None, found)
    return commands


def installing(
    requirements: Sequence[str], extras: Sequence[str] = (), groups: Sequence[str] = ()
) -> Command:
    """The command that installs these. A requirement is a line of a requirements file."""
    words = ["pip", "install"]
    for line in requirements:
        words += line.split() if line.startswith("-") else [line]
    return [*words, *(f".[{it}]" for it in extras), *(f"--group={it}" for it in groups)]
