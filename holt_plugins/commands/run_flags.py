"""The flags that `run` and `solve` share."""

import os
import re
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from holt.api import UsageError
from holt.service.records import DEFAULT_OUT, LOG_LEVELS
from holt_plugins.commands.agent_flags import add_agent_flags, agent_keys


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
    add_agent_flags(parser)
    add(
        "--mount",
        action="append",
        default=[],
        type=Path,
        metavar="DIR",
        help="a folder of yours that the job may read, such as its agent's (repeatable)",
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
    """The shared flags, as fields of a `RunRequest`."""
    names = ("out", "agent", "image", "sandbox", "role", "mode", "log_level")
    return {name: getattr(parsed_args, name) for name in names} | {
        "env": parse_variables(parsed_args.env),
        "agent_keys": agent_keys(parsed_args),
        "mounts": parsed_args.mount,
    }


def parse_variables(flags: Iterable[str]) -> dict[str, str]:
    from holt.parsing.values import VARIABLE_NAME

    variables = {}
    for item in (item for flag in flags for item in _items(flag, VARIABLE_NAME)):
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


def _items(flag: str, name_pattern: str) -> list[str]:
    """A comma separates variables, unless no `NAME=` follows it or the flag is in quotes."""
    if len(flag) > 1 and flag[0] == flag[-1] == '"':
        return [flag[1:-1]]
    return re.split(f",(?={name_pattern}=)" if "=" in flag else ",", flag)
