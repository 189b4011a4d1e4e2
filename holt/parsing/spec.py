"""A spec: the YAML file that describes one run."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml
from voluptuous import Invalid, Required

from holt.parsing import values as v
from holt.parsing.values import VARIABLE_NAME
from holt.parsing.yaml_file import read_yaml

MANIFEST, PATCH, SUMMARY = "manifest.json", "diff.patch", "summary.md"


@dataclass(frozen=True, kw_only=True)
class Spec:
    """One run's description.

    `more` holds the keys that mean nothing to holt, since they may to a bundle.
    """

    goal: str
    name: str = ""
    issue: str = ""
    env: Mapping[str, str] = field(default_factory=dict)
    artifacts: Mapping[str, bool] = field(default_factory=dict)  # path -> whether it is required
    timeout: float | None = None
    max_steps: int | None = None
    more: Mapping[str, Any] = field(default_factory=dict)

    @property
    def required(self) -> list[str]:
        return [path for path, is_required in self.artifacts.items() if is_required]

    def to_yaml(self) -> str:
        """The spec in one plain form, however it was written. `env` is left out: it has keys."""
        artifacts = dict.fromkeys((MANIFEST, PATCH, SUMMARY), True) | dict(self.artifacts)
        limits = {"timeout": self.timeout and f"{self.timeout:g}s", "max_steps": self.max_steps}
        own: dict[str, dict[str, Any]] = {
            "metadata": {"name": self.name},
            "context": {"workspace": "/holon/workspace"},
            "goal": {"description": self.goal} | ({"issue_id": self.issue} if self.issue else {}),
            "output": {
                "artifacts": [{"path": path, "required": must} for path, must in artifacts.items()]
            },
            "constraints": {key: value for key, value in limits.items() if value},
        }
        document = {"version": "v1", "kind": "Holon", **self.more}
        for key, section in own.items():
            written = document.get(key)
            document[key] = (written if isinstance(written, dict) else {}) | section
        document["context"].pop("env", None)
        dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
        return yaml.dump(document, Dumper=dumper, sort_keys=False, allow_unicode=True)


def _description(value: Any) -> str:
    if not v.text(value).strip():
        raise Invalid("the goal cannot be empty")
    return str(value)


def _variables(value: Any) -> dict[str, str]:
    if not isinstance(value, dict):
        raise Invalid("expected indented `NAME: value` lines")
    for name, text in value.items():
        if not re.fullmatch(VARIABLE_NAME, name):
            raise Invalid(f"'{name}' is not a variable name", path=[name])
        if text is not None and (not isinstance(text, str) or "\0" in text):
            raise Invalid("expected text", path=[name])
    return {name: text or "" for name, text in value.items()}


def _artifact_path(value: Any) -> str:
    try:
        return v.relative_path(v.text(value).strip().removeprefix("/holon/output/"))
    except Invalid as error:
        raise Invalid(f"'{value}' must be a path inside the output folder") from error


_ARTIFACT = {Required("path"): _artifact_path, "required": v.boolean}
_SCHEMA = {
    "version": object,
    "kind": object,
    "metadata": {"name": v.text, "id": v.text},
    "context": {"workspace": object, "files": object, "env": _variables},
    Required("goal"): {Required("description"): _description, "issue_id": v.text},
    "output": {"artifacts": list},
    "constraints": {"timeout": v.duration, "max_steps": v.count},
}
_EXAMPLE = """
  metadata: {name: fix-division}
  goal: {description: Fix the division by zero., issue_id: 123}
  context: {env: {STRICT: "1"}}
  output: {artifacts: [{path: report.md, required: true}]}
  constraints: {timeout: 10m, max_steps: 50}"""


def read_spec(path: Path, warn: Callable[[str], None]) -> Spec:
    file = read_yaml(path)
    data = {} if file.data is None else file.data
    if isinstance(data, dict) and isinstance(data.get("goal"), str):
        data["goal"] = {"description": data["goal"]}
    keys = file.check(_SCHEMA, data)
    # One by one, since a list's schema would stop at its first bad item.
    artifacts = [
        file.check(_ARTIFACT, item, ("output", "artifacts", index))
        for index, item in enumerate(_listed_artifacts(data))
    ]
    file.raise_problems(f"Correct those lines. Only the goal is required. For example:{_EXAMPLE}")
    for warning in file.warnings:
        warn(warning)
    constraints = keys.get("constraints", {})
    return Spec(
        goal=keys["goal"]["description"],
        name=keys.get("metadata", {}).get("name", ""),
        issue=keys["goal"].get("issue_id", ""),
        env=keys.get("context", {}).get("env", {}),
        artifacts={item["path"]: item.get("required", False) for item in artifacts},
        timeout=constraints.get("timeout"),
        max_steps=constraints.get("max_steps") or None,
        more=data,
    )


def _listed_artifacts(data: Any) -> list[Any]:
    output = data.get("output") if isinstance(data, dict) else None
    listed = output.get("artifacts") if isinstance(output, dict) else None
    return listed if isinstance(listed, list) else []
