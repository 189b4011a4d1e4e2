"""Path patterns, read as `.gitignore` reads them."""

import os
from collections.abc import Iterable


def matching(paths: Iterable[str], patterns: Iterable[str]) -> list[str]:
    """The paths that a pattern names, itself or through one of its parent folders.

    Unlike in `.gitignore`, a later `!pattern` also makes an exception inside a named folder.
    """
    from dulwich.ignore import IgnoreFilter

    paths, chosen = list(paths), set[str]()
    for written in patterns:
        pattern = written.removeprefix("!")
        rule = IgnoreFilter([os.fsencode(pattern[1:] if pattern.startswith("./") else pattern)])
        named = {path for path in paths if rule.is_ignored(path)}
        chosen = chosen | named if pattern == written else chosen - named
    return [path for path in paths if path in chosen]
