"""A job's containers on an engine that sees none of this machine's files."""

import contextlib
import logging
import os

from holt.api import HoltError, Launch, SandboxUnavailable
from holt.containers import images, labels
from holt.containers.engine import Engine, Record
from holt.containers.images import Image
from holt.text import printable, tail
from holt_plugins.sandboxes.docker import layout as limits
from holt_plugins.sandboxes.docker.attachment import Attachment
from holt_plugins.sandboxes.docker.containers import Containers
from holt_plugins.sandboxes.docker.forwards import OTHER_IMAGE
from holt_plugins.sandboxes.docker.process import discard, how_it_ended
from holt_plugins.sandboxes.remote import helper, program
from holt_plugins.sandboxes.remote.layout import Layout
from holt_plugins.sandboxes.remote.link import Link
from holt_plugins.sandboxes.remote.machine import Stream

CACHE_VOLUME = "holt-cache"
_USER = 1000
# A new volume is root's, so the helper is root until it has handed them over.
_BECOME_USER = """\
import os
for folder in {folders!r}:
    os.chown(folder, {user}, {user})
os.setgroups([])
os.setgid({user})
os.setuid({user})
"""
LOG = logging.getLogger(__name__)


class _NoPython(HoltError):
    pass


class RemoteEngine:
    """The helper runs in the agent's image if that has Python, else in `python_image`."""

    def __init__(self, containers: Containers, python_image: str) -> None:
        self._containers = containers
        self._python_image = python_image
        self._without_python: set[str] = set()

    def connect(self, launch: Launch, layout: Layout, image: Image) -> Link:
        if image.id not in self._without_python:
            with contextlib.suppress(_NoPython):
                return Link(_Pair(self._containers, launch, layout, image, image))
            self._without_python.add(image.id)
        python = images.obtain(self._containers.engine, self._python_image, launch.say, OTHER_IMAGE)
        return Link(_Pair(self._containers, launch, layout, image, python))


class _Pair:
    """The helper's container, and the job's, which joins its network."""

    def __init__(
        self, containers: Containers, launch: Launch, layout: Layout, image: Image, python: Image
    ) -> None:
        self.details = {"image": image.name, "image_digest": image.digest}
        self._containers, self._engine = containers, containers.engine
        self._launch, self._python = launch, python
        self._stem = f"holt-job-{os.urandom(6).hex()}"
        with contextlib.ExitStack() as undo:
            volumes = {f"{helper.VOLUMES}/{it}": f"{self._stem}-{it}" for it in layout.volumes}
            volumes[helper.RUN] = f"{self._stem}-run"
            for name in volumes.values():
                containers.create_volume(launch, name)
                undo.callback(_discard_volume, self._engine, name)
            with self._engine.trying("create a volume") as api:
                api.create_volume(CACHE_VOLUME, labels={labels.PROJECT: "true"})
            self._helper = self._create_helper({**volumes, helper.CACHE: CACHE_VOLUME})
            undo.callback(discard, self._engine, self._helper)
            self._stream = _HelperStream(containers.start_attached(self._helper, stdin=True))
            undo.callback(self._stream.attachment.close)
            self._await_python()
            self._job = self._create_job(layout, image)
            undo.callback(discard, self._engine, self._job)
            with self._engine.trying(f"start /bin/sh in {image.name}") as api:
                api.start(self._job)
            self._cleanup = undo.pop_all()
        self.stream: Stream = self._stream

    def explain_loss(self, symptom: str) -> HoltError:
        said = f"{symptom[:1].upper()}{symptom[1:]}. {printable(tail(self._stream.stderr, 300))}"
        return SandboxUnavailable(
            f"lost the job's container on {self._engine.choice}", said.strip()
        )

    def ran_out_of_memory(self) -> bool:
        return how_it_ended(self._engine, self._job)[1]

    def close(self) -> None:
        self._cleanup.close()

    def _create_helper(self, volumes: dict[str, str]) -> str:
        first = _BECOME_USER.format(folders=list(volumes), user=_USER) + "os.write(1, b'.')\n"
        config = {
            "Image": self._python.id,
            "Entrypoint": program.loader(first),
            "User": "0:0",
            "WorkingDir": "/",
            "OpenStdin": True,
            "StdinOnce": True,
        }
        return self._containers.create(
            self._launch,
            "helper",
            config,
            CapAdd=["CHOWN", "SETUID", "SETGID", "KILL"],
            NetworkMode="default" if self._launch.network else "none",
            Mounts=[_mount(name, target, True) for target, name in volumes.items()],
        )

    def _await_python(self) -> None:
        for _ in range(60):
            if (data := self._stream.receive(1)) is None:
                break
            if data:
                return
        how_it_ended(self._engine, self._helper)  # which fails if the engine is to blame
        raise _NoPython(
            f"holt's helper cannot run in {self._python.name}",
            f"It needs Python 3.9 or later. {printable(tail(self._stream.stderr, 300))}",
            "Name an image with python3 as services.orchestrator.base_image in holt.yml.",
        )

    def _create_job(self, layout: Layout, image: Image) -> str:
        config = {
            "Image": image.id,
            "Entrypoint": program.runner(),
            "User": f"{_USER}:{_USER}",
            "WorkingDir": "/",
        }
        seen = [_mount(f"{self._stem}-{it.volume}", it.target, it.writable) for it in layout.mounts]
        return self._containers.create(
            self._launch,
            "worker",
            config,
            Init=False,
            NetworkMode=f"container:{self._helper}",
            Mounts=[*seen, _mount(f"{self._stem}-run", helper.RUN, False)],
            **limits.resources(self._launch.agent, self._engine.info["NCPU"]),
        )


class _HelperStream:
    def __init__(self, attachment: Attachment) -> None:
        self.attachment = attachment
        self.stderr = b""

    def send(self, data: bytes) -> None:
        self.attachment.send(data)

    def receive(self, timeout: float) -> bytes | None:
        if (chunks := self.attachment.read(timeout)) is None:
            return None
        said = b"".join(data for stream, data in chunks if stream == "stderr")
        self.stderr = (self.stderr + said)[-2000:]
        return b"".join(data for stream, data in chunks if stream == "stdout")

    def hang_up(self) -> None:
        self.attachment.hang_up()


def _mount(volume: str, target: str, writable: bool) -> Record:
    where = {"Type": "volume", "Source": volume, "Target": target}
    return {**where, "ReadOnly": not writable, "VolumeOptions": {"NoCopy": True}}


def _discard_volume(engine: Engine, name: str) -> None:
    try:
        engine.remove("volume", name)
    except HoltError as error:  # `reap` tries again
        LOG.warning("%s: %s", error.title, error.explanation)
