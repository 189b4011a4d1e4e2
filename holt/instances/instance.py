"""An instance's identity and its folder under HOLT_HOME."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from holt import formats
from holt.blackboard.keys import FORMAT_VERSION
from holt.errors import HoltError, NotFoundError, UsageError
from holt.files import holt_home, private_folder, write_atomically

if TYPE_CHECKING:
    from holt.blackboard.connection import Connection


def check_name(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?", name):
        raise UsageError(
            f"invalid instance name '{name}'",
            "A name is 1 to 63 lower-case letters, digits and hyphens, with no hyphen at an end.",
            "For example:\n  holt up --name my-project",
        )
    return name


def instances_folder() -> Path:
    return holt_home() / "instances"


@dataclass(frozen=True, kw_only=True, repr=False)
class Instance:
    """One blackboard, orchestrator and set of pups, for one workspace."""

    name: str
    workspace: Path
    runtime: str
    redis_port: int | None = None
    _password: str = ""
    _owner: str = ""  # marks what its sandboxes start; unlike the name, unique on the machine
    _run_id: str = ""
    _started_at_ms: int = 0
    _config_file_digest: str = ""
    _engine: str = ""  # under the docker runtime: a DOCKER_HOST, or the name of a context
    _sandboxes: str = ""  # the names of those that its agents use, between spaces

    _sandbox_options: Mapping[str, Any] = field(default_factory=dict, hash=False)

    def __repr__(self) -> str:
        return f"Instance({self.name!r})"

    @property
    def _folder(self) -> Path:
        return instances_folder() / self.name

    @property
    def _archive(self) -> Path:
        return self._folder / "archive.sqlite"

    def _service_log(self, service: str) -> Path:
        return self._folder / "logs" / f"{service}.log"

    def _job_log(self, role: str, attempt_name: str) -> Path:
        return self._folder / "logs" / "jobs" / role / f"{attempt_name}.log"

    def _connect(self) -> "Connection":
        from holt.blackboard.connection import Connection

        if self.redis_port is None:
            raise HoltError(
                "Redis port not found",
                f"Instance '{self.name}' exists, but its Redis port is missing from "
                + ("its container's labels." if self.runtime == "docker" else "its record."),
                self._restart_steps("Restarting writes it again:"),
            )
        return Connection(self.name, "127.0.0.1", self.redis_port, self._password, self._archive)

    def _restart_steps(self, lead: str) -> str:
        return f"{lead}\n  holt down --name {self.name}\n  holt up --name {self.name}"

    def _save(self) -> None:
        record = {
            "format": FORMAT_VERSION,
            **formats.encode(self),
            "workspace": str(self.workspace),
        }
        text = json.dumps(record, indent=2) + "\n"
        write_atomically(private_folder(self._folder) / "instance.json", text.encode())

    @classmethod
    def _load(cls, name: str) -> Self:
        path = instances_folder() / check_name(name) / "instance.json"
        try:
            record = json.loads(path.read_text())
            if record["format"] > FORMAT_VERSION:
                refusal = newer_format(name, record["format"])
                refusal.workspace = record.get("workspace")
                raise refusal
            known = {key: record[key] for key in formats.names(cls) if key in record}
            place = {"name": name, "workspace": Path(record["workspace"])}
            return formats.decode(cls, known | place)
        except FileNotFoundError:
            raise NotFoundError(
                f"instance '{name}' not found",
                "No instance has that name.",
                f"See which exist, or start it:\n  holt list\n  holt up --name {name}",
            ) from None
        except (ValueError, KeyError, TypeError) as error:
            raise HoltError(
                f"instance '{name}' has a damaged record",
                f"{path} cannot be read ({error}).",
                "Repair that file, or move its folder away. The data beside it is untouched.",
            ) from error


formats.declare(
    Instance,
    "name workspace runtime redis_port password=_password owner=_owner run_id=_run_id "
    "started_at_ms=_started_at_ms config_file_digest=_config_file_digest engine=_engine "
    "sandboxes=_sandboxes",
    optional="sandbox_options=_sandbox_options",
)


class NewerFormat(HoltError):
    workspace: str | None = None


def newer_format(name: str, found: object) -> NewerFormat:
    return NewerFormat(
        f"instance '{name}' was made by a newer holt",
        f"Its data has format {found}, and this holt reads up to {FORMAT_VERSION}. "
        "Nothing was changed.",
        "Upgrade holt.",
    )
