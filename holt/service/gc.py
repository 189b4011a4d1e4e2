"""Removing garbage."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from holt.errors import HoltError
from holt.service import old_refs
from holt.service.base import Service
from holt.service.garbage import (
    DAY,
    Garbage,
    built_images,
    in_docker,
    in_sandboxes,
    of_instance,
    of_runs,
)

REMOVED, WOULD_REMOVE, KEPT, FAILED = "removed", "would remove", "kept", "failed"


@dataclass(frozen=True)
class Collected:
    """What became of one piece of garbage. `action` is one of the four constants."""

    kind: str
    name: str
    size: int | None
    action: str
    reason: str | None


def collect(service: Service, older_than_days: float, *, dry_run: bool) -> Iterator[Collected]:
    """Remove the garbage of the named instance, or with no name, all that holt has left."""
    for garbage in _find(service, time.time() - older_than_days * DAY):
        yield Collected(garbage.kind, garbage.name, garbage.size, *_settle(garbage, dry_run))


def _find(service: Service, cutoff: float) -> Iterator[Garbage]:
    if service.name:
        yield from of_instance(service.instance, cutoff)
        yield from old_refs.of_instance(service, service.instance, cutoff)
        return
    yield from in_docker()  # first, since a container may still write to a checkout
    yield from in_sandboxes()
    yield from built_images(cutoff)
    for instance in service.resolver.instances():
        yield from of_instance(instance, cutoff)
        yield from old_refs.of_instance(service, instance, cutoff)
    yield from of_runs(cutoff, service.resolver.instances())


def _settle(garbage: Garbage, dry_run: bool) -> tuple[str, str | None]:
    if garbage.kept_because:
        return KEPT, garbage.kept_because
    if dry_run:
        return WOULD_REMOVE, None
    try:
        garbage.remove()
    except HoltError as error:
        return FAILED, f"{error.title}: {error.explanation}"
    except OSError as error:
        return FAILED, str(error)
    return REMOVED, None
