"""Replaces fixed byte strings in a stream, wherever its chunks happen to be cut."""

import re
from collections.abc import Mapping


class Replacer:
    """Replaces strings in a stream.

    Holds back only an ending that could begin a match, so whole lines pass at once.
    """

    def __init__(self, table: Mapping[bytes, bytes]) -> None:
        self._table = table
        longest_first = sorted(table, key=len, reverse=True)
        self._pattern = re.compile(b"|".join(map(re.escape, longest_first)) or b"(?!)")
        self._held = b""

    def whole(self, data: bytes) -> bytes:
        """Replace in something that is complete, and no part of the stream."""
        return self._pattern.sub(lambda found: self._table[found[0]], data) if self._table else data

    def feed(self, chunk: bytes) -> bytes:
        """Take the next chunk, and return as much as is certain by now."""
        if not self._table:
            return chunk
        data, parts, done = self._held + chunk, [], 0
        undecided = self._undecided_from(data, 0)
        any_there = any(wanted in data for wanted in self._table)  # far quicker than the pattern
        while any_there and (found := self._pattern.search(data, done)):
            if found.start() >= undecided:
                break
            parts += [data[done : found.start()], self._table[found[0]]]
            done = found.end()
            if done > undecided:
                undecided = self._undecided_from(data, done)
        self._held = data[undecided:]
        return b"".join([*parts, data[done:undecided]])

    def flush(self) -> bytes:
        """End the stream, and return what was held back."""
        held, self._held = self._held, b""
        return self.whole(held)

    def _undecided_from(self, data: bytes, start: int) -> int:
        earliest = len(data)
        for wanted in self._table:
            at = max(start, len(data) - len(wanted) + 1)
            while (at := data.find(wanted[:1], at, earliest)) >= 0:
                if wanted.startswith(data[at:]):
                    earliest = at
                at += 1
        return earliest
