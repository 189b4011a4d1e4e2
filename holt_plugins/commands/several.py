"""`wait`, `cancel` and `discard`: the commands that take one workflow, several, or all."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import Any, ClassVar

from holt.api import ShowOne, UsageError, Workflow
from holt.errors import EXIT_FAILED
from holt.service import discarding, steering, workflows
from holt.service.base import Service
from holt.service.records import Action
from holt_plugins.commands.status import FIELDS, workflow_row
from holt_plugins.views.following import follow, follow_all
from holt_plugins.views.tables import shorten_ids
from holt_plugins.views.terminal import confirms


def add_ids(parser: ArgumentParser, all_means: str) -> None:
    parser.add_argument("ids", nargs="*", metavar="ID", help="workflows, or prefixes of their IDs")
    parser.add_argument("--all", action="store_true", help=all_means)


def check_ids(parsed_args: Namespace, command: str) -> None:
    if bool(parsed_args.ids) == parsed_args.all:
        raise UsageError(
            "name workflows, or give --all",
            "It takes one or the other.",
            f"For the newest:\n  holt {command} last",
        )


class _Several(ShowOne):
    """One ID prints a record. Several, or --all, print a list."""

    topic = "steering a workflow"
    uses_instance = True
    all_means: ClassVar[str]
    columns: ClassVar[Sequence[str]] = FIELDS

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_ids(parser, self.all_means)

    def every(self, service: Service) -> list[str]:
        """The IDs that --all stands for."""
        found = workflows.open_ones(service)
        goals = {it.id for it in found}
        return [it.id for it in reversed(found) if it.parent_id not in goals]

    def carry_out(self, service: Service, ids: list[str], parsed_args: Namespace) -> list[Workflow]:
        raise NotImplementedError

    def take_action(self, parsed_args: Namespace) -> tuple[Sequence[str], Sequence[Any]]:
        check_ids(parsed_args, type(self).__name__.lower())
        self.check_columns(parsed_args, self.columns)
        service, whole = self.context.service(parsed_args.name), parsed_args.formatter != "table"
        self.is_list = len(parsed_args.ids) != 1
        named = dict.fromkeys(workflows.find(service, it).id for it in parsed_args.ids)
        found = self.carry_out(service, list(named) or self.every(service), parsed_args)
        rows = [
            [it.id] * ("id" in self.columns) + workflow_row(service, it, whole=whole)
            for it in found
        ]
        if self.is_list and not (whole or parsed_args.columns):
            shorten_ids(rows, self.columns.index("workflow_id"))
            parsed_args.columns = ("workflow_id", "goal", "state", "reason")
        return self.columns, rows if self.is_list else rows[0]


class Wait(_Several):
    """Follow workflows to their end, and exit by the outcome. Ctrl-C leaves them running."""

    topic = "everyday commands"
    examples = ("holt wait last", "holt wait 3f2a9c1e -f value -c branch", "holt wait --all")
    all_means = "all that have not ended"

    def carry_out(self, service: Service, ids: list[str], parsed_args: Namespace) -> list[Workflow]:
        cursor = service.board.cursor()  # before any state is read, so that nothing falls between
        if not ids:
            self.say("Every workflow has ended. `holt status` lists them.")
        if self.is_list:
            found, self.exit_code = follow_all(self, service, ids, cursor)
            return found
        ended, self.exit_code = follow(self, service, ids[0], cursor)
        return [ended]


class Cancel(_Several):
    """Stop workflows, all in one step. Partial work is kept, and `resume` continues it."""

    examples = ("holt cancel 3f2a9c1e", "holt cancel --all")
    all_means = "all that have not ended"
    columns = ("id", *FIELDS)

    def carry_out(self, service: Service, ids: list[str], parsed_args: Namespace) -> list[Workflow]:
        if not self.is_list:
            workflow, _ = steering.act(service, Action.CANCEL, ids[0])
            self.say(f"✓ Workflow {workflow.state}\n  holt status {service.hint(workflow.id)}")
            return [workflow]
        refusals, _ = steering.act_on_all(service, Action.CANCEL, ids)
        for workflow_id, why in refusals.items():
            self.warn(f"{workflow_id[:8]} was not cancelled: {why}.")
        self.say(f"✓ Cancelled {len(ids) - len(refusals)} of {len(ids)}")
        found = [workflows.find(service, it) for it in ids]
        # Under --all, one that has just ended by itself is no failure.
        has_failed = any(it.is_open for it in found) or (refusals and not parsed_args.all)
        self.exit_code = EXIT_FAILED if has_failed else 0
        return found


class Discard(_Several):
    """Remove workflows' branches and refs from your repository. Their record stays."""

    examples = ("holt discard 3f2a9c1e", "holt discard --all --yes")
    all_means = "all that have ended, but not landed"

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument(
            "-y", "--yes", action="store_true", help="do not ask about unmerged work"
        )

    def every(self, service: Service) -> list[str]:
        return discarding.ended(service)

    def carry_out(self, service: Service, ids: list[str], parsed_args: Namespace) -> list[Workflow]:
        discards = discarding.prepare(service, ids)
        unmerged = [it.workflow for it in discards if it.is_only_copy]
        listed = "".join(f"\n  {it.id[:8]} {it.title}" for it in unmerged)
        warning = f"Your repository has no other copy of this unmerged work:{listed}"
        if unmerged and not (parsed_args.yes or confirms(self, f"{warning}\nDiscard it?")):
            raise UsageError(
                "discard needs confirmation",
                f"{warning}\n\nNothing was removed.",
                "If you mean it, add --yes.",
            )
        discarding.discard(service, discards)
        self.say(
            f"✓ Discarded {len(discards)}, and removed {sum(len(it.refs) for it in discards)} refs"
        )
        return [workflows.find(service, it) for it in ids]
