"""An agent's `mcp_servers`, made ready to start inside its sandbox."""

import re
import shlex
from collections.abc import Mapping
from typing import Any

from voluptuous import Invalid

from holt import untrusted
from holt.config.secrets import sandbox_environment
from holt.errors import HoltError
from holt.jobs.models.trusted import TrustedFiles
from holt.jobs.workbench import Workbench
from holt.parsing.mcp_servers import mcp_servers

_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")
_SHELL_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


def lay(bench: Workbench, files: TrustedFiles) -> dict[str, dict[str, Any]]:
    """The servers as a `.mcp.json` has them: a `command` with `args`, or a `url` with `headers`."""
    servers = bench.agent.options["mcp_servers"]
    if isinstance(servers, str):
        servers = _from_file(files, servers)
    given = sandbox_environment(bench.agent, bench.environ)
    # Most programs hide their variables from a server, which would lose its way to listed hosts.
    inherited = {**bench._context.network.for_launch()[0], **given}
    on_host, inside = files.given
    laid = {}
    for name, written in servers.items():
        laid[name] = server = _expanded(written, given, name)
        if "command" in server:
            folder = files.start_folder(server["command"]) or bench.workdir
            script = _launcher(server["command"], {**inherited, **server["env"]}, folder)
            (on_host / f"{name}.sh").write_text(script, errors="replace")
            laid[name] = {"command": "/bin/sh", "args": [f"{inside}/{name}.sh"]}
    return laid


def _from_file(files: TrustedFiles, written: str) -> Any:
    path = files.find("mcp_servers", written).resolve()
    found = (untrusted.read_object(path.parent, path.name) or {}).get("mcpServers")
    try:
        if not isinstance(found, dict):
            raise Invalid("it has no `mcpServers` object")
        return mcp_servers(found)
    except Invalid as error:
        where = "".join(f"{key}: " for key in error.path)
        raise HoltError(f"invalid {written}", f"{where}{error.msg}.", "Correct it.") from error


def _expanded(value: Any, variables: Mapping[str, str], server: str) -> Any:
    """Fill in `${NAME}` from the agent's `environment`, whose secrets Holt knows and redacts."""

    def value_of(found: re.Match[str]) -> str:
        if found[1] not in variables and found[2] is None:
            raise HoltError(
                f"the MCP server {server} needs {found[1]}",
                "A server gets only the variables that its agent has.",
                f"Give the agent `environment: [{found[1]}]`.",
            )
        return variables.get(found[1]) or found[2] or ""

    if isinstance(value, dict):
        return {key: _expanded(item, variables, server) for key, item in value.items()}
    if isinstance(value, list):
        return [_expanded(item, variables, server) for item in value]
    return _VARIABLE.sub(value_of, value)


def _launcher(command: list[str], variables: Mapping[str, str], folder: str) -> str:
    """A script that starts a server. Its secrets are then in no command line."""
    named = [(name, value) for name, value in variables.items() if _SHELL_NAME.fullmatch(name)]
    exports = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in named)
    return f"{exports}cd {shlex.quote(folder)} && exec {shlex.join(command)}\n"
