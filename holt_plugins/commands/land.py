"""`land`: puts results on a branch, through the merge queue."""

import dataclasses
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Sequence
from typing import Any

from holt.api import Lister
from holt.service import advice, landing, workflows
from holt.service.base import Service
from holt_plugins.commands.several import add_ids, check_ids
from holt_plugins.views.following import exit_status
from holt_plugins.views.progress import Progress
from holt_plugins.views.tables import shorten_ids

_FIELDS = tuple(field.name for field in dataclasses.fields(landing.Landed))


class Land(Lister):
    """Merge results into a branch, which moves only to trees that the gates have passed.

    Each result is put on the branch's tip and gated there. A conflict or a rejection goes back to
    its writer. A branch that you have checked out moves as by `git merge --ff-only`.
    """

    topic = "everyday commands"
    examples = ("holt land last", "holt land --all", "holt land 3f2a9c1e 7c01d2aa --onto release")
    uses_instance = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_ids(parser, "every result that is not merged, oldest first")
        parser.add_argument(
            "--onto",
            default="",
            metavar="BRANCH",
            help="where to land (default: the branch that the goal was set on)",
        )

    def take_action(self, parsed_args: Namespace) -> tuple[Sequence[str], Iterable[Any]]:
        check_ids(parsed_args, "land")
        self.check_columns(parsed_args, _FIELDS)
        service = self.context.service(parsed_args.name)
        ids = [workflows.find(service, it).id for it in parsed_args.ids] or landing.unlanded(
            service
        )
        try:
            with Progress(self, service, ids, lands=True) as view:
                results = landing.land(service, ids, parsed_args.onto, view.show)
        except KeyboardInterrupt:
            self.say("\nThe queue carries on. Run the same command to come back.")
            raise
        self.say("\n".join(_ending(service, it) for it in results) or "There is nothing to land.")
        self.exit_code = exit_status(it.status for it in results)
        rows = [list(dataclasses.astuple(it)) for it in results]
        if parsed_args.formatter == "table" and not parsed_args.columns:
            shorten_ids(rows, *map(_FIELDS.index, ("workflow_id", "commit")))
        return _FIELDS, rows


def _ending(service: Service, result: landing.Landed) -> str:
    short = result.workflow_id[:8]
    if result.commit:
        return f"✓ {short} landed as {result.commit[:8]}" + f" ({result.reason})" * bool(
            result.reason
        )
    state = workflows.state(service, result.workflow_id)
    steps = advice.next_steps(service, state) if state.landing else []
    mark = "⏳" if result.status == "waiting" else "✗"
    return "\n  ".join([f"{mark} {short} has not landed: {result.reason}", *steps])
