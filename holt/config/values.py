"""Validators for the values of a YAML file. Each takes what people write and returns one form."""

import math
import re
import shlex
from collections.abc import Callable
from typing import Any

from voluptuous import Invalid

from holt.config.yaml_file import suggestion
from holt.durations import parse_duration

_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_SHELL_SYNTAX = re.compile(r"[|&;<>()$`*?\n]|^\w+=")


def text(value: Any) -> str:
    if not isinstance(value, str):
        raise Invalid("expected text")
    if "\0" in value:
        raise Invalid("text cannot hold a NUL character")
    return value


def texts(value: Any) -> list[str]:
    """A list of texts. One text stands for a list of one."""
    return [text(item) for item in (value if isinstance(value, list) else [value])]


def boolean(value: Any) -> bool:
    if text(value).strip().lower() not in _TRUTH:
        raise Invalid(f"expected true or false, not '{value}'")
    return _TRUTH[value.strip().lower()]


def number(value: Any) -> float:
    try:
        parsed = float(text(value))
    except ValueError:
        parsed = math.nan
    if not 0 <= parsed < math.inf:
        raise Invalid(f"expected a number, 0 or more, not '{value}'")
    return parsed


def count(value: Any) -> int:
    if not re.fullmatch(r"\d{1,9}(\.0*)?", text(value).strip()):
        raise Invalid(f"expected a whole number, 0 or more, not '{value}'")
    return int(float(value))


def duration(value: Any) -> float:
    try:
        seconds = parse_duration(text(value))
    except ValueError as error:
        raise Invalid(str(error)) from error
    if seconds <= 0:
        raise Invalid("a duration must be more than zero")
    return seconds


def memory(value: Any) -> float:
    found = re.fullmatch(r"(\d+(?:\.\d+)?)\s*([kmgt]?)i?b?", text(value).strip().lower())
    if not found:
        raise Invalid(f"expected a size such as 512m or 2g, not '{value}'")
    return float(float(found[1]) * 1024 ** " kmgt".index(found[2] or " "))


def one_of(*choices: str) -> Callable[[Any], str]:
    """Accept any of `choices`, in any letter case."""
    by_lower = {choice.lower(): choice for choice in choices}

    def validate(value: Any) -> str:
        if (word := text(value).strip().lower()) not in by_lower:
            listed = ", ".join(choices)
            raise Invalid(f"'{value}' is not one of {listed}{suggestion(word, choices)}")
        return by_lower[word]

    return validate


def command(value: Any) -> list[str]:
    """An argument list. One string is split into words, or runs in `sh` if it needs a shell."""
    if isinstance(value, list):
        words = texts(value)
    elif _SHELL_SYNTAX.search(line := text(value).strip()):
        words = ["sh", "-c", line]
    else:
        try:
            words = shlex.split(line, comments=False)
        except ValueError as error:
            raise Invalid(f"cannot split the command: {str(error).lower()}") from error
    if not words or not words[0]:
        raise Invalid("a command cannot be empty")
    return words


def environment(value: Any) -> dict[str, str]:
    """`NAME=value` lines or a map. A bare name takes the host's value."""
    if isinstance(value, dict):
        pairs = list(value.items())
    else:
        split = (item.partition("=") for item in texts(value))
        pairs = [(name.strip(), rest if equals else None) for name, equals, rest in split]
    for name, _ in pairs:
        if not re.fullmatch(r"[A-Za-z_][\w.-]*", name):
            raise Invalid(f"'{name}' is not a variable name")
    return {name: f"${{{name}}}" if given is None else text(given) for name, given in pairs}


def relative_path(value: Any) -> str:
    parts = [part for part in re.split(r"[/\\]", text(value)) if part not in ("", ".")]
    if value.startswith(("/", "~")) or ".." in parts or ".git" in parts:
        raise Invalid(f"'{value}' must be a path inside the repository")
    return "/".join(parts) or "."
