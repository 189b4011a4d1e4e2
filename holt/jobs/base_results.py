"""What gates have found out about a base, kept so that its suite need not run for every change."""

import hashlib
import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from holt import formats
from holt.config.model import expand_environment
from holt.files import locked_if_free, private_folder, remove, write_atomically
from holt.jobs.context import JobContext

#: A result also depends on what no key can hold, such as the host's toolchain and the date.
LIFETIME = 86400
_POLL = 0.1


def remembered(context: JobContext, name: str, compute: Callable[[], Any]) -> Any:
    """The JSON value that `compute` gave this agent on this base. None is never kept."""
    folder = private_folder(context.store.path.parent / "base-results")
    entry = folder / f"{_key(context, name)}.json"
    _prune(folder)
    while True:
        with locked_if_free(entry.with_suffix(".lock")) as is_free:
            if is_free or context._stop.reason:
                return _read(entry) or _write(entry, context.secrets.redact(compute()))
        context._stop.wait(_POLL)  # another job is working it out


def _key(context: JobContext, name: str) -> str:
    job, root = context.job, context.store.workspace.root
    copied = [path for pattern in job.config.copy if pattern != "." for path in root.glob(pattern)]
    folder = job.agent.build_context
    own = (root / folder).rglob("*") if folder not in ("", ".") else ()
    facts = [
        name,
        context.store.tree_of(job.base),
        formats.encode(job.agent),
        job.config.digest,
        expand_environment(job.agent, context.environ),
        context.sandbox.fingerprint(job.agent),
        sorted((str(path), path.lstat().st_mtime_ns) for path in (*copied, *own)),
    ]
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:32]


def _read(entry: Path) -> Any:
    try:
        return json.loads(entry.read_text())
    except (FileNotFoundError, ValueError):
        return None


def _write(entry: Path, value: Any) -> Any:
    if value is not None:
        write_atomically(entry, json.dumps(value).encode())
    return value


def _prune(folder: Path) -> None:
    for path in folder.iterdir():
        try:
            if path.stat().st_mtime < time.time() - LIFETIME:
                remove(path)
        except FileNotFoundError:
            continue
