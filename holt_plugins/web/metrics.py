"""`/metrics`: queue depth, job times, verdicts and spend, in Prometheus's text format."""

import contextlib
import itertools
from collections.abc import Iterator, Mapping
from typing import Any

from aiohttp import web
from prometheus_client import generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from holt.api import HoltError
from holt.service import totals
from holt.service.base import Service
from holt_plugins.web.hub import HUB, Hub

_INSTANCE = "holt_instance"  # Prometheus keeps `instance` and `job` for itself
_FAMILIES: dict[str, tuple[Any, ...]] = {
    "up": (GaugeMetricFamily, "Whether the instance is running and healthy"),
    "workflows": (GaugeMetricFamily, "Open workflows", "phase"),
    "jobs": (GaugeMetricFamily, "Jobs that are queued, running or waiting", "agent", "state"),
    "merge_queue_depth": (GaugeMetricFamily, "Results in a merge queue", "branch"),
    "job_seconds": (HistogramMetricFamily, "How long jobs ran", "agent", "kind"),
    "verdicts": (CounterMetricFamily, "Gates' verdicts", "gate", "verdict"),
    "spend_usd": (CounterMetricFamily, "Dollars that jobs reported", "agent"),
}


def page(request: web.Request) -> web.Response:
    kind = "text/plain; version=0.0.4; charset=utf-8"
    return web.Response(
        body=generate_latest(_Metrics(request.app[HUB])), headers={"Content-Type": kind}
    )


class _Metrics(Collector):
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._families = {
            name: kind(f"holt_{name}", text, labels=[_INSTANCE, *labels])
            for name, (kind, text, *labels) in _FAMILIES.items()
        }

    def collect(self) -> Iterator[Metric]:
        for it in self._hub.instances()[0]:
            self._add(it.name, "up", {(): it.status == "Running"})
            with contextlib.suppress(HoltError), self._hub.service(it.name) as service:
                self._read(service)
        return iter(self._families.values())

    def _read(self, service: Service) -> None:
        name, queues = service.instance.name, totals.queues(service)
        self._add(name, "workflows", queues.workflows)
        self._add(name, "jobs", queues.jobs)
        self._add(name, "merge_queue_depth", queues.landing)
        if not (sums := self._hub.totals(service, patience=5)):
            return
        self._add(name, "verdicts", sums.sums("verdicts"))
        self._add(name, "spend_usd", sums.sums("spend"))
        counts = sums.sums("jobs")
        for labels, seconds in sums.sums("seconds").items():
            within = itertools.accumulate(
                counts.get((*labels, str(it)), 0) for it in totals.BUCKETS
            )
            buckets = list(zip(map(floatToGoString, totals.BUCKETS), within, strict=True))
            self._families["job_seconds"].add_metric([name, *labels], buckets, seconds)

    def _add(self, instance: str, family: str, values: Mapping[totals.Key, float]) -> None:
        for labels, value in values.items():
            self._families[family].add_metric([instance, *labels], round(value, 6))
