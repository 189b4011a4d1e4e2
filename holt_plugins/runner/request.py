"""What a run is asked to do, and the flags that say so. Light enough for `--help`."""

import os
import re
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from holt.api import UsageError

DEFAULT_OUT = "holt-output"
LOG_LEVELS = ("debug", "info", "progress", "minimal")
VARIABLE_NAME = r"[A-Za-z_][A-Za-z0-9_.-]*"


@dataclass(frozen=True, kw_only=True)
class RunRequest:
    """With no `workspace`, it is the repository that holds the current folder, or that folder.

    `commit` replaces its working tree as the base. `required` adds to the spec's required
    artifacts, and `metadata` to the manifest's. `write_context` makes the `context` folder, once
    the output folder is the run's own.
    """

    goal: str = ""
    spec: Path | None = None
    name: str = ""
    workspace: Path | None = None
    commit: str = ""
    context: Path | None = None
    write_context: Callable[[], None] | None = None
    out: Path = Path(DEFAULT_OUT)
    agent: str = ""
    image: str = ""
    sandbox: str = ""
    role: str = ""
    mode: str = ""
    env: Mapping[str, str] = field(default_factory=dict)
    log_level: str = "progress"
    required: Sequence[str] = ()
    metadata: Mapping[str, str] = field(default_factory=dict)


def add_run_arguments(parser: ArgumentParser) -> None:
    """The flags that `run` and `solve` share: where the output goes, who does the job, and how."""
    add = parser.add_argument
    add(
        "-o",
        "--out",
        type=Path,
        default=Path(DEFAULT_OUT),
        metavar="DIR",
        help=f"the output folder (default: ./{DEFAULT_OUT})",
    )
    add(
        "--agent",
        "--agent-bundle",
        default="",
        help="a driver, an agent of holt.yml, a bundle's path, URL or alias, or `default`",
    )
    add("-i", "--image", default="", help="run in this Docker image")
    add("--sandbox", default="", help="bwrap, docker or none (default: holt.yml's, else bwrap)")
    add("-r", "--role", default="", help="the prompt's role: developer, architect or default")
    add("--mode", default="", help="the prompt's mode: solve, pr-fix, review or plan")
    add(
        "-e",
        "--env",
        action="append",
        default=[],
        metavar="NAME[=VALUE]",
        help="a variable for the agent; a bare name takes your value (repeatable). "
        "It is redacted only if its name or value looks secret",
    )
    add(
        "--log-level",
        type=str.lower,
        choices=LOG_LEVELS,
        default="progress",
        help="how much to print (default: progress)",
    )


def run_arguments(parsed_args: Namespace) -> dict[str, Any]:
    """Those flags, as fields of a `RunRequest`."""
    names = ("out", "agent", "image", "sandbox", "role", "mode", "log_level")
    return {name: getattr(parsed_args, name) for name in names} | {
        "env": parse_variables(parsed_args.env)
    }


def parse_variables(flags: Iterable[str]) -> dict[str, str]:
    variables = {}
    for item in (item for flag in flags for item in _items(flag)):
        name, equals, value = item.partition("=")
        if not re.fullmatch(VARIABLE_NAME, name):
            raise UsageError(
                "invalid --env", f"'{name}' is not a variable name.", "Write --env NAME=VALUE."
            )
        if not equals and name not in os.environ:
            raise UsageError(
                f"{name} is not set",
                f"--env {name} passes on your own value, and you have none.",
                f"Export it, or write --env {name}=VALUE.",
            )
        variables[name] = value if equals else os.environ[name]
    return variables


def _items(flag: str) -> list[str]:
    """A comma separates variables, unless no `NAME=` follows it or the flag is in quotes."""
    if len(flag) > 1 and flag[0] == flag[-1] == '"':
        return [flag[1:-1]]
    return re.split(f",(?={VARIABLE_NAME}=)" if "=" in flag else ",", flag)
