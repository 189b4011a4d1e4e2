"""Flags and arguments that carry a goal, other text or a budget."""

import os
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace

from holt.api import UsageError
from holt.files import read_up_to
from holt.service.texts import EXAMPLE, MAX_GOAL_BYTES, checked_goal, checked_text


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
            "Say what you want done, as TEXT or with --goal-file FILE (- reads stdin).",
            f"For example:\n  holt forage {EXAMPLE}\n\nAdd --wait to follow the work to its end.",
        )
    return checked_goal(data)


def read_text(argument: str, label: str = "TEXT") -> str:
    """An answer or feedback, from an argument or, for `-`, from stdin."""
    return checked_text(_read_file("-") if argument == "-" else os.fsencode(argument), label)


def add_budget_flags(parser: ArgumentParser, meaning: str) -> None:
    for flag, unit in (("--budget-usd", "N dollars"), ("--budget-minutes", "N minutes of work")):
        parser.add_argument(flag, type=_amount, metavar="N", help=meaning.format(unit))


def add_allow_flag(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--allow",
        action="append",
        default=[],
        metavar="PATH",
        help="let it change this protected path (repeatable)",
    )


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
