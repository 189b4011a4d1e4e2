"""Refs that could not be copied to the user's repository yet, as while it was moved away."""

import contextlib
import logging
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote, unquote

from holt.errors import HoltError
from holt.files import private_folder
from holt.pup.runners import Runners

LOG = logging.getLogger(__name__)


class PendingRefs:
    """The refs that have yet to be copied to the user's repository.

    Each is an empty file, named after the ref, so that a restart forgets none.
    """

    def __init__(self, folder: Path, runners: Runners) -> None:
        self._folder = folder
        self._runners = runners

    def add(self, refs: Iterable[str]) -> None:
        with contextlib.suppress(OSError):
            for ref in refs:
                (private_folder(self._folder) / quote(ref, safe="")).touch()

    def export_refs(self) -> None:
        for note in self._folder.glob("*"):
            ref = unquote(note.name)
            try:
                if store := self._runners.store_with(ref):
                    store.export_refs(ref)
                note.unlink(missing_ok=True)
            except (HoltError, OSError) as error:
                LOG.warning("%s is still only in %s: %s", ref, self._folder.parent, error)
                return
