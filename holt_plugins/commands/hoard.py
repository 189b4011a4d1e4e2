"""`hoard`: the artefacts on the blackboard."""

import dataclasses
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Sequence
from typing import Any

from holt.api import Artefact, Lister
from holt.text import first_line, readable

FIELDS = tuple(field.name for field in dataclasses.fields(Artefact))


class Hoard(Lister):
    """List artefacts, oldest first, or show one."""

    examples = ("holt hoard", "holt hoard 3f2a9c1e -f json")
    uses_instance = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "id", nargs="?", metavar="ID", help="an artefact, or a prefix of its ID"
        )

    def take_action(self, parsed_args: Namespace) -> tuple[Sequence[str], Iterable[Any]]:
        board = self.context.blackboard_for(parsed_args.name)
        if parsed_args.id:
            self.is_single = True
            return FIELDS, [list(board.artefact(parsed_args.id).as_dict().values())]
        if parsed_args.formatter != "table":
            return FIELDS, (list(artefact.as_dict().values()) for artefact in board.artefacts())
        return ("id", "version", "type", "produced_by_role", "payload"), (
            (
                it.id[:8],
                it.version,
                it.type,
                it.produced_by_role,
                first_line(readable(it.payload), 40),
            )
            for it in board.artefacts()
        )
