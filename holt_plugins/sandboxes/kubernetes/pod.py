"""A running pod, with the stream to its helper."""

import contextlib
import logging
import time
from collections.abc import Callable

from holt.api import HoltError, SandboxUnavailable
from holt_plugins.sandboxes.kubernetes import states
from holt_plugins.sandboxes.kubernetes.kubectl import Forbidden, Kubectl, Record
from holt_plugins.sandboxes.kubernetes.manifests import HELPER, JOB
from holt_plugins.sandboxes.kubernetes.pipes import Pipes
from holt_plugins.sandboxes.remote import program
from holt_plugins.sandboxes.remote.machine import Stream

_STATUS_LAG = 8.0  # a node reports a moment after the fact
LOG = logging.getLogger(__name__)


class Pod:
    def __init__(self, kubectl: Kubectl, running: Record, on_loss: Callable[[str], None]) -> None:
        self.name: str = running["metadata"]["name"]
        self.address: str = running["status"].get("podIP", "")
        self.labels: dict[str, str] = running["metadata"]["labels"]
        self.deadline: int = running["spec"].get("activeDeadlineSeconds", 0)
        image = next(it["image"] for it in running["spec"]["containers"] if it["name"] == JOB)
        self.details = {
            "image": image,
            "image_digest": states.container(running, JOB).get("imageID", ""),
            "pod": self.name,
            "node": running["spec"]["nodeName"],
        }
        self._kubectl = kubectl
        self._on_loss = on_loss
        self._pipes = Pipes(kubectl, "exec", "-i", self.name, "-c", HELPER, "--", *program.loader())
        self.stream: Stream = self._pipes

    def explain_loss(self, symptom: str) -> HoltError:
        if isinstance(complaint := self._pipes.complaint(), Forbidden):
            return complaint
        self._on_loss(self.details["node"])
        symptom = symptom[:1].upper() + symptom[1:]
        where = f"{self.name} on {self.details['node']}"
        try:
            pod = self._status(lambda pod: pod["status"]["phase"] != "Running")
        except HoltError as error:
            return SandboxUnavailable(f"lost the pod {where}", f"{symptom}, and {error.title}.")
        if not pod:
            return SandboxUnavailable(f"the pod {where} was deleted")
        if states.ending(pod, HELPER).get("reason") == "OOMKilled":
            symptom = "Holt's helper in it ran out of memory"
        said = f" ({complaint.explanation})" if complaint else ""
        return states.failure(pod) or SandboxUnavailable(
            f"lost the pod {where}",
            f"{symptom}{said}. Its node or the network may have failed.",
        )

    def ran_out_of_memory(self) -> bool:
        with contextlib.suppress(HoltError):
            pod = self._status(lambda pod: bool(states.ending(pod, JOB)))
            return states.ending(pod, JOB).get("reason") == "OOMKilled"
        return False

    def close(self) -> None:
        self._pipes.close()
        discard(self._kubectl, self.name)

    def _status(self, is_settled: Callable[[Record], bool]) -> Record:
        """The pod once its status says what happened, or nothing if it is gone."""
        give_up_at = time.monotonic() + _STATUS_LAG
        while found := self._kubectl.get("pod", self.name):
            if is_settled(found[0]) or time.monotonic() > give_up_at:
                return found[0]
            time.sleep(1)
        return {}


def discard(kubectl: Kubectl, name: str) -> None:
    """Delete a pod. A failure must not hide the job's result, and `reap` tries again."""
    try:
        kubectl.delete_pods(name)
    except HoltError as error:
        LOG.warning("The pod %s is left, since %s: %s", name, error.title, error.explanation)
