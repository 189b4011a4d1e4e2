"""The NetworkPolicies that holt relies on. All who use a namespace share them, so they stay."""

from collections.abc import Mapping

from holt.api import HoltError
from holt_plugins.sandboxes.kubernetes.kubectl import Kubectl, Record, Refused
from holt_plugins.sandboxes.kubernetes.manifests import NETWORK, PROBE

_BOTH_WAYS = ["Ingress", "Egress"]
_PROBES = {"matchLabels": {PROBE: "true"}}
_SPECS = {
    "holt-no-network": {
        "podSelector": {"matchLabels": {NETWORK: "none"}},
        "policyTypes": _BOTH_WAYS,
    },
    # So that nothing but the policy above can keep a job's pod from reaching a probe.
    "holt-probes": {
        "podSelector": _PROBES,
        "policyTypes": _BOTH_WAYS,
        "ingress": [{"from": [{"podSelector": {}}]}],
        "egress": [{"to": [{"podSelector": _PROBES}]}],
    },
}


def install(kubectl: Kubectl) -> None:
    """Create those that are missing."""
    present = kubectl.get("networkpolicies")
    for name in _SPECS.keys() - {it["metadata"]["name"] for it in present}:
        kind = {"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy"}
        try:
            kubectl.create({**kind, "metadata": {"name": name}, "spec": _SPECS[name]})
        except Refused as refused:
            if "AlreadyExists" not in refused.explanation:
                raise


def check_none_opens(policies: list[Record], labels: Mapping[str, str]) -> None:
    """Policies add up, so one that lets a pod out anywhere, even to DNS, undoes ours."""
    for policy in policies:
        spec, name = policy["spec"], policy["metadata"]["name"]
        lets_out = "Egress" in spec.get("policyTypes", ()) and spec.get("egress")
        if lets_out and _selects(spec.get("podSelector", {}), labels):
            raise HoltError(
                f"the NetworkPolicy {name} gives a network to jobs that must have none",
                "It allows some egress, and policies can only add to each other.",
                f"Have its podSelector leave out {NETWORK}=none, use another namespace, or write\n"
                "`waive_network_policy: true` under sandboxes.kubernetes in holt.yml.",
            )


def _selects(selector: Record, labels: Mapping[str, str]) -> bool:
    def holds(term: Record) -> bool:
        is_listed = labels.get(term["key"]) in term.get("values", ())
        exists = term["key"] in labels
        tests = {"In": is_listed, "NotIn": not is_listed, "Exists": exists}
        return tests.get(term["operator"], not exists)

    matches = selector.get("matchLabels", {}).items() <= labels.items()
    return bool(matches) and all(map(holds, selector.get("matchExpressions", ())))
