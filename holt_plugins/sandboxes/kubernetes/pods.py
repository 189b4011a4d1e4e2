"""Starts one site's pods, and connects to their helpers."""

import contextlib
import functools
import time
from collections.abc import Mapping

from holt.api import HoltError, Launch, Site
from holt_plugins.sandboxes.kubernetes import manifests, registry
from holt_plugins.sandboxes.kubernetes.kubectl import Forbidden, Kubectl, QuotaFull, Refused
from holt_plugins.sandboxes.kubernetes.pod import Pod, discard
from holt_plugins.sandboxes.kubernetes.settings import Settings
from holt_plugins.sandboxes.kubernetes.starting import Start
from holt_plugins.sandboxes.kubernetes.states import NoPython
from holt_plugins.sandboxes.remote.layout import Layout
from holt_plugins.sandboxes.remote.link import Link

_SUSPECT_SECONDS = 120.0  # the scheduler takes about a minute to give up on a node
_START_TIMEOUT = 600.0
_TRIAL_WAIT_FOR_ROOM = 10.0


class Pods:
    def __init__(self, site: Site, settings: Settings) -> None:
        self._site = site
        self._settings = settings
        self._without_python: set[str] = set()
        self._lost_at: dict[str, float] = {}  # by node

    @functools.cached_property
    def kubectl(self) -> Kubectl:
        return Kubectl.find(self._settings.context, self._settings.namespace)

    def start(
        self, launch: Launch, layout: Layout, labels: Mapping[str, str] | None = None
    ) -> tuple[Pod, Link]:
        """The helper runs in the agent's image if that has Python, else in the site's."""
        image = launch.agent.image
        if not image:
            raise HoltError(
                f"agent {launch.agent.name} has no image",
                "It uses the kubernetes sandbox, which needs one and builds none.",
                "Push an image to a registry that the nodes reach, and name it as `image`.",
            )
        if image not in self._without_python:
            with contextlib.suppress(NoPython):
                return self._start(launch, layout, image, labels or {})
            self._without_python.add(image)
            launch.say(
                f"{image} has no Python 3.9, so the helper runs in {self._site.helper_image}"
            )
        return self._start(launch, layout, self._site.helper_image, labels or {})

    def _start(
        self, launch: Launch, layout: Layout, helper_image: str, labels: Mapping[str, str]
    ) -> tuple[Pod, Link]:
        kubectl, settings, owner = self.kubectl, self._settings, self._site.owner
        labels = {**labels, manifests.OWNER: registry.label(owner)}
        manifest = manifests.pod(launch, layout, settings, helper_image, labels)
        since = time.monotonic() - _SUSPECT_SECONDS
        lost = sorted((at, node) for node, at in self._lost_at.copy().items())
        if suspects := [node for at, node in lost if at > since]:
            manifest["spec"]["affinity"] = manifests.avoiding(suspects)
        name, in_all = manifest["metadata"]["name"], settings.start_timeout or _START_TIMEOUT
        # A job queues for its turn. A trial has no command, and someone waits for its answer.
        for_room = in_all if launch.argv else settings.start_timeout or _TRIAL_WAIT_FOR_ROOM
        start = Start(kubectl, launch, for_room, in_all)
        registry.note(owner, kubectl)
        with contextlib.ExitStack() as undo:
            undo.callback(discard, kubectl, name)
            try:
                start.create(manifest)
            except (Forbidden, QuotaFull, Refused):
                undo.pop_all()
                raise
            pod = Pod(kubectl, start.until_running(name), self._note_loss)
            undo.pop_all()
        return pod, Link(pod)

    def _note_loss(self, node: str) -> None:
        self._lost_at[node] = time.monotonic()
