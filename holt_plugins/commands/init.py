"""`init`: writes a team that works on this machine at once."""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping, Sequence
from typing import Any

from holt import plugins
from holt.api import Lister, UsageError
from holt_plugins.commands.agent_flags import add_agent_flags, agent_keys


class Init(Lister):
    """Write holt.yml at the root of this repository.

    With --agent, the team is a coder, a gate for each project's tests, and a reviewer. Without it,
    the coder is an example script that needs no key.
    """

    topic = "everyday commands"
    examples = (
        "holt init",
        "holt init --agent claude",
        "holt init --force --agent codex --image node:22",
        "holt init --agent acp --agent-command my-agent --key-variable OPENAI_API_KEY",
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        drivers = ("claude", "codex", "acp", "cli")
        parser.add_argument("--agent", choices=drivers, help="who codes and reviews")
        add_agent_flags(parser)
        parser.add_argument(
            "--sandbox",
            choices=("bwrap", "docker", "kubernetes", "none"),
            help="where that team runs (default: bwrap if it works here, else docker)",
        )
        parser.add_argument(
            "--image", help="that team's image, in Docker unless --sandbox says kubernetes"
        )
        parser.add_argument(
            "--pre-commit", action="store_true", help="add a gate that runs .pre-commit-config.yaml"
        )
        parser.add_argument(
            "--force", action="store_true", help="replace holt.yml and the example that init wrote"
        )

    def take_action(self, parsed_args: Namespace) -> tuple[Sequence[str], Sequence[Any]]:
        from holt.parsing.agent_keys import checked_keys
        from holt_plugins.starter.writing import write_team

        _check_flags(parsed_args)
        keys = checked_keys(parsed_args.agent or "", agent_keys(parsed_args))
        written = write_team(
            self.context.service(),
            driver=parsed_args.agent or "",
            sandbox=parsed_args.sandbox or "",
            image=parsed_args.image or "",
            keys=keys,
            force=parsed_args.force,
            pre_commit=parsed_args.pre_commit,
        )
        first = _first_steps(parsed_args.agent, keys) if parsed_args.agent else ""
        if parsed_args.sandbox == "kubernetes":
            first += "  holt doctor    # tries each agent's pod in your cluster\n"
        elif parsed_args.agent:
            first += "  holt doctor    # runs `setup` and the gates on HEAD\n"
        if written.to_commit:
            first += f"  git commit {' '.join(written.to_commit)}\n"
        goal = "WHAT YOU WANT DONE" if parsed_args.agent else "hello world"
        self.say(f'✓ Next:\n{first}  holt up\n  holt forage --wait "{goal}"')
        return ("path", "action"), written.actions


def _check_flags(flags: Namespace) -> None:
    if not flags.agent and (flags.sandbox or flags.image):
        raise UsageError(
            "--sandbox and --image need --agent",
            "They say where a team of coding agents runs.",
            "Add --agent claude or --agent codex.",
        )
    if flags.pre_commit and not flags.agent:
        raise UsageError(
            "--pre-commit needs --agent",
            "It adds a gate to a team of coding agents.",
            "Add --agent claude or --agent codex.",
        )
    if flags.image and flags.sandbox not in (None, "docker", "kubernetes"):
        raise UsageError(
            f"--image cannot go with --sandbox {flags.sandbox}",
            "An image runs only in Docker or on Kubernetes.",
            "Leave out one of the two.",
        )


def _first_steps(name: str, keys: Mapping[str, Any]) -> str:
    """What is still missing: the agents' command, or a key."""
    driver = plugins.load(plugins.DRIVERS, name)
    if driver.needs_command and "command" not in keys:
        return "  # in holt.yml, give Coder and Reviewer their `command`\n"
    names = [keys["key_variable"]] if "key_variable" in keys else driver.credentials
    if not names or any(os.environ.get(name) for name in names):
        return ""
    others = f"    # or {', or '.join(names[1:])}" if names[1:] else ""
    return f"  export {names[0]}=...{others}\n"
