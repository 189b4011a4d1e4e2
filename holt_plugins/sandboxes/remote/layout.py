"""Which volumes a launch needs, where the job sees them, and which share goes into which."""

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from holt.api import Agent, HoltError, Share

HOME = "/holt/home"
#: The volumes that are empty at each launch, which are the first two.
SCRATCH = ("/tmp", HOME)


class Mount(NamedTuple):
    volume: int
    target: str
    writable: bool


class Placed(NamedTuple):
    """A share, at the path `prefix` in a volume."""

    share: Share
    volume: int
    prefix: str


@dataclass(frozen=True)
class Layout:
    mounts: Sequence[Mount]
    placed: Sequence[Placed]

    @classmethod
    def of(cls, shares: Sequence[Share]) -> Self:
        mounts = [Mount(number, target, True) for number, target in enumerate(SCRATCH)]
        volumes: dict[object, int] = {}
        placed: dict[tuple[int, str], Placed] = {}
        by_target = {share.target: share for share in shares}
        for top, share in sorted(((_top(it), it) for it in by_target.values()), key=lambda t: t[0]):
            around = [it for it in mounts if f"{top}/".startswith(f"{it.target}/")]
            if around and not (share.writable or around[-1].writable):
                mount = around[-1]
            else:  # a folder that is shown in two places is one volume
                key = share.source if top == share.target else top
                volume = volumes.setdefault(key, len(SCRATCH) + len(volumes))
                mounts.append(mount := Mount(volume, top, share.writable))
            prefix = share.target.removeprefix(mount.target).lstrip("/")
            if share.writable or (mount.volume, prefix) not in placed:
                placed[mount.volume, prefix] = Placed(share, mount.volume, prefix)
        return cls(mounts, list(placed.values()))

    @property
    def volumes(self) -> list[int]:
        return sorted({mount.volume for mount in self.mounts})

    @property
    def shape(self) -> object:
        """Launches with the same shape can run in the same containers."""
        return self.mounts, [(it.share.source, it.volume, it.prefix) for it in self.placed]


def agents_scripts(agent: Agent, workspace: Path) -> list[Share]:
    """A `build.context` with nothing to build appears as /app, as in other sandboxes."""
    folder = workspace / agent.build_context
    is_plain = agent.build_context and not (folder / agent.dockerfile).is_file()
    return [Share(folder, "/app")] if is_plain else []


def _top(share: Share) -> str:
    """The folder that a volume must be mounted at, to show a share."""
    if share.source.is_dir():
        return share.target
    parent = posixpath.dirname(share.target)
    if share.writable or not parent.startswith(("/holt/", "/holon/")):
        raise HoltError(
            f"cannot copy the file {share.source} to {share.target}",
            "On another machine, a single file is read-only and lies in a folder under /holt.",
            "Have the driver share a folder instead.",
        )
    return parent
