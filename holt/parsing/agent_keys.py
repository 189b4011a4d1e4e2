"""Checks an agent's keys that were given as flags, by the rules that holt.yml has for them."""

from collections.abc import Mapping
from typing import Any

from voluptuous import Invalid

from holt import plugins
from holt.errors import UsageError
from holt.parsing import values as v


def checked_keys(driver: str, given: Mapping[str, str]) -> dict[str, Any]:
    rules: dict[str, Any] = {}
    if driver and "key_variable" in (options := plugins.load(plugins.DRIVERS, driver).options):
        rules = {**options, "command": v.command}
    found = {}
    for key, value in given.items():
        flag = "--agent-command" if key == "command" else f"--{key.replace('_', '-')}"
        if key not in rules:
            raise UsageError(
                f"{flag} needs --agent acp or --agent cli",
                "It describes a program that Holt does not know.",
                "Add one of those, or leave it out.",
            )
        try:
            found[key] = rules[key](value)
        except Invalid as error:
            raise UsageError(f"invalid {flag}", f"{error.msg}.", "Correct it.") from error
    return found
