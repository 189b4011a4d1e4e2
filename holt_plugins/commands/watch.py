"""`watch`: the blackboard's events, live."""

import json
import time
from argparse import ArgumentParser, Namespace

from holt.api import Command, Event
from holt.text import printable
from holt_plugins.commands.event_lines import watch_line


class Watch(Command):
    """Stream events as they happen, until Ctrl-C."""

    examples = ("holt watch", "holt watch -o jsonl --exit-on-completion")
    uses_instance = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "-o",
            "--output",
            choices=("default", "jsonl", "json"),
            default="default",
            help="line format",
        )
        parser.add_argument(
            "--exit-on-completion", action="store_true", help="exit when a workflow ends"
        )

    def take_action(self, parsed_args: Namespace) -> None:
        board = self.context.blackboard_for(parsed_args.name)
        cursor = board.cursor()
        self.say(f"Watching {self.context.instance_for(parsed_args.name).name}; Ctrl-C stops.")
        for event in board.events(cursor):
            print(_line(event, parsed_args.output), file=self.app.stdout, flush=True)
            if parsed_args.exit_on_completion and event.name == "workflow_finished":
                return


def _line(event: Event, output: str) -> str:
    seconds = event.at_ms / 1000
    if output != "default":
        stamp = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))
        return json.dumps({"timestamp": stamp, "event": event.name, "data": event.data})
    clock = time.strftime("%H:%M:%S", time.localtime(seconds))
    return printable(f"{clock} {event.workflow_id[:8]} {watch_line(event)}")
