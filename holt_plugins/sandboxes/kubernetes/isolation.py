"""Proves that a pod has no network before anything runs in it.

A cluster may accept a NetworkPolicy and ignore it, or apply it a moment after a pod starts. So
each such pod must fail to reach a probe, a pod of ours that another pod did reach.
"""

import atexit
import contextlib
import dataclasses
import threading
import time
from dataclasses import dataclass

from holt.api import Agent, HoltError, Launch, SandboxUnavailable
from holt_plugins.sandboxes.kubernetes import policies
from holt_plugins.sandboxes.kubernetes.manifests import PROBE
from holt_plugins.sandboxes.kubernetes.pod import Pod
from holt_plugins.sandboxes.kubernetes.pods import Pods
from holt_plugins.sandboxes.remote.layout import Layout
from holt_plugins.sandboxes.remote.link import Link
from holt_plugins.sandboxes.remote.uploads import Stopped

_CONNECT_SECONDS = 0.7
_TO_TAKE_EFFECT = 10.0
_IDLE_SECONDS = 300.0
_SMALL = {"limits": {"cpus": 0.1, "memory": 32 << 20}, "reservations": {"cpus": 0.01}}


@dataclass(frozen=True)
class _Probe:
    link: Link
    address: str
    port: int

    def is_reached_by(self, link: Link) -> bool:
        asked = {"address": self.address, "port": self.port, "seconds": _CONNECT_SECONDS}
        return link.ask("reach", **asked) is not False


class Isolation:
    """Its probe stays up between jobs, until it has been idle for five minutes."""

    def __init__(self, pods: Pods) -> None:
        self._pods = pods
        self._probe: _Probe | None = None
        self._is_offered = False
        self._lock = threading.Lock()
        self._idle: threading.Timer | None = None

    def offer(self) -> None:
        """Install the policies where no proof is asked for. They may hold all the same."""
        if not self._is_offered:
            with contextlib.suppress(HoltError):
                policies.install(self._pods.kubectl)
            self._is_offered = True

    def make_ready(self, launch: Launch) -> None:
        """Start the probe, before waiting jobs can use up the quota."""
        self._current(launch)

    def check(self, launch: Launch, pod: Pod, link: Link) -> None:
        policies.check_none_opens(self._pods.kubectl.get("networkpolicies"), pod.labels)
        probe, give_up_at = self._current(launch), time.monotonic() + _TO_TAKE_EFFECT
        while probe.is_reached_by(link):
            if time.monotonic() > give_up_at:
                raise _not_enforced(launch.agent, pod)
            time.sleep(0.2)
        with self._lock:  # a dead probe is out of anyone's reach
            if not probe.is_reached_by(probe.link):
                raise SandboxUnavailable("the pod that probes the network does not answer")

    def close(self) -> None:
        with self._lock:
            self._drop()

    def _current(self, launch: Launch) -> _Probe:
        while not self._lock.acquire(timeout=0.25):
            if launch.is_stopped():
                raise Stopped
        try:
            if not self._probe or self._probe.link.is_lost:
                self._drop()
                self._probe = self._start_probe(launch)
                atexit.register(self.close)
            if self._idle:
                self._idle.cancel()
            self._idle = threading.Timer(_IDLE_SECONDS, self.close)
            self._idle.daemon = True
            self._idle.start()
            return self._probe
        finally:
            self._lock.release()

    def _drop(self) -> None:
        probe, self._probe = self._probe, None
        if self._idle:
            self._idle.cancel()
        if probe:
            atexit.unregister(self.close)
            probe.link.close()

    def _start_probe(self, launch: Launch) -> _Probe:
        policies.install(self._pods.kubectl)
        agent = Agent(name="Probe", image=launch.agent.image, resources=_SMALL)
        launch = dataclasses.replace(launch, agent=agent, network=True)
        with contextlib.ExitStack() as undo:
            pod, link = self._pods.start(launch, Layout.of([]), {PROBE: "true"})
            undo.callback(link.close)
            probe = _Probe(link, pod.address, link.ask("serve"))
            _, visitor = self._pods.start(launch, Layout.of([]), {PROBE: "true"})
            with contextlib.closing(visitor):
                give_up_at = time.monotonic() + _TO_TAKE_EFFECT
                while not probe.is_reached_by(visitor):
                    if time.monotonic() > give_up_at:
                        raise _cannot_tell()
                    time.sleep(0.2)
            undo.pop_all()
        return probe


def _not_enforced(agent: Agent, pod: Pod) -> HoltError:
    return HoltError(
        "this cluster does not enforce NetworkPolicy",
        f"{agent.name} must have no network of its own, yet its pod on {pod.details['node']} "
        "reached another pod.",
        "Use a network plugin that enforces it, or give the agent `network: full`. To run anyway,\n"
        "write `waive_network_policy: true` under sandboxes.kubernetes in holt.yml.",
    )


def _cannot_tell() -> HoltError:
    return SandboxUnavailable(
        "cannot tell whether this cluster enforces NetworkPolicy",
        "Two of holt's pods could not reach each other, although a policy allows it.",
        "Have the pod network mended, or write `waive_network_policy: true` under "
        "sandboxes.kubernetes in holt.yml.",
    )
