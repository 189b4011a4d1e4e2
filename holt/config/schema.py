"""The keys of holt.yml. A driver adds its own to an agent's through `Driver.options`."""

import re
from typing import Any

from voluptuous import Invalid, Required

from holt.config.model import BIDS
from holt.parsing import values as v

MAX_AGENTS = 200
_bid = v.one_of(*BIDS)


def _version(value: Any) -> str:
    if v.word(value) not in ("1.0", "1"):
        raise Invalid(f"this holt reads version 1.0, not '{value}'")
    return "1.0"


def _bids(value: Any) -> dict[str, str]:
    if not isinstance(value, dict):
        raise Invalid("expected artefact types and bids, such as {CodeCommit: review}")
    return dict(zip(value, v.each(_bid, value.items()), strict=True))


def _network(value: Any) -> str | list[str]:
    if isinstance(value, str) and not re.search(r"[.:]|^localhost$", word := v.word(value)):
        if word in v.TRUTH:
            return "full" if v.TRUTH[word] else "none"
        if word not in ("none", "full"):
            raise Invalid(f"expected none, full or a list of host names, not '{value}'")
        return word
    return v.one_or_more(_host, value) or "none"


def _host(value: Any) -> str:
    if not re.fullmatch(r"(\*\.)?[a-z0-9]([a-z0-9.-]*[a-z0-9])?(:\d{1,5})?", v.word(value)):
        raise Invalid(f"expected a host name such as pypi.example or *.example.com, not '{value}'")
    return v.word(value)


def _setup(value: Any) -> list[str]:
    return v.command(value) if isinstance(value, list) else ["sh", "-ec", v.text(value).strip()]


def _rebuild(value: Any) -> list[str] | None:
    if isinstance(value, str) and (word := value.strip().lower()) in v.TRUTH:
        return None if v.TRUTH[word] else []
    return _setup(value)


def _paths(value: Any) -> list[str]:
    return v.one_or_more(v.relative_path, value)


def _agents(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict) or not value:
        raise Invalid("expected at least one agent, as `Name:` with its keys indented below")
    if len(value) > MAX_AGENTS:
        raise Invalid(f"a team has at most {MAX_AGENTS} agents")
    return value


_WORKSPACE = {"mode": v.one_of("ro", "rw")}
_AMOUNTS = {"cpus": v.number, "memory": v.memory, "pids": v.count}
_RESOURCES = {"limits": _AMOUNTS, "reservations": _AMOUNTS}

AGENT: dict[Any, Any] = {
    "driver": v.text,
    "sandbox": v.text,
    "command": v.command,
    "image": v.text,
    "build": {"context": v.relative_path, "dockerfile": v.relative_path},
    "workspace": _WORKSPACE,
    "environment": v.environment,
    "network": _network,
    "timeout": v.duration,
    "max_concurrent": v.count,
    "resources": _RESOURCES,
    "health_check": {"command": v.command, "interval": v.duration, "timeout": v.duration},
    "bids": _bids,
    "bidding_strategy": _bid,
    "bid_script": v.command,
    "synchronize": {
        Required("on"): {
            Required("ancestor_type"): v.text,
            Required("require_descendants"): v.texts,
        },
        "bid": v.one_of("claim", "exclusive"),
    },
    "mode": v.one_of("controller"),
    "worker": {
        "image": v.text,
        Required("command"): v.command,
        "max_concurrent": v.count,
        "workspace": _WORKSPACE,
    },
    # Accepted for the sake of existing files; they have no effect.
    "role": object,
    "strategy": v.one_of("reuse", "fresh_per_call"),
    "replicas": v.count,
    "prompts": object,
}

TOP: dict[Any, Any] = {
    Required("version"): _version,
    Required("agents"): _agents,
    "sandbox": v.text,
    "sandboxes": object,  # each sandbox declares its own keys
    "setup": _setup,
    "rebuild": _rebuild,
    "setup_network": _network,
    "setup_logins": v.one_of("base", "always"),
    "copy": _paths,
    "mounts": v.texts,
    "protect": v.texts,
    "commit": {"message": v.one_of("writer", "goal"), "signoff": v.boolean},
    "verify": {"require": v.texts, "allowed_signers": v.relative_path},
    "notify": v.command,
    "archive": {Required("keep"): v.count},
    "best_of": {"judge": v.text},
    "budget": {"usd": v.dollars, "minutes": v.number},
    "orchestrator": {
        "max_review_iterations": v.count,
        "max_jobs": v.count,
        "max_running_jobs": v.count,
        "bid_timeout": v.duration,
    },
    "services": {
        "redis": {"image": v.text, "resources": object},
        "orchestrator": {"base_image": v.text, "image": v.text, "resources": object},
    },
    "forge": object,  # validated by the command that reads it
}
