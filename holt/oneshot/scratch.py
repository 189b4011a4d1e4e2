"""The private folder that a run works in, and finding those that killed runs left behind."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from holt import plugins
from holt.errors import HoltError
from holt.files import holt_home, locked, locked_if_free, private_folder, remove
from holt.jobs.sandbox import Site
from holt.settings import setting


def _runs() -> Path:
    return holt_home() / "runs"


@contextlib.contextmanager
def scratch_folder(workspace: Path) -> Iterator[Path]:
    """A new folder outside `workspace`. Its name is the owner of the run's sandboxes."""
    base = _base_outside(workspace)
    owner = f"run-{os.urandom(6).hex()}"
    record = _runs() / owner
    with contextlib.ExitStack() as held:
        with locked(_runs() / "lock"):  # or it would look abandoned for a moment
            held.enter_context(locked(record / "lock"))
        held.callback(_remove, record)
        folder = (base or record) / owner
        if base:
            (record / owner).symlink_to(folder)
        yield private_folder(folder)


def _base_outside(workspace: Path) -> Path | None:
    """Where to work, if not in holt's own state folder."""
    if chosen := setting("SNAPSHOT_BASE"):
        base = Path(chosen).expanduser().resolve()
    elif _runs().is_relative_to(workspace):
        base = Path(tempfile.gettempdir()).resolve()
    else:
        return None
    if base.is_relative_to(workspace):
        raise HoltError(
            "the snapshot would be inside the workspace",
            f"Runs work on a copy under {base}, which is part of {workspace}.",
            "Set HOLT_SNAPSHOT_BASE to a folder outside it.",
        )
    return base


def abandoned() -> list[Path]:
    """The folders of runs whose process is gone."""
    if not _runs().is_dir():
        return []
    with locked(_runs() / "lock"):
        return [record for record in sorted(_runs().glob("run-*")) if not _is_held(record)]


def _is_held(record: Path) -> bool:
    if not (record / "lock").exists():
        return False
    with locked_if_free(record / "lock") as is_free:
        return not is_free


def discard(record: Path) -> None:
    """End what an abandoned run still has running, and remove its files."""
    site = Site(owner=record.name, workspace=record)
    for name in plugins.available(plugins.SANDBOXES):
        with contextlib.suppress(HoltError):  # a sandbox that cannot run here started nothing
            plugins.load(plugins.SANDBOXES, name)(site).reap()
    _remove(record)


def _remove(record: Path) -> None:
    remove((record / record.name).resolve())
    remove(record)
