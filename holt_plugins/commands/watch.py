"""`watch`: the blackboard's events, live."""

import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from holt.api import Lister
from holt.service import history, workflows
from holt_plugins.commands.filters import add_filters, read_filters
from holt_plugins.commands.hoard import JsonLines
from holt_plugins.views.event_lines import watch_line
from holt_plugins.views.progress import LiveView

_FIELDS = ("timestamp", "event", "data")


class Watch(Lister):
    """Stream events as they happen, until Ctrl-C.

    With a filter, the history that matches comes first.
    """

    topic = "looking closer"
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
        filters = read_filters(parsed_args)
        service = self._service = self.context.service(parsed_args.name)
        now = service.board.cursor()
        self.say(f"Watching {service.instance.name}; Ctrl-C stops.")
        self._events = history.events(service, filters, now, parsed_args.exit_on_completion)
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
            view.catch_up(workflows.open_states(self._service))
            for event in self._events:
                view.track(event)
                moment = time.localtime(event.at_ms / 1000)
                is_today = moment[:3] == time.localtime()[:3]
                clock = time.strftime("%H:%M:%S" if is_today else "%Y-%m-%d %H:%M:%S", moment)
                view.print(watch_line(event), lead := f"{clock} {event.workflow_id[:8]} ")
                view.print_graph(event, lead)
