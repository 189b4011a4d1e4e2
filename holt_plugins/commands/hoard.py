"""`hoard` and `unearth`: the artefacts on the blackboard."""

import dataclasses
import itertools
import json
import sys
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Sequence
from typing import Any

from holt.api import Artefact, Command, Lister
from holt.durations import format_duration
from holt.service import history
from holt.service.ids import artefact_ids
from holt.text import first_line, printable, readable, to_bytes
from holt_plugins.commands.completion import offer
from holt_plugins.commands.filters import add_filters, limit, read_filters

FIELDS = tuple(field.name for field in dataclasses.fields(Artefact))
_BRIEF = ("ID", "VER", "TYPE", "BY", "AGE", "PAYLOAD")
_DAY = 86400
json_line = json.JSONEncoder(separators=(",", ":")).encode  # ASCII, so safe on any terminal


def _add_id(parser: ArgumentParser, **more: Any) -> None:
    meaning = "an artefact, or a prefix of its ID"
    offer(parser.add_argument("id", metavar="ID", help=meaning, **more), artefact_ids)


class Hoard(Lister):
    """List artefacts, oldest first, or show one as JSON."""

    topic = "looking closer"
    examples = (
        "holt hoard --type 'Code*' --agent Coder --since 1h",
        "holt hoard --limit 20 -o jsonl",
        "holt hoard 3f2a9c1e",
    )
    uses_instance = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        _add_id(parser, nargs="?")
        parser.add_argument(
            "-o",
            "--output",
            choices=("default", "jsonl"),
            default="default",
            help="jsonl streams one whole artefact a line",
        )
        parser.add_argument("--limit", type=limit, metavar="N", help="only the newest N")
        add_filters(parser)
        parser.set_defaults(formatter=None)

    def run(self, parsed_args: Namespace) -> int:
        is_json = parsed_args.id or parsed_args.output == "jsonl"
        parsed_args.formatter = parsed_args.formatter or ("json" if is_json else "table")
        return super().run(parsed_args)

    def take_action(self, parsed_args: Namespace) -> tuple[Sequence[str], Iterable[Any]]:
        filters = read_filters(parsed_args)
        service = self.context.service(parsed_args.name)
        if parsed_args.output == "jsonl":
            self.formatter = JsonLines()  # type: ignore[assignment]
            parsed_args.formatter = "json"
        if parsed_args.id:
            self.is_single = True
            return FIELDS, [service.board.artefact(parsed_args.id).as_dict().values()]
        found = iter(history.artefacts(service, filters, parsed_args.limit))
        first = list(itertools.islice(found, 1))
        if not first:
            self.say("No artefact matches." if filters.is_set else "There are no artefacts yet.")
        found = itertools.chain(first, found)
        named = {name.upper() for name in (*parsed_args.columns, *parsed_args.sort_columns)}
        if parsed_args.formatter == "table" and named <= set(_BRIEF):
            return _BRIEF, map(_brief, found)
        return FIELDS, (list(artefact.as_dict().values()) for artefact in found)


class JsonLines:
    """A cliff formatter that holds one row at a time."""

    def emit_list(self, columns: Sequence[str], rows: Iterable[Any], stdout: Any, _: Any) -> None:
        for row in rows:
            stdout.write(json_line(dict(zip(columns, row, strict=True))) + "\n")


def _brief(it: Artefact) -> tuple[Any, ...]:
    seconds = max(int(time.time() - it.created_at_ms / 1000), 0)
    age = f"{seconds // _DAY}d" if seconds >= 2 * _DAY else format_duration(seconds)
    payload = first_line(readable(it.payload), 40)
    return it.id[:8], it.version, it.type, it.produced_by_role, age, payload


class Unearth(Command):
    """Print an artefact's payload, byte for byte. On a terminal, controls are spelt out."""

    topic = "looking closer"
    examples = ("holt unearth 3f2a9c1e", "holt unearth 3f2a9c1e > design.md")
    uses_instance = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        _add_id(parser)

    def take_action(self, parsed_args: Namespace) -> None:
        payload = self.context.blackboard_for(parsed_args.name).artefact(parsed_args.id).payload
        if self.app.stdout.isatty():
            print(printable(readable(payload)).removesuffix("\n"), file=self.app.stdout)
        else:
            sys.stdout.buffer.write(to_bytes(payload))
