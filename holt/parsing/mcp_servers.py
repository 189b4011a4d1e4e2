"""Validates an agent's `mcp_servers`, which are written as in a `.mcp.json`."""

import re
from typing import Any

from voluptuous import Invalid

from holt.parsing import values as v

_LOCAL, _REMOTE = {"type", "command", "args", "env"}, {"type", "url", "headers"}


def mcp_servers(value: Any) -> str | dict[str, dict[str, Any]]:
    """Servers by name, or the path of a JSON file that holds them."""
    if not isinstance(value, dict):
        return v.text(value)
    for name in value:
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
            raise Invalid("a server's name is 1 to 64 letters, digits, _ or -", [name])
    return dict(zip(value, v.each(_server, value.items()), strict=True))


def _server(entry: Any) -> dict[str, Any]:
    if not isinstance(entry, dict) or ("command" in entry) == ("url" in entry):
        raise Invalid("expected either a `command` or a `url`")
    known = _REMOTE if "url" in entry else _LOCAL
    if unknown := sorted(entry.keys() - known):
        raise Invalid(f"unknown key '{unknown[0]}'; here the keys are {', '.join(sorted(known))}")
    if "url" in entry:
        kind = v.one_of("http", "sse")(entry.get("type", "http"))
        headers = _table(entry.get("headers"), r"[\w-]+")
        return {"type": kind, "url": v.text(entry["url"]), "headers": headers}
    given = entry["command"]
    # Beside `args`, a command is one word, even with spaces in it.
    command = [v.text(given), *v.texts(entry["args"])] if "args" in entry else v.command(given)
    return {"command": command, "env": _table(entry.get("env"), r"[A-Za-z_][A-Za-z0-9_]*")}


def _table(value: Any, name_pattern: str) -> dict[str, str]:
    if not isinstance(value := value or {}, dict):
        raise Invalid("expected `env` and `headers` as {NAME: value}")
    if wrong := [name for name in value if not re.fullmatch(name_pattern, name)]:
        raise Invalid(f"'{wrong[0]}' cannot be the name of a variable or a header")
    return {name: v.text(text) for name, text in value.items()}
