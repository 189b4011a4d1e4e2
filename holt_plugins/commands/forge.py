"""`forge`: specialists enrich a plan."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from holt.api import Lister
from holt.durations import parse_duration
from holt.errors import EXIT_FAILED

if TYPE_CHECKING:
    from holt_plugins.forge.assignment import Assignment

FIELDS = ("section", "line", "specialist", "score", "status")
_WORDS_IN_A_TABLE = 6


class Forge(Lister):
    """Have specialists research a plan's sections, and write an enriched copy of it.

    The plan itself is never changed, and no instance is needed.
    """

    topic = "jobs with no instance"
    examples = (
        "holt forge PLAN.md --dry-run",
        "holt forge PLAN.md --agent claude --exhaustive",
        "holt forge PLAN.md --resume",
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("plan", metavar="PLAN", type=Path, help="a Markdown file")
        add("--agent", default="", help="a driver, a bundle, or an agent in holt.yml")
        add("--sandbox", default="", help="where the specialists run")
        add("--exhaustive", action="store_true", help="weaker matches too, and the research tier")
        add("--max-total", metavar="N", type=_count, help="the most tasks (default: 8, or 12)")
        add("--timeout", metavar="T", type=_duration, help="time for all the work (default: 10m)")
        add("--out", metavar="DIR", type=Path, help="where to write (default: tmp/arc/ID)")
        add("--dry-run", action="store_true", help="list who would be asked and why; run nothing")
        add("--resume", action="store_true", help="run only what is missing or has changed")

    def take_action(self, parsed_args: Namespace) -> tuple[Sequence[str], Iterable[Sequence[Any]]]:
        from holt.service.runs import project_root
        from holt_plugins.forge import pipeline
        from holt_plugins.forge.plan import read_plan

        service = self.context.service()
        columns = (*FIELDS, *(["words"] if parsed_args.dry_run else ["cost_usd", "reason"]))
        self.check_columns(parsed_args, columns)
        flags = ("agent", "sandbox", "exhaustive", "max_total", "timeout", "out", "resume")
        request = pipeline.Request(
            root=project_root(service),
            path=parsed_args.plan,
            **{flag: getattr(parsed_args, flag) for flag in flags},
        )
        forge = pipeline.Forge(service, read_plan(request.path), request)
        if parsed_args.dry_run:
            is_table = parsed_args.formatter == "table"
            return columns, [(*_row(it), "planned", _words(it, is_table)) for it in forge.chosen]
        forged = forge.run()
        self.exit_code = EXIT_FAILED if forged.has_failed else 0
        return columns, [
            (*_row(it), record.status, record.cost_usd, record.reason)
            for it, record in forged.tasks
        ]


def _row(assignment: "Assignment") -> tuple[str, int, str, float]:
    section, match = assignment.section, assignment.match
    return section.title, section.line, match.specialist.name, round(match.score, 2)


def _words(assignment: "Assignment", is_table: bool) -> str | Sequence[str]:
    words = assignment.match.words
    return ", ".join(words[:_WORDS_IN_A_TABLE]) if is_table else words


def _count(text: str) -> int:
    if not (text.isdecimal() and int(text) > 0):
        raise ArgumentTypeError(f"'{text}' is not a whole number, 1 or more")
    return int(text)


def _duration(text: str) -> float:
    try:
        seconds = parse_duration(text)
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from error
    if not seconds:
        raise ArgumentTypeError("a timeout must be more than zero")
    return seconds
