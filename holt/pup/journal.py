"""Notes on disk that let a new pup finish what a crashed one could not report."""

import contextlib
import json
import logging
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from holt.blackboard import messages
from holt.blackboard.messages import JobInterrupted, JobReport
from holt.config.model import Config
from holt.errors import HoltError
from holt.files import private_folder, write_atomically
from holt.pup.order import Order
from holt.pup.runners import Runners
from holt.workspace.checkout import Checkout

LOG = logging.getLogger(__name__)


class Journal:
    def __init__(self, folder: Path, runners: Runners, config_of: Callable[[str], Config]) -> None:
        self._config_of = config_of
        self._folder = private_folder(folder)
        self._runners = runners
        self._writing: dict[str, dict[str, Any]] = {}

    def writing_in(self, order: Order, checkout: Checkout) -> None:
        """Note which checkout holds a writer's partial work, in case the pup dies."""
        entry = self._writing[order.name] = {
            "report": messages.encode(order.report(JobInterrupted, crashed=True)),
            "checkout": checkout.folder.name,
            "start": checkout.start,
            "ref": order.ref,
            "role": order.job.role,
            "contender": order.job.contender,
            "config": order.workflow.config_digest,
        }
        self._write(order, entry)

    def spent(self, order: Order, usd: float) -> None:
        """Note what a job has cost so far, so that it is billed even if the pup dies."""
        report = messages.encode(order.report(JobInterrupted, crashed=True, cost_usd=usd))
        self._write(order, {**self._writing.get(order.name, {}), "report": report})

    def finished(self, order: Order, report: JobReport) -> None:
        """Note a job's report, so that the job need not run again if the pup dies."""
        self._write(order, {"report": messages.encode(report)})

    def forget(self, order: Order) -> None:
        self._writing.pop(order.name, None)
        (self._folder / order.name).unlink(missing_ok=True)

    def salvage(self, order: Order) -> list[str]:
        """Save what a job could not, before its checkout is used again. Return the refs."""
        entry = self._writing.get(order.name)
        return self._salvage(entry) if entry else []

    def _write(self, order: Order, entry: dict[str, Any]) -> None:
        try:
            write_atomically(self._folder / order.name, json.dumps(entry).encode())
        except OSError as error:
            LOG.warning("could not write the journal: %s", error)

    def unsent_reports(self) -> Iterator[JobReport]:
        """Yield the reports that an earlier pup left.

        Each entry is removed once its report has been taken and the next is asked for.
        """
        for draft in self._folder.glob(".*"):
            draft.unlink()
        for path in sorted(self._folder.iterdir()):
            try:
                entry = json.loads(path.read_text())
                salvaged = {"refs": self._salvage(entry)} if "checkout" in entry else {}
                report = messages.decode({**entry["report"], **salvaged})
                if not isinstance(report, JobReport):
                    raise ValueError("it is not about a job")
            except (ValueError, KeyError, TypeError, OSError) as error:
                LOG.warning("skipped the malformed journal entry %s: %r", path, error)
                continue
            yield report
            path.unlink()

    def _salvage(self, entry: dict[str, Any]) -> list[str]:
        runner = self._runners.of(entry.get("contender", 0))
        store, ref = runner.store, entry["ref"]
        if not store.resolve(ref):
            checkout = runner.checkouts.at(entry["checkout"])
            if checkout.start != entry["start"]:
                return []  # the job had ended with no change, and another has been there since
            try:
                config = self._config_of(entry["config"])
                commit = runner.salvage(checkout, entry["role"], config)
                if commit == checkout.start:
                    return []
                store.keep(ref, commit)
            except (HoltError, OSError) as error:
                self._rescue(checkout, entry["report"], error)
                return []
        return [ref]

    def _rescue(self, checkout: Checkout, report: dict[str, Any], error: Exception) -> None:
        """Move files that cannot be committed to where the next job will not overwrite them."""
        place = checkout.tree
        with contextlib.suppress(OSError):
            rescued = private_folder(self._folder.parent / "rescued")
            place = place.rename(rescued / f"{report['job_id']}-{report['attempt']}")
        LOG.warning("could not commit the partial work, whose files are in %s: %s", place, error)
