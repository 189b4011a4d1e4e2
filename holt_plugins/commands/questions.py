"""`questions`, `answer`, `approve` and `reject`: replying to a team that waits for you."""

import dataclasses
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

from holt.api import Lister, ShowOne
from holt.service import steering
from holt.service.records import Action
from holt.service.steering import Question
from holt_plugins.commands.goal import read_text
from holt_plugins.views.tables import shorten_ids

FIELDS = tuple(field.name for field in dataclasses.fields(Question))


class Questions(Lister):
    """List the questions and approvals that wait for you."""

    topic = "steering a workflow"
    examples = ("holt questions", "holt questions --wait -f json")
    uses_instance = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--wait", action="store_true", help="if there is none, wait for one")

    def take_action(self, parsed_args: Namespace) -> tuple[Sequence[str], Iterable[Any]]:
        service = self.context.service(parsed_args.name)
        questions = (steering.await_questions if parsed_args.wait else steering.questions)(service)
        steps = [steering.how_to_reply(service, question) for question in questions]
        self.say(f"To reply:\n{steps[0]}" if steps else "Nothing is waiting.")
        rows = [list(dataclasses.astuple(question)) for question in questions]
        if parsed_args.formatter == "table" and not parsed_args.columns:
            shorten_ids(rows, *map(FIELDS.index, ("id", "workflow_id", "commit")))
        return FIELDS, rows


class _Reply(ShowOne):
    topic = "steering a workflow"
    uses_instance = True
    action: ClassVar[Action]
    text_help: ClassVar[str] = ""

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("id", metavar="ID", help="the question, or its workflow if it has one")
        if self.text_help:
            parser.add_argument("text", metavar="TEXT", help=f"{self.text_help}; - reads stdin")

    def take_action(self, parsed_args: Namespace) -> tuple[Sequence[str], Sequence[Any]]:
        text = read_text(parsed_args.text) if self.text_help else ""
        service = self.context.service(parsed_args.name)
        question = steering.reply(service, self.action, parsed_args.id, text)
        short = service.hint(question.workflow_id)
        self.say(f"✓ Recorded. To follow the work:\n  holt wait {short}")
        return FIELDS, dataclasses.astuple(question)


class Answer(_Reply):
    """Answer an agent's question. The agent runs again, with the answer in its context."""

    examples = ('holt answer 7c01d2aa "Use PostgreSQL"',)
    action = Action.ANSWER
    text_help = "your answer"


class Approve(_Reply):
    """Pass a human gate, for the one commit that it asked about."""

    examples = ("holt approve 7c01d2aa",)
    action = Action.APPROVE


class Reject(_Reply):
    """Fail a human gate, and send the work back to its writer."""

    examples = ('holt reject 7c01d2aa "Keep the old flag working"',)
    action = Action.REJECT
    text_help = "what must change"
