"""One job on another machine: its containers, its files and its processes."""

from collections.abc import Callable, Sequence
from pathlib import Path

from holt.api import Launch, Process, Session, Site
from holt_plugins.sandboxes.remote import program
from holt_plugins.sandboxes.remote.layout import SCRATCH, Layout, Placed, agents_scripts
from holt_plugins.sandboxes.remote.link import Link
from holt_plugins.sandboxes.remote.process import NeverStarted, RemoteProcess
from holt_plugins.sandboxes.remote.uploads import Stopped, Uploads

SAVE_EVERY = 30.0
#: Starts the containers for a launch. Gives the link to their helper.
Connect = Callable[[Launch, Layout], Link]


class RemoteSession(Session):
    """Runs a job's processes one after another, in the same containers while those fit.

    A launch with another image, network or set of shares, as that of `setup` has, gets new ones.
    """

    def __init__(self, connect: Connect, site: Site, save_every: float = SAVE_EVERY) -> None:
        self._connect = connect
        self._site = site
        self._save_every = save_every
        self._open: tuple[object, Link, Uploads] | None = None

    def start(self, launch: Launch) -> Process:
        scripts = agents_scripts(launch.agent, self._site.workspace)
        try:
            return self._start(launch, Layout.of([*scripts, *launch.shares]))
        except BaseException as error:
            self.close()
            if isinstance(error, Stopped):
                return NeverStarted()
            raise

    def close(self) -> None:
        was_open, self._open = self._open, None
        if was_open:
            was_open[1].close()

    def _start(self, launch: Launch, layout: Layout) -> Process:
        link, uploads = self._containers_for(launch, layout)
        for placed in layout.placed:
            for part in _parts(placed):
                uploads.send(part, launch.is_stopped)
        writable = [placed for placed in layout.placed if placed.share.writable]
        link.folders = {placed.volume: placed.share.source for placed in writable}
        link.forwards = launch.forwards
        link.ask(
            "start",
            script=program.script(launch),
            ports=list(launch.forwards),
            emptied=list(range(len(SCRATCH))),
            watched=list(link.folders),
        )

        def on_end() -> None:
            for placed in writable:
                uploads.note_returned(placed)

        process = RemoteProcess(link, self._save_every if launch.agent.writable else None, on_end)
        process.write(launch.stdin)
        if not launch.keep_stdin:
            process.write(None)
        return process

    def _containers_for(self, launch: Launch, layout: Layout) -> tuple[Link, Uploads]:
        shape = launch.agent.image, launch.network, layout.shape
        if not self._open or self._open[0] != shape or self._open[1].is_lost:
            self.close()
            link = self._connect(launch, layout)
            self._open = shape, link, Uploads(link, self._site.hidden)
        return self._open[1:]


def explain_missing(toolchains: Sequence[Path]) -> str:
    """What to tell a user who expects `mounts` to provide a program."""
    return "`mounts` do not reach another machine; add it to the image." if toolchains else ""


def _parts(placed: Placed) -> list[Placed]:
    share, volume, prefix = placed
    if not share.parts:
        return [placed]
    below = ((it, it.target.removeprefix(share.target)) for it in share.parts())
    return [Placed(part, volume, f"{prefix}{rest}".lstrip("/")) for part, rest in below]
