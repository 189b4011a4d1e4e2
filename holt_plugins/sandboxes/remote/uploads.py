"""Keeps a job's volumes like its shares, sending as little as it can."""

import bisect
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from holt.api import Share
from holt_plugins.sandboxes.remote.helper import archives, packing
from holt_plugins.sandboxes.remote.layout import Placed
from holt_plugins.sandboxes.remote.link import Link

_WORTH_CACHING = 64 << 10
#: The hash of the archive for each content key and place, which spares reading it again.
_digests: dict[tuple[str, str], str] = {}


class Stopped(Exception):
    """The job was stopped before its process could start."""


class Uploads:
    """What the volumes of one pair of containers hold."""

    def __init__(self, link: Link, hidden: Sequence[Path]) -> None:
        self._link = link
        self._hidden = [path.resolve() for path in hidden]
        self._sent: dict[tuple[int, str], packing.Listing] = {}

    def send(self, placed: Placed, is_stopped: Callable[[], bool]) -> None:
        """Send what has changed in a share since it was last sent or brought home."""
        share, volume, prefix = placed
        root, now = os.path.realpath(share.source), self._scan(share)

        def pack(paths: Sequence[str]) -> Iterator[bytes]:
            for piece in packing.pack(root, paths, now, prefix):
                if is_stopped():
                    raise Stopped
                yield piece

        paths = packing.changed(self._sent.get((volume, prefix), {}), now)
        if self._link.has_cache and (volume, prefix) not in self._sent:
            for group in _cacheable(share, paths, now):
                key = share.content_key, prefix
                digest = _digests.get(key) or archives.digest_of(pack(group))
                if share.content_key:
                    _digests[key] = digest
                if not self._link.ask("restore", volume=volume, sha256=digest):
                    self._link.send_archive(volume, pack(group))
                paths = sorted(set(paths) - set(group))
        if paths:
            self._link.send_archive(volume, pack(paths))
        self._sent[volume, prefix] = now

    def note_returned(self, placed: Placed) -> None:
        """Note that a share is as the job left its volume."""
        self._sent[placed.volume, placed.prefix] = self._scan(placed.share)

    def _scan(self, share: Share) -> packing.Listing:
        root = share.source.resolve()
        inside = {str(path.relative_to(root)) for path in self._hidden if root in path.parents}
        return packing.scan(str(root), inside)


def _cacheable(share: Share, paths: list[str], listing: packing.Listing) -> Iterator[list[str]]:
    """The groups of sorted paths that other jobs are likely to need just as they are."""

    def at_or_under(top: str) -> list[str]:
        start, end = (bisect.bisect_left(paths, top + it) for it in "/0")  # 0 sorts next after /
        return [top, *paths[start:end]] if top in listing else []

    groups = [paths] if share.content_key else map(at_or_under, share.common)
    return (it for it in groups if packing.size_of(it, listing) >= _WORTH_CACHING)
