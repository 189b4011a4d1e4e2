"""The `none` sandbox: a plain process with a private checkout, HOME and environment."""

import contextlib
import os
import re
import shutil
import tempfile
import uuid
from collections.abc import Callable, Mapping, Sequence

import psutil

from holt.api import Agent, Capabilities, Exit, HostProcess, Launch, Sandbox, Share, Site

_MARK = "HOLT_SANDBOX_MARK"
_USERS_OWN = ("USER", "LOGNAME", "SHELL")


class NoSandbox(Sandbox):
    capabilities = Capabilities(isolates=False, accepts_image=False, streams_stdin=True)

    def __init__(self, site: Site) -> None:
        self._site = site

    def prepare(self, agent: Agent, say: Callable[[str], None]) -> Mapping[str, str]:
        unmet = "" if agent.network == "full" else ", whatever its `network` says"
        say(f"{agent.name}: runs with no sandbox, so it can reach all that you can{unmet}")
        return {}

    def locate(self, share: Share) -> str:
        return str(share.source)

    def start(self, launch: Launch) -> HostProcess:
        return _Unconfined(launch, f"{self._site.owner}/{uuid.uuid4()}")

    def reap(self) -> None:
        _kill_marked(f"{self._site.owner}/")


class _Unconfined(HostProcess):
    def __init__(self, launch: Launch, mark: str) -> None:
        self._mark = mark
        self._home = tempfile.mkdtemp(prefix="holt-home-")
        path = os.pathsep.join([*launch.path, os.environ.get("PATH", os.defpath)])
        user = {name: os.environ[name] for name in _USERS_OWN if name in os.environ}
        env = {**user, "HOME": self._home, "PATH": path, **launch.env, _MARK: mark}
        # `sh` looks the command up on the job's PATH, and exits with 127 if there is none.
        argv = ["/bin/sh", "-c", 'exec "$@"', "sh", *_on_host(launch.argv, launch.shares)]
        super().__init__(
            argv, env=env, stdin=launch.stdin, cwd=launch.cwd, keep_stdin=launch.keep_stdin
        )

    def wait(self) -> Exit:
        ended = super().wait()
        _kill_marked(self._mark)
        shutil.rmtree(self._home, ignore_errors=True)
        return ended

    def kill(self) -> None:
        # Its descendants first, while they can still be told by their parents.
        family = []
        if self._child.returncode is None:
            with contextlib.suppress(psutil.Error):
                family = psutil.Process(self._child.pid).children(recursive=True)
        super().kill()
        _kill(family)


def _on_host(argv: Sequence[str], shares: Sequence[Share]) -> list[str]:
    """Point paths such as /app/run.sh at the folders that a sandbox would have put there."""
    sources = {share.target: str(share.source) for share in shares}
    targets = "|".join(map(re.escape, sorted(sources, key=len, reverse=True)))
    pattern = re.compile(rf"(?<![\w./~-])({targets})(?![\w.-])")
    on_host = tuple(sources.values())
    return [
        word if word.startswith(on_host) else pattern.sub(lambda found: sources[found[1]], word)
        for word in argv
    ]


def _kill_marked(prefix: str) -> None:
    """A process that left its group and its parent still carries the mark in its environment."""
    while True:
        marked = []
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error, OSError):
                if process.environ().get(_MARK, "").startswith(prefix):
                    marked.append(process)
        if not _kill(marked):
            return


def _kill(processes: Sequence[psutil.Process]) -> int:
    killed = 0
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.kill()
            killed += 1
    return killed
