"""Notes on disk that let a new pup finish what a crashed one could not report."""

import json
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from holt.errors import HoltError
from holt.files import private_folder, write_atomically
from holt.jobs.runner import JobRunner
from holt.pup.order import Order
from holt.workspace.checkout import Checkout
from holt.workspace.store import identity_of

LOG = logging.getLogger(__name__)


class Journal:
    def __init__(self, folder: Path, runner: JobRunner) -> None:
        self._folder = private_folder(folder)
        self._runner = runner

    def writing_in(self, order: Order, checkout: Checkout) -> None:
        """If the pup dies now, this checkout holds a writer's partial work."""
        salvage = {"checkout": checkout.folder.name, "ref": order.ref, "role": order.job.role}
        self._write(order, {"report": order.report("job_interrupted", crashed=True), **salvage})

    def finished(self, order: Order, report: dict[str, Any]) -> None:
        """If the pup dies now, the job need not be run again."""
        self._write(order, {"report": report})

    def forget(self, order: Order) -> None:
        (self._folder / order.name).unlink(missing_ok=True)

    def _write(self, order: Order, entry: dict[str, Any]) -> None:
        try:
            write_atomically(self._folder / order.name, json.dumps(entry).encode())
        except OSError as error:
            LOG.warning("could not write the journal: %s", error)

    def unsent_reports(self) -> Iterator[dict[str, Any]]:
        """Each entry is removed once its report has been taken and the next is asked for."""
        for path in sorted(self._folder.glob("[!.]*")):
            entry = json.loads(path.read_text())
            if "checkout" in entry:
                entry["report"]["refs"] = self._salvage(entry)
            yield entry["report"]
            path.unlink()

    def _salvage(self, entry: dict[str, Any]) -> list[str]:
        store, ref = self._runner.store, entry["ref"]
        try:
            if not store.resolve(ref):
                checkout = self._runner.checkouts.at(entry["checkout"])
                message = f"Partial work of {entry['role']}, saved after a crash"
                commit = checkout.harvest(message, identity_of(entry["role"]))
                if commit == checkout.start:
                    return []
                store.keep(ref, commit)
            store.bring_home(ref)
        except (HoltError, OSError) as error:
            LOG.warning("could not save the partial work in %s: %s", entry["checkout"], error)
            return []
        return [ref]
