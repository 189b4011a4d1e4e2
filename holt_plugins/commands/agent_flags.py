"""The flags that describe an `acp` or `cli` agent, for `init`, `run` and `solve`."""

from argparse import ArgumentParser, Namespace

_KEYS = {
    "command": "the program and its arguments",
    "key_variable": "the variable that holds its key",
    "base_url_variable": "the variable in which it looks for its provider's URL",
}


def add_agent_flags(parser: ArgumentParser) -> None:
    for key, meaning in _KEYS.items():
        parser.add_argument(
            "--agent-command" if key == "command" else f"--{key.replace('_', '-')}",
            dest=f"agent_{key}",
            metavar="COMMAND" if key == "command" else "NAME",
            help=f"for --agent acp or cli: {meaning}",
        )


def agent_keys(parsed_args: Namespace) -> dict[str, str]:
    """The flags that were given, as an agent's keys in holt.yml."""
    given = {key: getattr(parsed_args, f"agent_{key}") for key in _KEYS}
    return {key: value for key, value in given.items() if value is not None}
