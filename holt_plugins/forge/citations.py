"""Checks each `file:line` that a specialist cites against the commit that it read."""

import functools
import posixpath
import re
from collections import defaultdict

from holt.service.runs import Batch

_CITATION = re.compile(
    r"(?:`(?P<spaced>[\w./@+-][\w ./@+\[\]()-]{0,300}\.\w+)"
    r"|(?<![\w./@+:\\-])(?P<path>(?:[\w./@+-]|(?<=/)(?:\[[\w.]+\]|\(\w+\))){1,300}))"
    r"(?::L?|#L)(?P<first>\d{1,18})(?:[-–]L?(?P<last>\d{1,18})|:\d+)?(?![\w/]|\.\d)"
    r"(?:`|\]\([^()\s]*\))?"
)
_EXTENSION = re.compile(r"[^/]*\.([A-Za-z]\w{0,9})")
# `example.com:443` is no file.
_HOST_ENDINGS = {"com", "org", "net", "io", "dev", "local", "internal", "svc", "invalid", "edu"}
_WORKDIR = re.compile(r"^.*?/(?:workspace|checkouts/[^/]+/tree)/")


class Citations:
    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self._paths_named: dict[str, list[str]] = defaultdict(list)
        for path in batch.list_files():
            self._paths_named[posixpath.basename(path)].append(path)
        self._length = functools.cache(self._count_lines)

    def marked(self, text: str) -> str:
        """The text, with a note after each citation of a file or a line that does not exist."""
        return _CITATION.sub(lambda found: found[0] + self._note(found), text)

    def _note(self, found: re.Match[str]) -> str:
        cited = found["path"] or found["spaced"]
        # What has spaces may be a command that ends in a path.
        paths = self._candidates(cited) or self._candidates(cited := cited.rpartition(" ")[2])
        if not paths:
            extension = _EXTENSION.fullmatch(posixpath.basename(cited))
            is_file = extension and extension[1] not in _HOST_ENDINGS
            return " (unverified: no such file)" if is_file else ""
        lines = [int(found["first"]), int(found["last"] or found["first"])]
        if min(lines) > 0 and any(max(lines) <= self._length(path) for path in paths):
            return ""
        return f" (unverified: no such line, the file has {max(map(self._length, paths))})"

    def _candidates(self, cited: str) -> list[str]:
        """The file of that path, or else those whose paths end with it."""
        path = posixpath.normpath(_WORKDIR.sub("", cited) if cited.startswith("/") else cited)
        named = self._paths_named.get(posixpath.basename(path), [])
        return [path] if path in named else [it for it in named if it.endswith(f"/{path}")]

    def _count_lines(self, path: str) -> int:
        return len(self._batch.read_file(path).splitlines())
