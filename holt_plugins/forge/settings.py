"""The `forge:` key of holt.yml. Both the key and the file are optional."""

import dataclasses
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from voluptuous import Invalid

from holt.api import NotFoundError
from holt.parsing import values as v
from holt.parsing.location import config_path
from holt.parsing.yaml_file import KeyPath, YamlFile, read_yaml
from holt_plugins.forge.assignment import EXHAUSTIVE, Limits
from holt_plugins.forge.specialists import TERM_KINDS, TIERS, Specialist, built_in, split_terms

_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The `forge` section of holt.yml.

    `limits` holds only those that the user set. `oracle` is None unless they set it.
    """

    specialists: Mapping[str, Specialist] = field(default_factory=built_in)
    limits: Mapping[str, Any] = field(default_factory=dict)
    agent: str = ""
    oracle: bool | None = None
    timeout: float = 600
    stale_after: float = 300
    max_concurrent: int = 8
    usd_per_task: float = 2

    def limits_for(self, exhaustive: bool, max_total: int | None) -> Limits:
        chosen = {**self.limits, **({"max_total": max_total} if max_total else {})}
        if "threshold" in chosen:  # the user's own threshold is not undercut by a guess
            chosen["guess_threshold"] = chosen["threshold"]
        return dataclasses.replace(EXHAUSTIVE if exhaustive else Limits(), **chosen)


def _fraction(value: Any) -> float:
    if (number := v.number(value)) > 1:
        raise Invalid(f"expected a number from 0 to 1, not '{value}'")
    return number


def _positive(parse: Callable[[Any], float]) -> Callable[[Any], float]:
    def validate(value: Any) -> float:
        if not (number := parse(value)):
            raise Invalid("expected more than 0")
        return number

    return validate


def _terms(value: Any) -> list[str]:
    terms = [term for text in v.texts(value) for term in split_terms(text)]
    if wordless := [term for term in terms if not re.search(r"[^\W_]", term)]:
        raise Invalid(f"'{wordless[0]}' holds no word to match")
    return terms


_LIMITS = {
    "threshold": _fraction,
    "max_per_section": _positive(v.count),
    "max_total": _positive(v.count),
}
_FORGE = {
    **_LIMITS,
    "max_total_agents": _positive(v.count),  # talisman.yml's name for max_total
    "agent": v.text,
    "oracle": v.boolean,
    "timeout": v.duration,
    "stale_after": v.duration,
    "max_concurrent": _positive(v.count),
    "usd_per_task": _positive(v.number),
    "specialists": object,
}
_SPECIALIST = {
    **dict.fromkeys(TERM_KINDS, _terms),
    "name": v.text,
    "perspective": v.text,
    "tier": v.one_of(*TIERS),
    "agent": v.text,
    "enabled": v.boolean,
}


def load_settings(root: Path, warn: Callable[[str], None]) -> Settings:
    try:
        path = config_path(root)
    except NotFoundError:
        return Settings()
    file = read_yaml(path)
    top = file.check(dict, file.data or {}) or {}
    written = top.get("forge") or {}
    keys = file.check(_FORGE, written, ("forge",)) or {}
    entries = written.get("specialists") if isinstance(written, dict) else None
    specialists = _specialists(file, entries or {})
    file.raise_problems("Correct those lines, or remove them: every key of `forge` is optional.")
    for warning in file.warnings:
        warn(warning)
    if "max_total_agents" in keys:
        keys.setdefault("max_total", keys.pop("max_total_agents"))
    limits = {name: keys.pop(name) for name in _LIMITS if name in keys}
    return Settings(**{**keys, "specialists": specialists, "limits": limits})


def _specialists(file: YamlFile, written: Any) -> dict[str, Specialist]:
    """The built-in ones, changed and added to. Entries are keyed by name, or listed with one."""
    at: KeyPath = ("forge", "specialists")
    if not isinstance(written, dict | list):
        file.complain(at, "expected each specialist as `name:` with its keys indented below")
        return {}
    specialists, seen = dict(built_in()), set()
    for key, entry in written.items() if isinstance(written, dict) else enumerate(written):
        if (keys := file.check(_SPECIALIST, entry or {}, (*at, key))) is None:
            continue
        name = (key if isinstance(key, str) else keys.get("name", "")).lower()
        if not _NAME.fullmatch(name):
            file.complain((*at, key), "a name is 1 to 64 letters, digits, hyphens or underscores")
        elif name in seen:
            file.complain((*at, key), f"there is already a specialist named {name}")
        elif not keys.get("enabled", True):
            specialists.pop(name, None)
        elif name in specialists:
            specialists[name] = _changed(specialists[name], keys)
        elif keys.get("topics") and keys.get("perspective", "").strip():
            specialists[name] = _changed(
                Specialist(name=name, perspective="", is_custom=True), keys
            )
        else:
            file.complain((*at, key), "a new specialist needs `topics` and a `perspective`")
        seen.add(name)
    return specialists


def _changed(specialist: Specialist, keys: Mapping[str, Any]) -> Specialist:
    terms = {kind: [*keys.get(kind, ()), *specialist.terms.get(kind, ())] for kind in TERM_KINDS}
    given = {name: keys[name] for name in ("perspective", "tier", "agent") if name in keys}
    added = frozenset(term for kind in TERM_KINDS for term in keys.get(kind, ()))
    return dataclasses.replace(specialist, terms=terms, added=added, **given)
