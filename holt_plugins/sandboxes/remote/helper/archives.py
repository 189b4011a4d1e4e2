"""Carries an archive over the stream: compressed, and followed by its length and hash."""

from __future__ import annotations

import hashlib
import tempfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from holt_plugins.sandboxes.remote.helper.frames import ARCHIVE, CHUNK, Damaged, Sender


def send(sender: Sender, pieces: Iterable[bytes]) -> dict[str, Any]:
    """Send an archive. Return its seal, which the message after it must carry."""
    digest, size = hashlib.sha256(), 0
    for chunk in _chunks(pieces):
        digest.update(chunk)
        size += len(chunk)
        sender.send(ARCHIVE, zlib.compress(chunk, 1))
    return {"size": size, "sha256": digest.hexdigest()}


def digest_of(pieces: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(piece)
    return digest.hexdigest()


class Spool:
    """An archive that is arriving. It waits in a file until its seal proves it whole."""

    def __init__(self, folder: str | None = None) -> None:
        self.size = 0
        self.file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115 - its user closes it
        self._digest = hashlib.sha256()

    def add(self, frame: bytes) -> None:
        try:
            chunk = zlib.decompressobj().decompress(frame, CHUNK)
        except zlib.error as error:
            raise Damaged("an archive cannot be decompressed") from error
        self._digest.update(chunk)
        self.size += len(chunk)
        self.file.write(chunk)

    def check(self, seal: Mapping[str, Any]) -> None:
        """Make the file ready to be read, if all of the archive is in it."""
        if (seal["size"], seal["sha256"]) != (self.size, self._digest.hexdigest()):
            raise Damaged("an archive has the wrong length or hash")
        self.file.seek(0)


def _chunks(pieces: Iterable[bytes]) -> Iterator[bytes]:
    gathered = bytearray()
    for piece in pieces:
        gathered += piece
        while len(gathered) >= CHUNK:
            yield bytes(gathered[:CHUNK])
            del gathered[:CHUNK]
    if gathered:
        yield bytes(gathered)
