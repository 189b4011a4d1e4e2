"""`run`: one job, with no instance."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from holt.api import ShowOne, UsageError
from holt.service.records import RunRequest
from holt_plugins.commands.run_flags import add_run_arguments, run_arguments
from holt_plugins.views.terminal import app_of

if TYPE_CHECKING:
    from holt.service.runs import RunResult

_FIELDS = ("outcome", "out", "base", "changed_files", "cost_usd", "error")


class Run(ShowOne):
    """Run one agent once, on a copy of a folder, and get a patch.

    It needs no instance, and writes only to the output folder.
    """

    topic = "jobs with no instance"
    examples = (
        'holt run --goal "Fix the division by zero in stats.py"',
        "holt run --spec task.yaml --image python:3.12 --out /tmp/task",
        "holt run --agent mock --context fixtures --goal demo -f json",
    )

    def get_parser(self, prog_name: str) -> ArgumentParser:
        parser = super().get_parser(prog_name)
        # Here -c is --context; cliff's own flag is still there as --column.
        parser.add_argument_group("input", conflict_handler="resolve").add_argument(
            "-c", "--context", type=Path, metavar="DIR", help="files for /holon/input/context"
        )
        return parser

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        source = parser.add_mutually_exclusive_group()
        source.add_argument("-g", "--goal", metavar="TEXT", help="what you want done")
        source.add_argument("--goal-file", metavar="FILE", help="read it from FILE, or - (stdin)")
        add("-s", "--spec", type=Path, metavar="FILE", help="a YAML file that describes the job")
        add("-n", "--name", default="", help="a label for the run (default: adhoc-PID)")
        add(
            "-w",
            "--workspace",
            type=Path,
            metavar="DIR",
            help="the folder to work on (default: this repository, or else this folder)",
        )
        add_run_arguments(parser)

    def take_action(self, parsed_args: Namespace) -> tuple[Sequence[str], Sequence[Any]]:
        from holt.service import runs

        self.check_columns(parsed_args, _FIELDS)
        request = RunRequest(
            goal=_goal(parsed_args),
            spec=parsed_args.spec,
            name=parsed_args.name,
            workspace=parsed_args.workspace,
            context=parsed_args.context,
            **run_arguments(parsed_args),
        )
        result = runs.run(self.context.service(), request)
        self.exit_code = result.exit_code
        if result.outcome == "failure":
            app_of(self).warn(f"Error: the run failed: {result.error}")
        if request.log_level != "minimal":
            self.say(_next_steps(result))
        fields = vars(result) | {"out": str(result.out)}
        return _FIELDS, [fields[name] for name in _FIELDS]


def _goal(parsed_args: Namespace) -> str:
    from holt_plugins.commands.goal import read_goal

    if parsed_args.goal is not None or parsed_args.goal_file is not None:
        return read_goal(parsed_args)
    if parsed_args.spec is None:
        raise UsageError(
            "either --spec or --goal is required",
            "The agent needs something to work on.",
            f"For example:\n  {Run.examples[0]}",
        )
    return ""


def _next_steps(result: "RunResult") -> str:
    from holt_plugins.views.paths import apply_command, shown

    heading = {
        "success": "✓ Done" if result.changed_files else "✓ Done, but the agent changed no file",
        "needs_human": "The agent needs a person",
        "failure": "Its partial work is kept" if result.changed_files else "No file was changed",
    }[result.outcome]
    steps = [f"cat {shown(result.out / 'summary.md')}"]
    if result.outcome == "failure":
        steps.append(f"tail {shown(result.out / 'evidence/execution.log')}")
    elif result.changed_files:
        steps.append(apply_command(result.workspace, result.out / "diff.patch"))
    return f"{heading}. Next steps:" + "".join(f"\n  {step}" for step in steps)
