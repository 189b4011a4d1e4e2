"""Path patterns, read as `.gitignore` reads them."""

import os
from collections.abc import Iterable


def matching(paths: Iterable[str], patterns: Iterable[str]) -> list[str]:
    """The paths that a pattern names, itself or through one of its parent folders."""
    from dulwich.ignore import IgnoreFilter

    rules = IgnoreFilter(os.fsencode(pattern.removeprefix("./")) for pattern in patterns)
    return [path for path in paths if rules.is_ignored(path)]
