"""`watch`: the blackboard's events, live."""

import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from holt.api import Blackboard, Event, Lister
from holt_plugins.commands.event_lines import watch_line
from holt_plugins.commands.filters import Filters, add_filters
from holt_plugins.commands.hoard import JsonLines
from holt_plugins.commands.progress import LiveView

_FIELDS = ("timestamp", "event", "data")
_LAST_IN_MILLISECOND = 2**64 - 1
_YEAR = 365 * 86400


class Watch(Lister):
    """Stream events as they happen, until Ctrl-C.

    With a filter, the history that matches comes first.
    """

    examples = (
        "holt watch",
        "holt watch --since 10m",
        "holt watch -o jsonl --type 'Code*' --exit-on-completion",
    )
    uses_instance = True
    need_sort_by_cliff = False  # a stream has no end to sort from

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "-o",
            "--output",
            choices=("default", "jsonl", "json"),
            default="default",
            help="jsonl and json both print one JSON object a line",
        )
        parser.add_argument(
            "--exit-on-completion", action="store_true", help="exit when the next workflow ends"
        )
        add_filters(parser)

    def take_action(self, parsed_args: Namespace) -> tuple[Sequence[str], Iterable[Any]]:
        filters = Filters.of(parsed_args)
        self._board = self.context.blackboard_for(parsed_args.name)
        now = self._board.cursor()
        self.say(f"Watching {self.context.instance_for(parsed_args.name).name}; Ctrl-C stops.")
        self._events = _select(self._board, filters, now, parsed_args.exit_on_completion)
        if parsed_args.output != "default":
            parsed_args.formatter = "json"
        return _FIELDS, self._rows()

    def produce_output(
        self, parsed_args: Namespace, column_names: Sequence[str], data: Iterable[Any]
    ) -> int:
        """cliff's table, JSON and YAML formatters would wait for the last row."""
        if parsed_args.formatter == "table":
            self._print_lines()
        elif parsed_args.formatter == "yaml":
            for row in data:
                super().produce_output(parsed_args, column_names, [row])
        else:
            if parsed_args.formatter == "json":
                self.formatter = JsonLines()  # type: ignore[assignment]
            super().produce_output(parsed_args, column_names, data)
        return 0

    def _rows(self) -> Iterator[list[Any]]:
        for event in self._events:
            stamp = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(event.at_ms / 1000))
            yield [stamp, event.name, event.data]
            self.app.stdout.flush()

    def _print_lines(self) -> None:
        with LiveView(self, self.app.stdout) as view:
            for workflow_id in self._board._link.read("SMEMBERS", self._board._keys.open_workflows):
                view.catch_up(self._board, workflow_id)
            for event in self._events:
                view.track(event)
                moment = time.localtime(event.at_ms / 1000)
                is_today = moment[:3] == time.localtime()[:3]
                clock = time.strftime("%H:%M:%S" if is_today else "%Y-%m-%d %H:%M:%S", moment)
                view.print(watch_line(event), lead=f"{clock} {event.workflow_id[:8]} ")


def _select(board: Blackboard, filters: Filters, now: str, until_end: bool) -> Iterator[Event]:
    """History and live events come from one read of one stream, so none is lost or repeated."""
    start, timeout = "0" if filters.is_set else now, None
    if filters.since_ms:
        start = f"{filters.since_ms - 1}-{_LAST_IN_MILLISECOND}"
    if filters.until_ms is not None:
        timeout = min(max(filters.until_ms / 1000 - time.time(), 0), _YEAR)
    for event in board.events(start, timeout=timeout):
        if filters.until_ms is not None and event.at_ms > filters.until_ms:
            return
        is_live = _position(event.cursor) > _position(now)
        if _is_shown(event, filters, is_live):
            yield event
        if until_end and is_live and event.name == "workflow_finished":
            nodes = board._flow(event.workflow_id).nodes.values()
            if not filters.picks_artefacts or any(filters.matches(n.type, n.role) for n in nodes):
                return


def _position(cursor: str) -> list[int]:
    return [int(part) for part in cursor.split("-")]


def _is_shown(event: Event, filters: Filters, is_live: bool) -> bool:
    if event.name == "artefact_created":
        return filters.matches(event.data["type"], event.data["produced_by_role"])
    if event.name == "workflow_completed":
        return filters.matches(
            *(str(event.data.get(it)) for it in ("artefact_type", "produced_by"))
        )
    return is_live or not filters.picks_artefacts
