"""The keys under `sandboxes.kubernetes` in holt.yml."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from voluptuous import Invalid

from holt.parsing import values as v
from holt.text import suggestion
from holt_plugins.sandboxes.remote.session import SAVE_EVERY


def _name(value: Any) -> str:
    if not re.fullmatch(r"[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?", text := v.text(value).strip()):
        raise Invalid(f"expected a Kubernetes name, of lower-case letters, digits and -: '{value}'")
    return text


def _user(value: Any) -> int:
    if not (number := v.count(value)):
        raise Invalid("a job cannot run as root")
    return number


def _pairs(value: Any) -> dict[str, str]:
    if not isinstance(value, dict):
        raise Invalid("expected `key: value` pairs")
    return dict(zip(value, v.each(v.text, value.items()), strict=True))


def _list_of(validate: Callable[[Any], Any]) -> Callable[[Any], list[Any]]:
    return lambda value: v.one_or_more(validate, value)


_TOLERATION: dict[str, Callable[[Any], Any]] = {
    "key": v.text,
    "operator": v.one_of("Equal", "Exists"),
    "value": v.text,
    "effect": v.one_of("NoSchedule", "PreferNoSchedule", "NoExecute"),
    "tolerationSeconds": v.count,
}


def _toleration(value: Any) -> dict[str, Any]:
    pairs = _pairs(value)
    for key in pairs.keys() - _TOLERATION.keys():
        raise Invalid(f"a toleration has no key '{key}'{suggestion(key, _TOLERATION)}")
    return {key: _TOLERATION[key](text) for key, text in pairs.items()}


OPTIONS = {
    "context": v.text,
    "namespace": _name,
    "service_account": _name,
    "node_selector": _pairs,
    "tolerations": _list_of(_toleration),
    "runtime_class": _name,
    "image_pull_policy": v.one_of("Always", "IfNotPresent", "Never"),
    "image_pull_secrets": _list_of(_name),
    "labels": _pairs,
    "annotations": _pairs,
    "run_as_user": _user,
    "cache_claim": _name,
    "start_timeout": v.duration,
    "deadline": v.duration,
    "save_every": v.duration,
    "waive_network_policy": v.boolean,
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Those keys, with their defaults. A duration of 0 was not given."""

    context: str = ""
    namespace: str = ""
    service_account: str = ""
    node_selector: Mapping[str, str] = field(default_factory=dict)
    tolerations: Sequence[Mapping[str, Any]] = ()
    runtime_class: str = ""
    image_pull_policy: str = ""
    image_pull_secrets: Sequence[str] = ()
    labels: Mapping[str, str] = field(default_factory=dict)
    annotations: Mapping[str, str] = field(default_factory=dict)
    run_as_user: int = 1000
    cache_claim: str = ""
    start_timeout: float = 0
    deadline: float = 0
    save_every: float = SAVE_EVERY
    waive_network_policy: bool = False
