"""`tell`: a word to the agents while they work."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import Any

from holt.api import ShowOne
from holt_plugins.commands.goal import read_text


class Tell(ShowOne):
    """Send a message to a workflow's agents while they work.

    `way` says how it went: this_turn, next_prompt or next_job. Every later job gets it too.
    """

    topic = "steering a workflow"
    examples = ('holt tell last "Use Decimal, not float"',)
    uses_instance = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("id", metavar="ID", help="the workflow, or one of its jobs")
        parser.add_argument("text", metavar="TEXT", help="the message; - reads stdin")

    def take_action(self, parsed_args: Namespace) -> tuple[Sequence[str], Sequence[Any]]:
        from holt.service import telling

        service = self.context.service(parsed_args.name)
        told = telling.tell(service, parsed_args.id, read_text(parsed_args.text))
        self.say(f"✓ {told.in_words}")
        agents = list(dict.fromkeys(it.agent for it in told.deliveries if it.way == told.way))
        fields = ("artefact_id", "workflow_id", "way", "agents")
        return fields, (told.artefact_id, told.workflow_id, told.way, ", ".join(agents))
