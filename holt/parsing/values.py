"""Validators for the values of a YAML file. Each takes what people write and returns one form."""

import math
import re
import shlex
import unicodedata
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from voluptuous import Invalid, MultipleInvalid

from holt.durations import parse_duration
from holt.text import suggestion

TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
VARIABLE_NAME = r"[A-Za-z_][A-Za-z0-9_.-]*"
_SHELL_SYNTAX = re.compile(r"[|&;<>()$`*?\n]|^\w+=|^(!|\.|cd|exec|exit|export|source)(\s|$)")
_LONGEST_DURATION = 366 * 86400
_T = TypeVar("_T")


def text(value: Any) -> str:
    if isinstance(value, dict):
        raise Invalid("expected text, not `key: value`; text that holds `: ` needs quotes")
    if not isinstance(value, str):
        raise Invalid("expected text, " + ("but there is none" if value is None else "not a list"))
    if "\0" in value:
        raise Invalid("text cannot hold a NUL character")
    return value


def word(value: Any) -> str:
    """A keyword or number, whatever its letter case or width."""
    return unicodedata.normalize("NFKC", text(value)).strip().lower()


def each(validate: Callable[[Any], _T], items: Iterable[tuple[str | int, Any]]) -> list[_T]:
    """Validate every item, and report all that are wrong, each at its key or index."""
    found, errors = [], []
    for key, item in items:
        try:
            found.append(validate(item))
        except Invalid as error:
            errors.append(Invalid(error.msg, [key]))
    if errors:
        raise MultipleInvalid(errors)
    return found


def one_or_more(validate: Callable[[Any], _T], value: Any) -> list[_T]:
    """A single value stands for a list of one."""
    return each(validate, enumerate(value)) if isinstance(value, list) else [validate(value)]


def texts(value: Any) -> list[str]:
    return one_or_more(text, value)


def boolean(value: Any) -> bool:
    if word(value) not in TRUTH:
        raise Invalid(f"expected true or false, not '{value}'")
    return TRUTH[word(value)]


def number(value: Any) -> float:
    try:
        parsed = float(word(value))
    except ValueError:
        parsed = math.nan
    if not 0 <= parsed < math.inf:
        raise Invalid(f"expected a number such as 2 or 0.5, and not below 0; got '{value}'")
    return parsed


def dollars(value: Any) -> float:
    return number(word(value).removeprefix("$"))


def count(value: Any) -> int:
    if not re.fullmatch(r"\d{1,9}(\.0*)?", word(value)):
        raise Invalid(f"expected a whole number, 0 or more, not '{value}'")
    return int(float(word(value)))


def duration(value: Any) -> float:
    try:
        seconds = parse_duration(unicodedata.normalize("NFKC", text(value)))
    except ValueError as error:
        raise Invalid(str(error)) from error
    if not 0 < seconds <= _LONGEST_DURATION:
        raise Invalid("a duration must be more than zero, and at most a year")
    return seconds


def memory(value: Any) -> float:
    found = re.fullmatch(r"(\d+(?:\.\d+)?)\s*([kmgt]?)i?b?", word(value))
    if not found:
        raise Invalid(f"expected a size such as 512m or 2g, not '{value}'")
    return float(float(found[1]) * 1024 ** " kmgt".index(found[2] or " "))


def one_of(*choices: str) -> Callable[[Any], str]:
    """Accept any of `choices`, in any letter case."""
    by_lower = {choice.lower(): choice for choice in choices}

    def validate(value: Any) -> str:
        if (chosen := word(value)) not in by_lower:
            listed = ", ".join(choices)
            raise Invalid(f"'{value}' is not one of {listed}{suggestion(chosen, choices)}")
        return by_lower[chosen]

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
    """`NAME=value` lines, `- NAME: value` lines or a map. A bare name takes the host's value."""
    if isinstance(value, dict):
        found = each(_variable, ((name, {name: given}) for name, given in value.items()))
    else:
        found = one_or_more(_variable, value)
    return dict(found)


def _variable(item: Any) -> tuple[str, str]:
    if isinstance(item, dict) and len(item) == 1:
        ((name, given),) = item.items()
        if "=" in name:
            raise Invalid("this line holds `: `, so it needs quotes")
    else:
        name, equals, rest = text(item).partition("=")
        name, given = name.strip(), rest if equals else None
    if not re.fullmatch(r"[A-Za-z_][\w.-]*", name):
        raise Invalid(f"'{name}' is not a variable name")
    return name, f"${{{name}}}" if given is None else text(given)


def relative_path(value: Any) -> str:
    parts = [part for part in re.split(r"[/\\]", text(value)) if part not in ("", ".")]
    if value.startswith(("/", "~")) or ".." in parts or ".git" in parts:
        raise Invalid(f"'{value}' must be a path inside the repository")
    return "/".join(parts) or "."
