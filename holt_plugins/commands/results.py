"""`diff` and `apply`: looking at a workflow's result, and taking it."""

import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import Any

from holt.api import Command, ShowOne
from holt.service import applying, results
from holt.text import printable

_COLOURS = {"+": "32", "-": "31", "@": "36", "d": "1"}


def _add_id(parser: ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="the workflow, or a prefix of its ID")


class Diff(Command):
    """Show what a workflow changed, as a patch.

    Given the ID of one version, an approval or a job, it shows that instead. While a writer is
    running, it shows the work so far.
    """

    topic = "everyday commands"
    examples = ("holt diff 3f2a9c1e", "holt diff 3f2a9c1e --stat")
    uses_instance = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        _add_id(parser)
        parser.add_argument("--stat", action="store_true", help="list the files, not the lines")

    def take_action(self, parsed_args: Namespace) -> None:
        on_terminal = self.app.stdout.isatty()
        form = "stat" if parsed_args.stat else "text" if on_terminal else "binary"
        patch = results.diff(self.context.service(parsed_args.name), parsed_args.id, form)
        if not on_terminal:  # exact, so that `git apply` can take it
            sys.stdout.buffer.write(patch)
            return
        for line in printable(patch.decode(errors="replace")).splitlines():
            colour = None if os.environ.get("NO_COLOR") else _COLOURS.get(line[:1])
            print(f"\033[{colour}m{line}\033[0m" if colour else line, file=self.app.stdout)


class Apply(ShowOne):
    """Merge a workflow's result into the current branch. On a conflict, nothing changes."""

    topic = "everyday commands"
    examples = ("holt apply 3f2a9c1e",)
    uses_instance = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        _add_id(parser)

    def take_action(self, parsed_args: Namespace) -> tuple[Sequence[str], Sequence[Any]]:
        done = applying.apply(self.context.service(parsed_args.name), parsed_args.id)
        workflow, on = done.workflow, done.branch or "a detached HEAD"
        self.say(f"✓ {workflow.branch}: {done.action}, on {on} in {done.root}")
        fields = ("workflow_id", "branch", "commit", "action", "head")
        return fields, (workflow.id, workflow.branch, workflow.commit, done.action, done.head)
