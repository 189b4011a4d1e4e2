"""`wait`: follows a workflow to its end."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import Any

from holt.api import ShowOne
from holt.service import workflows
from holt_plugins.commands.status import FIELDS, workflow_row
from holt_plugins.views.following import follow


class Wait(ShowOne):
    """Follow a workflow to its end, and exit by its outcome. Ctrl-C leaves it running."""

    topic = "everyday commands"
    examples = ("holt wait 3f2a9c1e", "holt wait 3f2a9c1e -f value -c branch")
    uses_instance = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("id", metavar="ID", help="the workflow, or a prefix of its ID")

    def take_action(self, parsed_args: Namespace) -> tuple[Sequence[str], Sequence[Any]]:
        service = self.context.service(parsed_args.name)
        cursor = service.board.cursor()  # before the state is read, so that nothing falls between
        workflow_id = workflows.find(service, parsed_args.id).id
        ended, self.exit_code = follow(self, service, workflow_id, cursor)
        return FIELDS, workflow_row(service, ended, whole=parsed_args.formatter != "table")
