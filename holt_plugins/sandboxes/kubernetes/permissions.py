"""Asks the cluster whether the user may do all that holt will, before it matters."""

from holt_plugins.sandboxes.kubernetes.kubectl import ROLE_ADVICE, Forbidden, Kubectl, Record

# Creating a pod and exec are tried for real. The lack of these would show too late.
_NEEDED = ("get", "list", "watch", "delete")


def check(kubectl: Kubectl) -> None:
    reviews = (_review(verb, kubectl.namespace) for verb in _NEEDED)
    answers = kubectl.create(*reviews, output="jsonpath={.status.allowed} ").split()
    if verbs := [verb for verb, answer in zip(_NEEDED, answers, strict=True) if answer != "true"]:
        raise Forbidden(
            f"you may not {' or '.join(verbs)} pods in {kubectl}",
            "Holt needs that to follow its pods and to clear up.",
            ROLE_ADVICE,
        )


def _review(verb: str, namespace: str) -> Record:
    return {
        "apiVersion": "authorization.k8s.io/v1",
        "kind": "SelfSubjectAccessReview",
        "spec": {"resourceAttributes": {"namespace": namespace, "resource": "pods", "verb": verb}},
    }
