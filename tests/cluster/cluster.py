"""The cluster under test, as its administrator sees it."""

import atexit
import contextlib
import functools
import json
import os
import subprocess
import tempfile
import threading
import unittest
from pathlib import Path
from unittest import mock

from tests.engine import BASE, unique

ROOT = Path(__file__).parents[2]
#: An image with Python and git that the nodes have, or can pull.
IMAGE = os.environ.get("HOLT_TEST_IMAGE", BASE)
#: Whether scripts/cluster made it, so that tests may break its nodes.
IS_OURS = "CLUSTER_DIR" in os.environ
needs_our_cluster = unittest.skipUnless(IS_OURS, "the machines are not those of scripts/cluster")
_ENV = dict(os.environ)


def _run(*argv, stdin=None):
    done = subprocess.run(argv, env=_ENV, input=stdin, capture_output=True, text=True, timeout=600)
    assert not done.returncode, f"{argv}: {done.stderr}"
    return done.stdout.strip()


def script(*args):
    """Run scripts/cluster, and return the variables that it prints."""
    words = _run(ROOT / "scripts/cluster", *args).split()
    return dict(it.split("=", 1) for it in words[1:] if words[0] == "export")


@contextlib.contextmanager
def started():
    """Run our own cluster, with this process's environment leading to it."""
    _ENV.setdefault("CLUSTER_DIR", str(ROOT / ".cluster"))
    _run(ROOT / "scripts/images")
    try:
        _ENV["KUBECONFIG"] = script("up", "2")["KUBECONFIG"]
        _ENV["PATH"] = f"{_ENV['CLUSTER_DIR']}/tools/bin:{_ENV['PATH']}"
        with mock.patch.dict(os.environ, _ENV):
            yield
    finally:
        script("down")


def on(host, *argv, stdin=None):
    return _run(ROOT / "scripts/cluster", "on", host, *argv, stdin=stdin)


def kubectl(*args, stdin=None):
    return _run("kubectl", *args, stdin=stdin)


class Namespace:
    """A `restricted` namespace, and a `kubeconfig` whose user has only the Role that we ship."""

    def __init__(self):
        self.name = unique("holt-test")
        self._folder = tempfile.TemporaryDirectory()
        self.kubeconfig = f"{self._folder.name}/config"
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        self.create("Namespace", self.name, labels=labels)
        self.create("ServiceAccount", "user")
        self.kubectl("create", "-f", ROOT / "etc/kubernetes-role.yml")
        self.kubectl(
            "create", "rolebinding", "holt", "--role=holt", f"--serviceaccount={self.name}:user"
        )
        config = json.loads(kubectl("config", "view", "--minify", "--flatten", "-ojson"))
        context = {"cluster": config["clusters"][0]["name"], "user": "user", "namespace": self.name}
        config["users"] = [
            {"name": "user", "user": {"token": self.kubectl("create", "token", "user")}}
        ]
        config |= {"contexts": [{"name": "test", "context": context}], "current-context": "test"}
        Path(self.kubeconfig).write_text(json.dumps(config))

    def kubectl(self, *args, stdin=None):
        return kubectl("--namespace", self.name, *args, stdin=stdin)

    def create(self, kind, name, *, api="v1", labels=None, **fields):
        metadata = {"name": name, "labels": labels or {}}
        manifest = {"apiVersion": api, "kind": kind, "metadata": metadata, **fields}
        self.kubectl("create", "--validate=false", "-f-", stdin=json.dumps(manifest))

    def pods(self, selector="app.kubernetes.io/managed-by=holt"):
        return json.loads(self.kubectl("get", "pods", "-l", selector, "-ojson"))["items"]

    def cache_claim(self):
        """Make a volume that is a folder of each node's own, and return the claim's name."""
        size, modes, folder = {"storage": "2Gi"}, ["ReadWriteMany"], f"/var/lib/{self.name}"
        for node in ("node1", "node2"):
            on(node, "install", "-dm777", folder)
        volume = {"capacity": size, "accessModes": modes, "hostPath": {"path": folder}}
        self.create("PersistentVolume", self.name, spec=volume)
        claim = {"accessModes": modes, "resources": {"requests": size}, "volumeName": self.name}
        self.create("PersistentVolumeClaim", "cache", spec=claim)
        # Binding can take longer than a trial pod waits.
        self.kubectl("wait", "pvc/cache", "--for=jsonpath={.status.phase}=Bound", "--timeout=120s")
        return "cache"

    def close(self):
        kubectl("delete", "namespace", self.name, "--wait=false")
        self._folder.cleanup()


@functools.cache
def shared_namespace():
    atexit.register((namespace := Namespace()).close)
    return namespace


@contextlib.contextmanager
def enforcing(namespace):
    """Stands in for a network plugin, which our cluster lacks: cuts off each pod, a moment late."""

    def enforce():
        for line in watch.stdout:
            if len(words := line.split()) == 2 and tuple(words) not in cut_off:
                cut_off.add(tuple(words))
                on(words[0], "nft", f"add element ip {name} pods {{ {words[1]} }}")

    name = namespace.name  # a table of its own, since tests run side by side
    chains = (
        f"chain {hook} {{ type filter hook {hook} priority -10; ip saddr @pods drop; }};"
        for hook in ("forward", "input")
    )
    table = f"table ip {name} {{ set pods {{ type ipv4_addr; }}; {' '.join(chains)} }}"
    cut_off, nodes = set(), ("node1", "node2")
    for node in nodes:
        on(node, "nft", table)
    watching = [
        "get",
        "pods",
        "-w",
        "-lholt.network=none",
        '-ojsonpath={.spec.nodeName} {.status.podIP}{"\\n"}',
    ]
    argv = ["kubectl", "--namespace", namespace.name, *watching]
    with subprocess.Popen(argv, env=_ENV, stdout=subprocess.PIPE, text=True) as watch:
        (thread := threading.Thread(target=enforce)).start()
        try:
            yield
        finally:
            watch.kill()
            thread.join()
            for node in nodes:
                on(node, "nft", f"delete table ip {name}")
