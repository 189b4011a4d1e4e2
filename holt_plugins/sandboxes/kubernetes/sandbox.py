"""Puts the sandbox together, and tries an agent's pod before any job needs one."""

import contextlib
import hashlib
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from holt import plugins
from holt.api import Agent, Capabilities, HoltError, Launch, Process, Sandbox, Session, Site
from holt.durations import format_duration
from holt.files import holt_home, private_folder, write_atomically
from holt_plugins.sandboxes.kubernetes import manifests, permissions, registry
from holt_plugins.sandboxes.kubernetes.isolation import Isolation
from holt_plugins.sandboxes.kubernetes.pod import Pod
from holt_plugins.sandboxes.kubernetes.pods import Pods
from holt_plugins.sandboxes.kubernetes.settings import OPTIONS, Settings
from holt_plugins.sandboxes.remote.layout import Layout, agents_scripts
from holt_plugins.sandboxes.remote.link import Link
from holt_plugins.sandboxes.remote.session import RemoteSession, explain_missing


class Kubernetes(Sandbox):
    capabilities = Capabilities(needs_image=True, streams_stdin=True)
    options = OPTIONS

    def __init__(self, site: Site) -> None:
        self._site = site
        self._settings = Settings(**site.options)
        self._pods = Pods(site, self._settings)
        self._isolation = Isolation(self._pods)
        self._tried: dict[str, Pod] = {}

    def prepare(self, agent: Agent, say: Callable[[str], None]) -> Mapping[str, str]:
        has_network = agent.network == "full"
        pod = self._try(Launch(agent=agent, argv=(), cwd="/", network=has_network, say=say))
        if agent.bid_script and agent.bid_image not in ("", agent.image):
            bidder = Agent(name=agent.name, image=agent.bid_image, timeout=agent.timeout)
            self._try(Launch(agent=bidder, argv=(), cwd="/", say=say))
        for remark in self._remarks(agent):
            say(remark)
        private_folder((note := self._digest_note(agent)).parent)
        write_atomically(note, pod.details["image_digest"].encode())
        return {"image": pod.details["image_digest"]}

    def fingerprint(self, agent: Agent) -> str:
        """The image's digest when it was last prepared, perhaps by another process."""
        note = self._digest_note(agent)
        return note.read_text() if note.exists() else agent.image

    def session(self, agent: Agent) -> contextlib.AbstractContextManager[Session]:
        session = RemoteSession(self._connect, self._site, self._settings.save_every)
        return contextlib.closing(session)

    def start(self, launch: Launch) -> Process:
        raise HoltError("the kubernetes sandbox runs processes only in a session")

    def explain_missing(self, programs: Sequence[str], toolchains: Sequence[Path]) -> str:
        return explain_missing(toolchains)

    def reap(self) -> None:
        self._isolation.close()
        registry.reap(self._site.owner)

    def orphans(self) -> Mapping[str, Callable[[], None]]:
        return registry.orphans()

    def _remarks(self, agent: Agent) -> Iterator[str]:
        """Where an agent will not run as its user may think."""
        name, settings = agent.name, self._settings
        if settings.waive_network_policy and agent.network != "full":
            yield f"Warning: {name} may have the full network, as waive_network_policy allows"
        if agent.resources.get("limits", {}).get("pids"):
            yield f"Warning: the `pids` of {name} has no effect; each node has its own limit"
        if agent.build_context and not agents_scripts(agent, self._site.workspace):
            yield f"{name} runs in {agent.image} as it is; holt builds no image for a cluster"
        driver = plugins.load(plugins.DRIVERS, agent.driver)
        is_sent = getattr(driver, "program", None) and not driver.needs_command
        if is_sent and not settings.cache_claim and agent.options.get("program") != "image":
            yield f"{name}'s program is sent for each job; see `cache_claim` and `program: image`"

    def _connect(self, launch: Launch, layout: Layout) -> Link:
        return self._start_pod(launch, layout)[1]

    def _start_pod(self, launch: Launch, layout: Layout) -> tuple[Pod, Link]:
        if launch.network:
            return self._pods.start(launch, layout)
        if self._settings.waive_network_policy:
            self._isolation.offer()
            pod, link = self._pods.start(launch, layout)
            pod.details["network_policy"] = "waived"
            return pod, link
        self._isolation.make_ready(launch)
        with contextlib.ExitStack() as undo:
            pod, link = self._pods.start(launch, layout)
            undo.callback(link.close)
            self._isolation.check(launch, pod, link)
            undo.pop_all()
        return pod, link

    def _try(self, launch: Launch) -> Pod:
        """Start and remove a pod like those of an agent's jobs, unless one has been tried."""
        agent = launch.agent
        deadline = manifests.deadline(agent, self._settings)
        kind = json.dumps([agent.image, agent.resources, launch.network, deadline], sort_keys=True)
        if not self._tried:
            permissions.check(self._pods.kubectl)
        if kind not in self._tried:
            launch.say(f"Trying a pod for {agent.name} in {self._pods.kubectl}")
            pod, link = self._start_pod(launch, Layout.of([]))
            link.close()
            if self._settings.cache_claim and not link.has_cache:
                launch.say(f"Warning: pods cannot write to {self._settings.cache_claim}")
            self._tried[kind] = pod
        if 0 < (pod := self._tried[kind]).deadline < agent.timeout:
            raise HoltError(
                f"the pods of {agent.name} would reach their deadline before its timeout",
                f"The cluster ends them after {format_duration(pod.deadline)}, but a job may take "
                f"{format_duration(agent.timeout)}.",
                "Lower its `timeout`, or raise `deadline` under sandboxes.kubernetes in holt.yml.",
            )
        return pod

    def _digest_note(self, agent: Agent) -> Path:
        name = hashlib.sha256(f"{self._pods.kubectl.context} {agent.image}".encode()).hexdigest()
        return holt_home() / "kubernetes" / "images" / name[:32]
