"""Jobs with no instance: one run, or a batch of read-only ones."""

import contextlib
import dataclasses
from collections.abc import Iterator
from pathlib import Path

from holt.oneshot.batch import Batch as Batch
from holt.oneshot.choice import choose_agent as choose_agent
from holt.oneshot.choice import driver_for as driver_for
from holt.oneshot.choice import project_config as project_config
from holt.oneshot.request import RunRequest
from holt.oneshot.run import RunResult as RunResult
from holt.oneshot.run import run_once
from holt.oneshot.snapshot import snapshot_of, workspace_root
from holt.oneshot.supervisor import Supervisor as Supervisor
from holt.oneshot.supervisor import Update as Update
from holt.oneshot.supervisor import signals_interrupt as signals_interrupt
from holt.service.base import Service


def project_root(service: Service) -> Path:
    """The repository that holds the service's folder, or else that folder."""
    return workspace_root(service.folder)


def run(service: Service, request: RunRequest) -> RunResult:
    """Run one agent once. The request's relative paths start in the service's folder."""

    def anchored(path: Path) -> Path:
        return service.folder / path.expanduser()

    request = dataclasses.replace(
        request,
        out=anchored(request.out),
        spec=request.spec and anchored(request.spec),
        context=request.context and anchored(request.context),
    )
    return run_once(service.folder, request, service.say, service.warn)


@contextlib.contextmanager
def batch(service: Service, root: Path, width: int) -> Iterator[Batch]:
    """A batch on a snapshot of `root`, which runs up to `width` jobs at once."""
    with snapshot_of(root, service.say) as snapshot:
        yield Batch(snapshot, width)
