"""What the page's requests share: a connection to each instance, its totals, and the templates."""

import contextlib
import logging
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from aiohttp import web

from holt.api import HoltError
from holt.durations import format_age
from holt.service import instances
from holt.service.base import Connections, Service
from holt.service.records import now_ms
from holt.service.totals import Totals
from holt_plugins.report.page import environment

LOG = logging.getLogger(__name__)


class Hub:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        #: Why a click on Land came to nothing, by workflow. Only the process that tried knows.
        self.obstacles: dict[str, str] = {}
        self._connections = Connections()
        self._totals: dict[str, Totals] = {}
        self._counters: dict[str, threading.Thread] = {}
        self._pages = environment(__package__ or "")
        self._pages.auto_reload = False
        self._pages.filters["age"] = lambda since_ms: format_age((now_ms() - since_ms) / 1000)

    def render(self, template: str, **values: Any) -> str:
        return self._pages.get_template(template).render(obstacles=self.obstacles, **values)

    def instances(self) -> tuple[list[instances.Summary], list[str]]:
        """All of the user's instances, and what ails any of them."""
        problems: list[str] = []
        return instances.every(Service(self.folder, warn=problems.append)), problems

    @contextlib.contextmanager
    def service(self, name: str, warnings: list[str] | None = None) -> Iterator[Service]:
        """The service of one instance, as from its own workspace. Redis's errors are explained."""
        warn = LOG.debug if warnings is None else warnings.append
        service = Service(self.folder, name, warn=warn, connections=self._connections)
        try:
            service.folder = service.instance.workspace
            yield service
        except Exception as error:
            if (explained := service.explain(error)) is error:
                raise
            raise explained from error

    def totals(self, service: Service, patience: float | None = 0) -> Totals | None:
        """An instance's totals as of now, or None if a busy day is still being added up."""
        name = service.instance.name
        totals = self._totals.setdefault(name, Totals())
        if not totals.is_complete:
            if not (name in self._counters and self._counters[name].is_alive()):
                counter = threading.Thread(target=self._count, args=[name], daemon=True)
                counter.start()
                self._counters[name] = counter
            self._counters[name].join(patience)
        if not totals.is_complete:
            return None
        totals.update(service)
        return totals

    def _count(self, name: str) -> None:
        with contextlib.suppress(HoltError), self.service(name) as service:
            self._totals[name].update(service)


HUB = web.AppKey("hub", Hub)
