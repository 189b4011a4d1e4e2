"""Reads a pod's status: whether it runs, what it waits for, and why it failed."""

from holt.api import HoltError, SandboxUnavailable
from holt.durations import format_duration
from holt.text import printable
from holt_plugins.sandboxes.kubernetes.kubectl import Record
from holt_plugins.sandboxes.kubernetes.manifests import HELPER, JOB

_NO_IMAGE = ("ErrImageNeverPull", "InvalidImageName", "ImagePullBackOff")
_PASSING = ("timeout", "connection re", "toomanyrequests", "429 Too", "502 Bad", "503 Service")


class NoPython(HoltError):
    """The helper's image cannot run it."""


class Unschedulable(SandboxUnavailable):
    """No node can take the pod now."""


def container(pod: Record, name: str) -> Record:
    statuses = pod.get("status", {}).get("containerStatuses", ())
    return next((it for it in statuses if it["name"] == name), {"state": {}})


def is_running(pod: Record) -> bool:
    return all("running" in container(pod, name)["state"] for name in (JOB, HELPER))


def ending(pod: Record, name: str) -> Record:
    """How a container ended, or nothing."""
    return dict(container(pod, name)["state"].get("terminated", {}))


def obstacle(pod: Record) -> Unschedulable | None:
    """Why no node has taken it, which may yet change."""
    for condition in pod.get("status", {}).get("conditions", ()):
        if condition["type"] == "PodScheduled" and condition["status"] == "False":
            return Unschedulable(
                "no node can take the job's pod",
                printable(condition.get("message", "")),
                "Lower the agent's `resources`, or see `node_selector`, `tolerations` and "
                "`cache_claim`.\nIf the cluster adds nodes on demand, set `start_timeout`.",
            )
    return None


def failure(pod: Record) -> HoltError | None:
    """Why the cluster ended a pod, if it has."""
    status = pod.get("status", {})
    if status.get("reason") == "DeadlineExceeded":
        return deadline_passed(pod)
    if status.get("reason") and status.get("phase") == "Failed":
        said = printable(f"{status['reason']}: {status.get('message', '')}")
        return SandboxUnavailable("the cluster ended the job's pod", said)
    return None


def deadline_passed(pod: Record) -> HoltError:
    seconds = format_duration(pod["spec"]["activeDeadlineSeconds"])
    return HoltError(
        "the job's pod reached its deadline",
        f"The cluster ends it after {seconds}.",
        "Raise `deadline` under sandboxes.kubernetes in holt.yml, or ask who set a lower one.",
    )


def failure_to_start(pod: Record) -> HoltError | None:
    """Why a pod will never run, if that is certain."""
    if error := failure(pod):
        return error
    for spec in pod["spec"]["containers"]:
        name, image = spec["name"], spec["image"]
        waiting = container(pod, name)["state"].get("waiting", {})
        reason, said = waiting.get("reason"), printable(waiting.get("message", ""))
        if reason in _NO_IMAGE:
            is_passing = any(sign in said for sign in _PASSING)
            return (SandboxUnavailable if is_passing else HoltError)(
                f"the cluster cannot get the image {image}",
                f"{reason}: {said}",
                "Check its name, push it to a registry that the nodes reach, and see\n"
                "`image_pull_policy` and `image_pull_secrets` under sandboxes.kubernetes.",
            )
        if reason == "CreateContainerConfigError":
            return HoltError(f"the cluster cannot start {image}", said, "Remove that cause.")
        if name in (JOB, HELPER) and (ended := ending(pod, name)):
            return _ended_at_once(name, image, ended)
    return None


def _ended_at_once(name: str, image: str, ended: Record) -> HoltError:
    said = printable(ended.get("message") or f"It ended with status {ended['exitCode']}.")
    if ended.get("reason") == "OOMKilled" or "OOM" in said or "memory" in said:
        steps = "Raise the agent's resources.limits.memory."
        return HoltError("the job's container ran out of memory as it started", said, steps)
    if ended["exitCode"] in (137, 255):
        return SandboxUnavailable("the job's pod was ended as it started", said)
    if name == JOB:
        return HoltError(f"cannot run /bin/sh in {image}", said, "Use an image that has it.")
    return NoPython(
        f"holt's helper cannot run in {image}",
        f"It needs Python 3.9 or later. {said}",
        "Name an image with python3 as services.orchestrator.base_image in holt.yml.",
    )
