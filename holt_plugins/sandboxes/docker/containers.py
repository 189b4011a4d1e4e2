"""Makes one site's containers: confined, labelled, and never outliving this process."""

import os
import re
import threading
from typing import Any

from holt import holder
from holt.api import Launch, Site
from holt.containers import labels
from holt.containers.engine import Engine, Record, Refused
from holt.containers.watchdog import Watchdog
from holt_plugins.sandboxes.docker.attachment import Attachment

NOBODY = "65534:65534"
DEFAULT_PIDS = 4096


class Containers:
    def __init__(self, site: Site) -> None:
        self.engine = Engine()
        self._site = site
        self._watchdog: Watchdog | None = None
        self._lock = threading.Lock()

    def create(self, launch: Launch, component: str, config: Record, **host_config: Any) -> str:
        """Create a confined container.

        `config` and `host_config` are the Engine API's own. Return the container's ID.
        """
        instance, role = launch.env.get("HOLT_INSTANCE_NAME", ""), launch.agent.name
        words = ("holt", instance, role, component, os.urandom(4).hex())
        name = re.sub(r"[^\w.-]", "-", "-".join(filter(None, words)), flags=re.ASCII)
        if host_config.get("NetworkMode") == "none":  # the engine would leave it out of /etc/hosts
            config = {"Hostname": f"holt-{words[-1]}", **config}
            host_config["ExtraHosts"] = [f"{config['Hostname']}:127.0.0.1"]
        whole = {
            **config,
            "Labels": {**self._marks(launch), labels.COMPONENT: component},
            "Healthcheck": {"Test": ["NONE"]},
            "HostConfig": {**self._confinement(), **host_config},
        }
        try:
            with self.engine.trying(f"create a container for {role}") as api:
                return str(api.create_container_from_config(whole, name)["Id"])
        except Refused as refused:
            if "source path does not exist" in refused.explanation:
                refused.next_steps = (
                    "Share HOLT_HOME with the engine. If it is on another machine, write\n"
                    "`sandboxes: {docker: {remote: true}}` in holt.yml."
                )
            elif "container-init binary" in refused.explanation:
                refused.next_steps = "Install catatonit beside Podman."
            raise

    def create_volume(self, launch: Launch, name: str) -> None:
        with self.engine.trying("create a volume") as api:
            api.create_volume(name, labels=self._marks(launch))

    def start_attached(self, container: str, *, stdin: bool) -> Attachment:
        """Attach first, so that no output is missed."""
        streams = {"stdin": int(stdin), "stdout": 1, "stderr": 1, "stream": 1}
        with self.engine.trying("start a container") as api:
            attachment = Attachment(api.attach_socket(container, streams))
            try:
                api.start(container)
            except BaseException:
                attachment.close()
                raise
        return attachment

    def remove_all(self) -> None:
        """The site's, whichever process made them. Redis and the orchestrator have no holder."""
        self.engine.remove_all(self._owned, labels.HOLDER)
        with self._lock:
            if self._watchdog:
                self._watchdog.dismiss()
                self._watchdog = None
        self.engine.close()

    @property
    def _owned(self) -> str:
        return f"{labels.OWNER}={self._site.owner}"

    def _marks(self, launch: Launch) -> dict[str, str]:
        instance = launch.env.get("HOLT_INSTANCE_NAME", "")
        return {
            **labels.common(self._site.owner, self._site.workspace),
            **({labels.INSTANCE: instance} if instance else {}),
            labels.AGENT_NAME: launch.agent.name,
            labels.AGENT_ROLE: launch.agent.name,
            labels.HOLDER: self._stand_by(),
        }

    def _stand_by(self) -> str:
        with self._lock:
            if self._watchdog is None:
                self._holder = holder.this_process()
                mine = [self._owned, f"{labels.HOLDER}={self._holder}"]
                self._watchdog = Watchdog(self.engine, mine)
            return self._holder

    def _confinement(self) -> Record:
        return {
            "Init": True,
            "CapDrop": ["ALL"],
            "SecurityOpt": ["no-new-privileges"],
            "PidsLimit": DEFAULT_PIDS,
            "LogConfig": {"Type": "none"},  # output goes to the job's log, and nowhere else
            # With remapped users, the caller's ID would mean someone else in there.
            "UsernsMode": "host" if self.engine.has_feature("userns") else "",
        }
