"""Patches for reading, in which neither a NUL byte nor an attribute hides a change to code."""

import os
import re

from holt.git.command import Git

MAX_TEXT_BYTES = 16 << 20
_PATCH = ("diff-tree", "-r", "--find-renames", "--patch")
_SECTION = re.compile(rb"^(?=diff --git )", re.MULTILINE)
_BINARY = re.compile(rb"^(?:Binary files |GIT binary patch$)", re.MULTILINE)
_CONTROLS = bytes([*range(9), *range(14, 27), *range(28, 32)])


def readable_patch(git: Git, old: str, new: str, *, binary: bool = False) -> bytes:
    """The patch between two trees. With `binary`, it holds binary files too, for `git apply`."""
    patch = git.run(*_PATCH, *(["--binary"] if binary else []), old, new).stdout
    if not _BINARY.search(patch):
        return patch
    shown = {}
    for before, after in _called_binary(git, old, new):
        if any(_is_text(git, tree, path) for tree, path in ((old, before), (new, after))):
            paths = (f":(top,literal){path}" for path in (before, after))
            section = git.run(*_PATCH, "--text", old, new, "--", *paths).stdout
            shown[section.partition(b"\n")[0]] = section
    return b"".join(shown.get(it.partition(b"\n")[0], it) for it in _SECTION.split(patch))


def _called_binary(git: Git, old: str, new: str) -> list[tuple[str, str]]:
    """The old and new path of each file that git will not show."""
    fields = iter(git.paths("diff-tree", "-r", "--find-renames", "--numstat", "-z", old, new))
    found = []
    for field in fields:
        added, _, path = field.split("\t", 2)
        pair = (path, path) if path else (next(fields), next(fields))
        found += [pair] if added == "-" else []
    return found


def _is_text(git: Git, tree: str, path: str) -> bool:
    """Whether a file is named like source code, or is nearly all text."""
    from pygments.lexers import find_lexer_class_for_filename

    size = git.maybe("cat-file", "-s", f"{tree}:{path}")
    if not 0 < int(size or 0) <= MAX_TEXT_BYTES:
        return False
    data = git.run("cat-file", "blob", f"{tree}:{path}", check=False).stdout
    controls = len(data) - len(data.translate(None, _CONTROLS))
    is_utf8 = "\ufffd" not in data.decode(errors="replace")
    if data.startswith(b"#!") or b"\0" not in data or (is_utf8 and controls * 10 <= len(data)):
        return True
    return find_lexer_class_for_filename(os.path.basename(path)) is not None
