"""Runs `kubectl` in one namespace of one cluster, and turns what it says into errors."""

import json
import os
import re
import subprocess
from dataclasses import dataclass
from typing import IO, Any, Self

from holt.api import HoltError, SandboxUnavailable
from holt.text import printable

Record = dict[str, Any]  # as the API server sends it
ROLE_ADVICE = (
    "Ask for a Role in that namespace that lets you create, get, list, watch and delete pods,\n"
    "create and get pods/exec, and create and list networkpolicies."
)
_CALL_TIMEOUT = 30
_FORBIDDEN = re.compile(r'cannot (\w+) resource "([\w/]+)"')
_REFUSED = re.compile(
    r"\((Forbidden|Invalid|BadRequest|NotFound|AlreadyExists)\)| is invalid|denied the request"
)
_LOGIN = re.compile(r"Unauthorized|must be logged in|provide credentials|getting credentials|x509")


class QuotaFull(SandboxUnavailable):
    """The namespace has no room for a pod now."""


class Forbidden(SandboxUnavailable):
    """The user lacks a permission. An API server that has just restarted says so of everyone."""


class Refused(HoltError):
    """The cluster will not do it, however often it is asked."""


@dataclass(frozen=True)
class Kubectl:
    """Stays with its context and namespace, even after `kubectl config use-context`."""

    context: str
    namespace: str
    kubeconfig: str = ""

    @classmethod
    def find(cls, context: str, namespace: str) -> Self:
        """Take what is not given from the user's kubeconfig."""
        paths = os.environ.get("KUBECONFIG", "").split(os.pathsep)
        kubeconfig = os.pathsep.join(os.path.abspath(it) for it in paths if it)
        asking = ("config", "view", "--minify", "--output=json")
        try:
            (found,) = json.loads(cls(context, "", kubeconfig).run(*asking))["contexts"]
        except SandboxUnavailable as error:
            raise HoltError(
                "no Kubernetes cluster is set up",
                error.explanation,
                "Set KUBECONFIG, or name a `context` under sandboxes.kubernetes in holt.yml:\n"
                "  kubectl config get-contexts",
            ) from error
        namespace = namespace or found["context"].get("namespace") or "default"
        return cls(found["name"], namespace, kubeconfig)

    def __str__(self) -> str:
        return f"the namespace {self.namespace} of {self.context}"

    def spawn(self, *args: str, **streams: int | IO[bytes]) -> "subprocess.Popen[bytes]":
        place = {"--context": self.context, "--namespace": self.namespace}
        argv = ["kubectl", *(f"{flag}={it}" for flag, it in place.items() if it), *args]
        env = {**os.environ, "KUBECONFIG": self.kubeconfig}
        options: dict[str, Any] = {"stdin": subprocess.DEVNULL, **streams}
        try:  # in a session of its own, so that Ctrl-C leaves it to bring the work home
            return subprocess.Popen(argv, env=env, bufsize=0, start_new_session=True, **options)
        except FileNotFoundError as error:
            raise HoltError(
                "kubectl is not installed",
                "The kubernetes sandbox reaches the cluster through it.",
                "Install it, and put it on PATH.",
            ) from error

    def run(self, *args: str, stdin: Record | None = None) -> bytes:
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with self.spawn(*args, **pipes) as process:
            try:
                said = process.communicate(json.dumps(stdin).encode(), _CALL_TIMEOUT)
            except subprocess.TimeoutExpired:
                raise self.error(f"no answer in {_CALL_TIMEOUT}s".encode()) from None
            finally:
                process.kill()
        if process.returncode:
            raise self.error(said[1])
        return said[0]

    def create(self, *manifests: Record, output: str = "name") -> str:
        creating = ("create", "--filename=-", "--validate=false", f"--output={output}")
        listed = {"apiVersion": "v1", "kind": "List", "items": manifests}
        return self.run(*creating, stdin=listed).decode()

    def get(self, *what: str) -> list[Record]:
        """Objects of one kind, by name or by selector."""
        found = json.loads(self.run("get", *what, "--ignore-not-found", "--output=json") or "{}")
        return list(found.get("items", [found] if found else []))

    def delete_pods(self, *which: str) -> None:
        self.run("delete", "pods", *which, "--ignore-not-found", "--wait=false")

    def error(self, stderr: bytes) -> HoltError:
        """The error for what kubectl printed."""
        lines = stderr.decode(errors="replace").strip().splitlines()
        whole = " ".join(it for it in lines if not re.match(r"[EWI]\d{4} |Warning: ", it))
        said = printable(re.sub(r'error when creating "STDIN": ', "", whole)[-700:])
        if "exceeded quota" in said:
            return QuotaFull(
                f"the quota of {self} is full",
                said,
                "Free some of it, lower the agent's `resources` or `max_concurrent`, or ask for "
                "more:\n  kubectl describe resourcequota",
            )
        if missing := _FORBIDDEN.search(said):
            title = f"you may not {missing[1]} {missing[2]} in {self}"
            return Forbidden(title, said, ROLE_ADVICE)
        if _LOGIN.search(said):
            return SandboxUnavailable(
                f"cannot log in to the cluster {self.context}", said, "Renew your login."
            )
        if _REFUSED.search(said):
            steps = "Correct the agent's `resources`, or sandboxes.kubernetes, in holt.yml."
            return Refused(f"the cluster refused a request in {self}", said, steps)
        return SandboxUnavailable(
            f"the cluster {self.context} is not reachable",
            said,
            "Check the connection:\n  kubectl cluster-info",
        )
