"""Creates a pod, and waits until it runs."""

import contextlib
import json
import time
from collections.abc import Iterator

from holt.api import HoltError, Launch, SandboxUnavailable
from holt.durations import format_duration
from holt_plugins.sandboxes.kubernetes import states
from holt_plugins.sandboxes.kubernetes.kubectl import Kubectl, QuotaFull, Record
from holt_plugins.sandboxes.kubernetes.pipes import Pipes
from holt_plugins.sandboxes.remote.uploads import Stopped

_TICK = 0.25
_QUOTA_RETRY = 3.0


class Start:
    """It waits `for_room` seconds for the quota and a node, and `in_all` for the pod to run."""

    def __init__(self, kubectl: Kubectl, launch: Launch, for_room: float, in_all: float) -> None:
        self._kubectl = kubectl
        self._launch = launch
        self._began = time.monotonic()
        self._for_room = for_room
        self._in_all = in_all
        self._said: set[str] = set()

    def create(self, manifest: Record) -> None:
        while True:
            try:
                self._kubectl.create(manifest)
                return
            except QuotaFull as error:
                again_at = time.monotonic() + _QUOTA_RETRY
                while time.monotonic() < again_at:
                    self._go_on(error)
                    time.sleep(_TICK)

    def until_running(self, name: str) -> Record:
        with contextlib.closing(self._watch(name)) as versions:  # type: ignore[type-var]
            for pod in versions:
                if pod and states.is_running(pod):
                    return pod
                if pod and (error := states.failure_to_start(pod)):
                    raise error
                self._go_on(states.obstacle(pod))
        raise SandboxUnavailable(f"the pod {name} was deleted as it started")

    def _go_on(self, obstacle: HoltError | None) -> None:
        """Raise an error unless there is reason to wait some more."""
        waited = time.monotonic() - self._began
        if self._launch.is_stopped():
            raise Stopped
        if obstacle and waited > self._for_room:
            raise obstacle
        if waited > self._in_all:
            raise SandboxUnavailable(
                f"the job's pod did not start in {format_duration(self._in_all)}",
                "Its image may be slow to pull, or its node or a volume may have failed.",
                "See `kubectl get events`, or raise `start_timeout` under sandboxes.kubernetes.",
            )
        if obstacle and obstacle.title not in self._said:
            self._said.add(obstacle.title)
            self._launch.say(f"waiting, since {obstacle.title}: {obstacle.explanation}")

    def _watch(self, name: str) -> Iterator[Record]:
        """The pod as it stands, at each change and a few times a second, until it is deleted."""
        path = f"/api/v1/namespaces/{self._kubectl.namespace}/pods"
        watching = ("get", "--raw", f"{path}?watch=1&fieldSelector=metadata.name={name}")
        pod: Record = {}
        unparsed = b""
        with contextlib.closing(Pipes(self._kubectl, *watching)) as pipes:
            while (data := pipes.receive(_TICK)) is not None:
                *lines, unparsed = (unparsed + data).split(b"\n")
                for event in map(json.loads, lines):
                    if event["type"] == "DELETED":
                        return
                    pod = pod if event["type"] == "ERROR" else event["object"]
                yield pod
            raise pipes.complaint() or self._kubectl.error(b"it stopped reporting on the pod")
