"""What a person gives a workflow: its goal, other text, a budget, and a clean tree."""

import os
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from pathlib import Path

from holt.api import Blackboard, Command, HoltError, UsageError, Workspace
from holt.blackboard.configs import Configs
from holt.files import read_up_to
from holt.jobs.secrets import Secrets
from holt.text import from_bytes, readable
from holt.workspace.scaffold import split_changes

MAX_GOAL_BYTES = 4 * 1024 * 1024
_EXAMPLE = '--goal "Add a --json flag to the export command"'
_MOST_LISTED = 20


def read_goal(parsed_args: Namespace) -> str:
    """The goal, byte for byte. Empty if it is still to be made from an issue or a plan."""
    if parsed_args.goal is not None:
        data = os.fsencode(parsed_args.goal)
    elif parsed_args.goal_file is not None:
        data = _read_file(parsed_args.goal_file)
    elif parsed_args.issue or parsed_args.plan:
        return ""
    else:
        raise UsageError(
            "required flag --goal not provided",
            "Say what you want done, with --goal TEXT or --goal-file FILE (- reads stdin).",
            f"For example:\n  holt forage {_EXAMPLE}\n\nAdd --wait to follow the work to its end.",
        )
    return checked_goal(data)


def checked_goal(data: bytes) -> str:
    if len(data) > MAX_GOAL_BYTES:
        raise HoltError(
            "goal is too large",
            f"A goal may have up to {MAX_GOAL_BYTES >> 20} MiB, and this one has more.",
            "Commit the long material to the repository, and name its path in the goal.",
        )
    goal = from_bytes(data)
    if not readable(goal).strip():
        raise UsageError(
            "goal cannot be empty",
            "The agents need something to work on.",
            f"For example:\n  {_EXAMPLE}",
        )
    return goal


def checked_text(argument: str, label: str) -> str:
    """An answer or feedback, from an argument or from stdin, within the size of a goal."""
    data = _read_file("-") if argument == "-" else os.fsencode(argument)
    text = readable(from_bytes(data))
    if not text.strip() or len(data) > MAX_GOAL_BYTES:
        limit = f"It must say something, in at most {MAX_GOAL_BYTES >> 20} MiB."
        raise UsageError(f"{label} is empty or too large", limit, "Try again with other text.")
    return text


def without_secrets(command: Command, board: Blackboard, texts: list[str]) -> list[str]:
    """The one exception to storing text as it was given: a secret pasted into it."""
    configs = Configs(board._link)
    digest = configs.current_digest()
    secrets = Secrets.of(configs[digest].agents.values(), os.environ, configs.variables(digest))
    if (redacted := secrets.redact(texts)) != texts:
        command.warn("the text held the value of a secret variable, which is stored as [redacted].")
    return redacted


def add_budget_flags(parser: ArgumentParser, meaning: str) -> None:
    for flag, unit in (("--budget-usd", "N dollars"), ("--budget-minutes", "N minutes of work")):
        parser.add_argument(flag, type=_amount, metavar="N", help=meaning.format(unit))


def _amount(text: str) -> float:
    try:
        amount = float(text.removeprefix("$"))
    except ValueError:
        amount = -1
    if not 0 <= amount < 1e9:
        raise ArgumentTypeError(f"expected a number, 0 or more, not '{text}'")
    return amount


def _read_file(name: str) -> bytes:
    if name == "-":
        return sys.stdin.buffer.read(MAX_GOAL_BYTES + 1)
    return read_up_to(name, MAX_GOAL_BYTES, "the goal file")


def has_own_changes(
    workspace: Workspace, say: Callable[[str], None], *, allowed: bool, plan: Path | None
) -> bool:
    """Whether the working tree differs from HEAD. Unless that is allowed, it is an error."""
    changes, from_init = split_changes(workspace)
    if plan:  # it travels as an artefact, so it need not be committed
        changes = [it for it in changes if not _is_only(workspace, it[1], plan.resolve())]
    if changes and not allowed:
        raise HoltError(
            "Git workspace is not clean",
            "\n\n".join(
                _listing(heading, [it for it in changes if (it[0] == "??") == untracked])
                for heading, untracked in (
                    ("Uncommitted changes", False),
                    ("Untracked files", True),
                )
            ).strip("\n"),
            "Agents start from your last commit. Commit or stash first:\n"
            '  git add -A && git commit -m "..."\n'
            "  git stash --include-untracked\n\n"
            "Or start from the working tree as it is:\n  holt forage --allow-dirty ...",
        )
    if from_init:
        say(f"Reminder: commit what `holt init` wrote: {', '.join(from_init)}")
    return bool(changes)


def _is_only(workspace: Workspace, path: str, file: Path) -> bool:
    """Whether a changed path is this file, or an untracked folder with nothing else in it."""
    inside = [path]
    if path.endswith("/") and file.is_relative_to(workspace.root / path):
        inside = workspace._git.paths("ls-files", "-zo", "--exclude-standard", "--", path)
    return [workspace.root / each for each in inside] == [file]


def _listing(heading: str, changes: list[tuple[str, str]]) -> str:
    lines = [f"{status} {path}" for status, path in changes[:_MOST_LISTED]]
    if len(changes) > _MOST_LISTED:
        lines.append(f"   and {len(changes) - _MOST_LISTED} more")
    return "\n".join([f"{heading}:", *lines]) if lines else ""
