"""Downloaded bundles, each filed under its SHA-256 and hashed again whenever it is used."""

import hashlib
import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path

from holt.api import HoltError
from holt.files import locked, private_folder, write_atomically
from holt.references.reference import Remote
from holt.settings import cache_dir
from holt_plugins.bundles.archive import MAX_ARCHIVE_BYTES, inspect
from holt_plugins.bundles.download import download, shown


def sha256_of(path: Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Cache:
    """The downloaded bundles.

    Files appear only by a rename, so readers need no lock. Downloads of one URL take turns.
    """

    def __init__(self, environ: Mapping[str, str]) -> None:
        self._folder = cache_dir(environ)

    def _archive(self, sha256: str) -> Path:
        return self._folder / "bundles" / sha256 / "bundle.tar.gz"

    def _note(self, remote: Remote) -> Path:
        """The file that holds the hash of what a URL served last."""
        return self._folder / "urls" / hashlib.sha256(os.fsencode(remote.url)).hexdigest()

    def find(self, remote: Remote) -> Path | None:
        try:
            sha256 = remote.sha256 or self._note(remote).read_text(errors="replace")
            path = self._archive(sha256)
            return path if re.fullmatch(r"\w{64}", sha256) and sha256_of(path) == sha256 else None
        except FileNotFoundError:
            return None

    def forget(self, remote: Remote) -> None:
        """Have an unpinned URL fetched anew."""
        self._note(remote).unlink(missing_ok=True)

    def fetch(self, remote: Remote, say: Callable[[str], None]) -> Path:
        if not (path := self.find(remote)):
            with locked(self._note(remote).with_suffix(".lock")):
                path = self.find(remote) or self._download(remote, say)
        if os.access(path.parent, os.W_OK):
            os.utime(path.parent)  # `gc` goes by when it was last used
        return path

    def _download(self, remote: Remote, say: Callable[[str], None]) -> Path:
        draft = self._note(remote).with_suffix(".part")
        try:
            sha256 = download(remote.url, draft, say, limit=MAX_ARCHIVE_BYTES)
            if remote.sha256 and sha256 != remote.sha256:
                raise HoltError(
                    "bundle checksum mismatch",
                    f"{shown(remote.url)}\n  expected {remote.sha256}\n  received {sha256}",
                    "Nothing was kept. Ask its publisher which hash is right.",
                )
            inspect(draft, shown(remote.url))
            path = self._archive(sha256)
            private_folder(path.parent)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
        write_atomically(self._note(remote), sha256.encode())
        return path
