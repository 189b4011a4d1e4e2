"""The pod for a launch. It passes Pod Security `restricted`, and holds no secret."""

import math
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

from holt import holder
from holt.api import Agent, Launch
from holt_plugins.sandboxes.kubernetes.kubectl import Record
from holt_plugins.sandboxes.kubernetes.settings import Settings
from holt_plugins.sandboxes.remote import helper, program
from holt_plugins.sandboxes.remote.layout import Layout

JOB, HELPER = "job", "helper"
OWNER, NETWORK, PROBE, HOLDER = "holt.owner", "holt.network", "holt.probe", "holt.holder"
# The helper itself is exec'd, so that its stream stays out of the pod's log. This only waits.
_KEEPER = f"""\
import contextlib, os, time
open("{helper.ALIVE}", "w").close()
with contextlib.suppress(OSError):
    while time.time() - os.stat("{helper.ALIVE}").st_mtime < {helper.PATIENCE}:
        time.sleep(1)
open("{helper.RUN}/over", "w").close()
os.replace("{helper.RUN}/over", "{helper.RUN}/start")  # for a runner that still waits for it
"""
_HELPER_RESOURCES = {
    "requests": {"cpu": "10m", "memory": "32Mi"},
    "limits": {"cpu": "1", "memory": "512Mi"},
}
# The default is five minutes, for which a pod that was sent to a dead node would wait.
_LEAVING_DEAD_NODES = [
    {"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 60}
    for key in ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")
]
_CONFINED = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}


def pod(
    launch: Launch, layout: Layout, settings: Settings, helper_image: str, labels: Mapping[str, str]
) -> Record:
    agent, cache = launch.agent, settings.cache_claim
    volumes = [{"name": f"v{number}", "emptyDir": {}} for number in layout.volumes]
    volumes.append({"name": "run", "emptyDir": {"medium": "Memory"}})
    seen = [_mount(f"v{it.volume}", it.target, it.writable) for it in layout.mounts]
    filled = [_mount(f"v{number}", f"{helper.VOLUMES}/{number}") for number in layout.volumes]
    if cache:
        volumes.append({"name": "cache", "persistentVolumeClaim": {"claimName": cache}})
        filled.append(_mount("cache", helper.CACHE))
    common = {
        "imagePullPolicy": settings.image_pull_policy,
        "securityContext": _CONFINED,
        "workingDir": "/",
    }
    job = {
        "name": JOB,
        "image": agent.image,
        # Kubernetes reads $$ as $, and would take $(...) for one of the container's variables.
        "command": [word.replace("$", "$$") for word in program.runner()],
        "resources": _resources(agent),
        "volumeMounts": [*seen, _mount("run", helper.RUN, writable=False)],
    }
    keeper = {
        "name": HELPER,
        "image": helper_image,
        "command": program.python(_KEEPER),
        "resources": _HELPER_RESOURCES,
        "volumeMounts": [*filled, _mount("run", helper.RUN)],
    }
    spec = {
        # The job's comes first, so that the keeper does not wait while a large image is pulled.
        "containers": [_given({**each, **common}) for each in (job, keeper)],
        "volumes": volumes,
        "restartPolicy": "Never",
        "terminationGracePeriodSeconds": 0,
        "activeDeadlineSeconds": deadline(agent, settings),
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "securityContext": _security(settings),
        "serviceAccountName": settings.service_account,
        "runtimeClassName": settings.runtime_class,
        "nodeSelector": settings.node_selector,
        "tolerations": [*settings.tolerations, *_LEAVING_DEAD_NODES],
        "imagePullSecrets": [{"name": name} for name in settings.image_pull_secrets],
    }
    metadata = _metadata(launch, settings, labels)
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": _given(spec)}


def avoiding(nodes: Sequence[str]) -> Record:
    """The affinity of a pod that would rather not run on these nodes, least of all the last."""

    def wish(node: str) -> Record:
        term = {"key": "metadata.name", "operator": "NotIn", "values": [node]}
        return {"weight": 100 if node == nodes[-1] else 10, "preference": {"matchFields": [term]}}

    wishes = [wish(node) for node in nodes]
    return {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": wishes}}


def deadline(agent: Agent, settings: Settings) -> int:
    """When the cluster ends a pod, whatever became of holt. A gate may use its timeout again."""
    return math.ceil(settings.deadline or 86400 * math.ceil(4 * agent.timeout / 86400))


def _metadata(launch: Launch, settings: Settings, labels: Mapping[str, str]) -> Record:
    role = "-".join(re.findall("[a-z0-9]+", launch.agent.name.lower()[:40])) or "agent"
    return {
        "name": f"holt-{role}-{os.urandom(5).hex()}",
        "labels": {
            **settings.labels,
            "app.kubernetes.io/managed-by": "holt",
            "holt.agent": role,
            NETWORK: "full" if launch.network else "none",
            **labels,
        },
        "annotations": {
            "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
            **settings.annotations,
            HOLDER: holder.this_process(),
        },
    }


def _security(settings: Settings) -> Record:
    user = settings.run_as_user
    for_cache = {"fsGroup": user, "fsGroupChangePolicy": "OnRootMismatch"}
    return {
        "runAsNonRoot": True,
        "runAsUser": user,
        "runAsGroup": user,
        "seccompProfile": {"type": "RuntimeDefault"},
        **(for_cache if settings.cache_claim else {}),
    }


def _resources(agent: Agent) -> Record:
    def amounts(key: str) -> Record:
        given = agent.resources.get(key, {})
        cpus, memory = given.get("cpus"), given.get("memory")
        return _given(
            {
                "cpu": f"{math.ceil(cpus * 1000)}m" if cpus else "",
                "memory": f"{memory:.0f}" if memory else "",
            }
        )

    return _given({"limits": amounts("limits"), "requests": amounts("reservations")})


def _mount(volume: str, path: str, writable: bool = True) -> Record:
    return {"name": volume, "mountPath": path, "readOnly": not writable}


def _given(fields: Mapping[str, Any]) -> Record:
    return {name: it for name, it in fields.items() if it not in ("", {}, [], ())}
