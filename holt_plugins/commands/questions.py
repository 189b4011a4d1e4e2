"""`questions`, `answer`, `approve` and `reject`: replying to a team that waits for you."""

import dataclasses
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

from holt.api import Command, Lister, ShowOne, UsageError, Workspace
from holt.blackboard.requests import Question, find_question, open_questions, request
from holt.cli.tables import shorten_ids
from holt_plugins.commands.goal import checked_text, without_secrets

FIELDS = tuple(field.name for field in dataclasses.fields(Question))


def act(command: Command, name: str | None, workflow_id: str, action: str, **fields: Any) -> str:
    """Send a request in the user's name. Return the event cursor from just before it."""
    board = command.context.blackboard_for(name)
    by = Workspace(command.context.instance_for(name).workspace)._user()
    if fields.get("text"):
        (fields["text"],) = without_secrets(command, board, [fields["text"]])
    return request(board, workflow_id, action, by, **fields)


def in_hint(full_id: str, name: str | None) -> str:
    """An ID as the next command needs it: short, and with the instance if this one named it."""
    return full_id[:8] + (f" --name {name}" if name else "")


def how_to_reply(question: Question, name: str | None) -> str:
    short = in_hint(question.id, name)
    if question.kind == "approval":
        return (
            f'  holt diff {short}\n  holt approve {short}\n  holt reject {short} "what to change"'
        )
    return f'  holt answer {short} "your answer"'


class Questions(Lister):
    """List the questions and approvals that wait for you."""

    examples = ("holt questions", "holt questions --wait -f json")
    uses_instance = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--wait", action="store_true", help="if there is none, wait for one")

    def take_action(self, parsed_args: Namespace) -> tuple[Sequence[str], Iterable[Any]]:
        board = self.context.blackboard_for(parsed_args.name)
        cursor = board.cursor()
        questions = open_questions(board)
        if parsed_args.wait and not questions:
            self.say("Waiting for a question; Ctrl-C stops.")
            for event in board.events(cursor):
                asked = event.name == "artefact_created" and event.data["structural_type"]
                if asked == "Question" and (questions := open_questions(board)):
                    break
        steps = [how_to_reply(question, parsed_args.name) for question in questions]
        self.say(f"To reply:\n{steps[0]}" if steps else "Nothing is waiting.")
        rows = [list(dataclasses.astuple(question)) for question in questions]
        if parsed_args.formatter == "table" and not parsed_args.columns:
            shorten_ids(rows, *map(FIELDS.index, ("id", "workflow_id", "commit")))
        return FIELDS, rows


class _Reply(ShowOne):
    uses_instance = True
    action: ClassVar[str]
    text_help: ClassVar[str] = ""

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("id", metavar="ID", help="the question, or its workflow if it has one")
        if self.text_help:
            parser.add_argument("text", metavar="TEXT", help=f"{self.text_help}; - reads stdin")

    def take_action(self, parsed_args: Namespace) -> tuple[Sequence[str], Sequence[Any]]:
        text = checked_text(parsed_args.text, "TEXT") if self.text_help else ""
        question = find_question(self.context.blackboard_for(parsed_args.name), parsed_args.id)
        if (question.kind == "question") != (self.action == "answer"):
            raise UsageError(
                f"cannot {self.action} {question.id[:8]}",
                f"What {question.asked_by} asked is of another kind: {question.kind}.",
                f"Reply like this:\n{how_to_reply(question, parsed_args.name)}",
            )
        workflow_id = question.workflow_id
        act(self, parsed_args.name, workflow_id, self.action, question_id=question.id, text=text)
        short = in_hint(workflow_id, parsed_args.name)
        self.say(f"✓ Recorded. To follow the work:\n  holt wait {short}")
        return FIELDS, dataclasses.astuple(question)


class Answer(_Reply):
    """Answer an agent's question. The agent runs again, with the answer in its context."""

    examples = ('holt answer 7c01d2aa "Use PostgreSQL"',)
    action = "answer"
    text_help = "your answer"


class Approve(_Reply):
    """Pass a human gate, for the one commit that it asked about."""

    examples = ("holt approve 7c01d2aa",)
    action = "approve"


class Reject(_Reply):
    """Fail a human gate, and send the work back to its writer."""

    examples = ('holt reject 7c01d2aa "Keep the old flag working"',)
    action = "reject"
    text_help = "what must change"
