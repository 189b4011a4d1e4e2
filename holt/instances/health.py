"""What is wrong with an instance that is up, in words that say what to do about it."""

import os
from collections.abc import Mapping
from pathlib import Path

from holt.instances.instance import Instance
from holt.instances.pidfile import PidFile

_LEAST_ROOM = 1 << 20


def problems(instance: Instance, parts: Mapping[str, bool]) -> list[str]:
    """What is wrong with an instance.

    `parts` says which of its processes are alive. With no problem, it is healthy.
    """
    found = []
    if folder := full_disk(instance):
        found.append(f"the disk that holds {folder} is full; work goes on once there is room")
    if not (instance.workspace / ".git").exists():
        found.append(f"its workspace {instance.workspace} was moved or deleted; put it back")
    if down := [name for name, is_alive in parts.items() if not is_alive]:
        found.append(f"not running: {', '.join(down)}; `holt up --name {instance.name}` mends that")
    if paused := [name for name in parts if PidFile(instance._folder, name).is_paused()]:
        found.append(f"paused by a signal: {', '.join(paused)}")
    return found


def full_disk(instance: Instance) -> Path | None:
    """The folder, of those that an instance writes to, which has no room left."""
    return next(filter(_is_full, (instance._folder, instance.workspace)), None)


def _is_full(folder: Path) -> bool:
    try:
        disk = os.statvfs(folder)
    except OSError:
        return False
    blocks, files = (disk.f_bavail, disk.f_favail) if os.geteuid() else (disk.f_bfree, disk.f_ffree)
    # A file system that has no fixed size reports a total of zero.
    return bool(
        (disk.f_blocks and blocks * disk.f_frsize < _LEAST_ROOM) or (disk.f_files and not files)
    )
