"""Path patterns, read as `.gitignore` reads them."""

import functools
import io
import os
import re
from collections.abc import Callable, Iterable

# git compares a pattern's plain beginning by itself, so the stars after it start a pattern.
_STARS_AFTER_PLAIN_TEXT = re.compile(rb"/?([^*?\[\\]*[^*?\[\\/])\*\*/(.+)")


def matching(paths: Iterable[str], patterns: Iterable[str]) -> list[str]:
    """The paths that a pattern names, itself or through one of its parent folders.

    Unlike in `.gitignore`, a later `!pattern` also makes an exception inside a named folder.
    """
    from dulwich.ignore import read_ignore_patterns

    paths, chosen = list(paths), set[str]()
    for written in read_ignore_patterns(io.BytesIO(os.fsencode("\n".join(patterns)))):
        pattern = written.removeprefix(b"!")
        named = set(filter(_test_for(pattern[1:] if pattern.startswith(b"./") else pattern), paths))
        chosen = chosen | named if pattern == written else chosen - named
    return [path for path in paths if path in chosen]


@functools.lru_cache(maxsize=256)
def _test_for(pattern: bytes) -> Callable[[str], bool | None]:
    from dulwich.ignore import IgnoreFilter

    return IgnoreFilter(_as_git_reads(pattern)).is_ignored


def _as_git_reads(pattern: bytes) -> list[bytes]:
    """Patterns that mean to dulwich what this one means to git."""
    pattern = re.sub(rb"(?<!\\)\*{3,}", b"**", pattern)
    if found := _STARS_AFTER_PLAIN_TEXT.fullmatch(pattern):
        return [b"/%s%s" % found.groups(), b"/%s*/**/%s" % found.groups()]
    return [pattern]


def escape(path: str) -> str:
    """The text that stands for exactly this path in a pattern."""
    return re.sub(r"[\\*?\[]| $", r"\\\g<0>", path)
