"""`gate`: runs the team's gates on any commit."""

from argparse import ArgumentParser, Namespace, _ActionsContainer
from collections.abc import Iterable, Sequence
from typing import Any

from holt.api import Lister
from holt.errors import EXIT_WAITING


def add_gate_flags(parser: _ActionsContainer) -> None:
    """The flags that `gate` and `verify --rerun` share."""
    parser.add_argument(
        "--allow",
        action="append",
        default=[],
        metavar="PATH",
        help="let the change touch this protected path; may be repeated",
    )
    parser.add_argument("--sandbox", default="", help="run every gate in this sandbox")


class Gate(Lister):
    """Run the team's gates on a commit, and attach a receipt. Needs no instance.

    The gates are those of the base's holt.yml. Exits with 1 if one is against it, 3 for a doubt.
    """

    topic = "everyday commands"
    examples = ("holt gate", "holt gate feature --base origin/main")

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "ref",
            metavar="REF",
            nargs="?",
            default="HEAD",
            help="a commit or a workflow (default: HEAD)",
        )
        parser.add_argument(
            "--base",
            default="",
            metavar="REF",
            help="what it will be merged into (default: the main branch, or on it the parent)",
        )
        parser.add_argument(
            "--accept-doubts", action="store_true", help="settle the gates' doubts in your name"
        )
        add_gate_flags(parser)

    def take_action(self, parsed_args: Namespace) -> tuple[Sequence[str], Iterable[Sequence[Any]]]:
        from holt.service.gating import gate

        self.check_columns(parsed_args, columns := ("gate", "verdict", "summary"))
        done = gate(
            self.context.service(),
            parsed_args.ref,
            parsed_args.base,
            allow=parsed_args.allow,
            sandbox=parsed_args.sandbox,
            accept_doubts=parsed_args.accept_doubts,
        )
        self.exit_code = done.exit_code
        for it in done.verdicts:
            if it.is_against:
                self.say(f"✗ {it.gate} {it.verdict}: {it.summary}\n{it.feedback}".rstrip())
            elif it.verdict == "skipped":
                self.warn(f"{it.gate} was {it.summary}.")
        for remark in done.remarks:
            self.say(f"{remark}.")
        if done.has_receipt:
            self.say(f"✓ {done.commit[:12]} passed, and has a receipt")
        elif done.exit_code == EXIT_WAITING:
            self.say("Read those lines. If they are honest, run this again with --accept-doubts.")
        rows = [(it.gate, it.verdict, it.summary) for it in done.verdicts]
        return columns, rows
