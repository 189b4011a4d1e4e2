"""Describes all that a program written against holt can rely on, as plain data.

A release's description is saved once, by running this file under that release:
    python -m tests.api.release.surface > tests/api/release/COMMIT/surface.json
"""

import argparse
import dataclasses
import inspect
import json
import sys

from holt import api, plugins, testing
from holt.cli.app import HoltApp
from holt.config import schema
from tests.api.release.tour import tour


def parameters(function):
    described = inspect.signature(function).parameters.values()
    return [
        {"name": it.name, "kind": it.kind.name, "required": it.default is it.empty}
        for it in described
        if not it.name.startswith("_")
    ]


def members(public):
    """Each member that holt defines, with its parameters if it can be called."""
    found = {}
    for owner in (it for it in reversed(public.__mro__) if it.__module__.startswith("holt")):
        for name in (*getattr(owner, "__annotations__", ()), *vars(owner)):
            if not name.startswith("_"):
                value = getattr(public, name, None)
                found[name] = (
                    parameters(value) if inspect.isroutine(value) and callable(value) else None
                )
    if dataclasses.is_dataclass(public) or public.__name__ in CONSTRUCTED:
        found["__init__"] = parameters(public.__init__)
    return found


# The others with a constructor of their own are made by holt alone.
CONSTRUCTED = ("AppContext", "HoltError", "HostProcess", "Project", "Sandbox")


def names():
    return {
        f"{module.__name__}.{name}": members(getattr(module, name))
        for module in (api, testing)
        for name in module.__all__
    }


def arguments(parser):
    found = {}
    for position, action in enumerate(parser._get_positional_actions()):
        found[f"#{position}"] = action
    found |= parser._option_string_actions
    return {
        name: {
            "takes_value": action.nargs != 0,
            "required": action.required and action.nargs not in ("*", "?", argparse.REMAINDER),
            "choices": sorted(action.choices) if action.choices else None,
        }
        for name, action in found.items()
    }


def commands():
    app = HoltApp()
    own = (it for it in plugins.available(plugins.COMMANDS).items() if plugins.is_built_in(it[1]))
    found = {name: arguments(app.build_command(name.split())[1]) for name, _ in own}
    return {"": arguments(app.parser), **found}


def keys(rules, prefix=""):
    for key, rule in rules.items():
        yield f"{prefix}{key}"
        if isinstance(rule, dict):
            yield from keys(rule, f"{prefix}{key}.")


def config_keys():
    found = [*keys(schema.TOP), *keys(schema.AGENT, "agent.")]
    for name in plugins.available(plugins.DRIVERS):
        found += keys(plugins.load(plugins.DRIVERS, name).options, f"driver {name}: ")
    return sorted(found)


def plugin_names():
    groups = (plugins.DRIVERS, plugins.SANDBOXES, plugins.PUBLISHERS)
    return sorted(f"{group}: {name}" for group in groups for name in plugins.available(group))


if __name__ == "__main__":
    parts = (names, commands, config_keys, plugin_names, tour)
    lines = []
    for part in parts:  # one entry a line, which keeps the file readable and small
        found = part()
        entries = found.items() if isinstance(found, dict) else ((it, None) for it in found)
        body = ",\n".join(f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in entries)
        lines.append(f'"{part.__name__}": {{\n{body}\n}}')
    sys.stdout.write("{" + ",\n".join(lines) + "}\n")
