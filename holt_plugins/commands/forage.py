"""`forage`: sets a goal."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from holt.api import (
    Artefact,
    HoltError,
    ShowOne,
    UsageError,
    Workflow,
)
from holt.service import approaches, bases, goals
from holt.service.approaches import Approach
from holt.service.base import Service
from holt_plugins.commands.goal import add_allow_flag, add_budget_flags, read_goal
from holt_plugins.commands.publish import add_destination_arguments, route_for

if TYPE_CHECKING:
    from holt.service.publishing import Route

_NEEDS = {
    "publish": "wait",
    "target": "publish",
    "branch": "publish",
    "draft": "publish",
    "no_forge": "plan",
    "yes": "split",
}


class Forage(ShowOne):
    """Hand a goal to the team."""

    topic = "everyday commands"
    examples = (
        'holt forage --wait "Make the parser accept trailing commas"',
        'holt forage --wait --land --best-of 3 "Speed up the lexer"',
        'holt forage --wait --split "Add a plugin system"',
        'holt forage --after last "Document it"',
        "holt forage --watch --goal-file task.md -f json",
        "holt forage --wait --plan docs/plan.md",
        "holt forage --wait --issue acme/widgets#12 --publish github-pr",
    )
    uses_instance = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        source = parser.add_mutually_exclusive_group()
        source.add_argument("text", nargs="?", metavar="TEXT", help="what you want done")
        source.add_argument("-g", "--goal", metavar="TEXT", help="the same as TEXT")
        source.add_argument(
            "--goal-file", metavar="FILE", help="read the goal from FILE, or - (stdin)"
        )
        source.add_argument("--issue", metavar="REF", help="take a GitHub issue as the goal")
        parser.add_argument(
            "--plan", type=Path, metavar="PLAN", help="forge this plan, and give it to the writers"
        )
        parser.add_argument("--no-forge", action="store_true", help="pass --plan on as it is")
        parser.add_argument(
            "-w", "--watch", action="store_true", help="wait until the orchestrator has claimed it"
        )
        parser.add_argument(
            "--wait", action="store_true", help="follow the workflow, and exit by its outcome"
        )
        _add_approach_flags(parser)
        add_budget_flags(parser, "allow it {}, instead of holt.yml's budget; 0 is no limit")
        parser.add_argument("--publish", metavar="PROVIDER", help="with --wait: publish the result")
        add_destination_arguments(parser)

    def take_action(self, parsed_args: Namespace) -> tuple[Sequence[str], Sequence[Any]]:
        _check_flags(parsed_args)
        service, text = self.context.service(parsed_args.name), _text(parsed_args)
        self.check_columns(parsed_args, _fields(parsed_args))
        route, approach = None, _approach(service, parsed_args)
        if parsed_args.publish:  # a wrong target or a missing token must not cost a whole run
            route = route_for(service, parsed_args.publish, parsed_args, service.project.root)
            route.check()
        # Pinned before a forge, which takes minutes.
        base = bases.pin(
            service,
            allow_dirty=parsed_args.allow_dirty,
            besides=_files_of_goal(parsed_args),
            ref=parsed_args.base or "",
            after=approach.after,
        )
        approaches.check(service, approach, base)
        workflow, cursor = goals.start(service, _goal(service, parsed_args, text, approach), base)
        self.say(f"✓ Goal artefact created: {workflow.id}")
        fields: dict[str, Any] = {"artefact_id": workflow.id, "instance": service.instance.name}
        if parsed_args.watch:
            self.say("⏳ Waiting for orchestrator to create claim...")
            claim_id, status = goals.await_claim(service, workflow.id, cursor)
            self.say(
                f"✓ Claim created: {claim_id} (status: {status})" if claim_id else "✓ Taken up"
            )
            fields |= {"claim_id": claim_id, "claim_status": status}
        if parsed_args.wait:
            from holt_plugins.views.following import follow

            ended, self.exit_code = follow(self, service, workflow.id, cursor, lands=approach.land)
            fields |= {"state": ended.state, "branch": ended.branch, "commit": ended.commit}
            if route:
                fields["pr_url"] = _publish(service, route, ended)
        else:
            short = service.hint(workflow.id)
            self.say(f"\nNext steps:\n  holt wait {short}\n  holt status {short}")
        return list(fields), list(fields.values())


def _add_approach_flags(parser: ArgumentParser) -> None:
    start = parser.add_mutually_exclusive_group()
    start.add_argument(
        "--allow-dirty", action="store_true", help="start from a snapshot of uncommitted work"
    )
    start.add_argument("--base", metavar="REF", help="start from this commit, and not from HEAD")
    start.add_argument(
        "--after",
        action="append",
        default=[],
        metavar="ID",
        help="wait for this workflow, and start from its result (repeatable)",
    )
    way = parser.add_mutually_exclusive_group()
    way.add_argument("--tasks", type=Path, metavar="FILE", help="run the graph of tasks in FILE")
    way.add_argument("--split", action="store_true", help="have a planner split it into tasks")
    way.add_argument(
        "--best-of", type=int, default=1, metavar="N", help="make N attempts, and keep the best"
    )
    parser.add_argument("-y", "--yes", action="store_true", help="run --split's tasks unasked")
    add_allow_flag(parser)
    parser.add_argument(
        "--land", action="store_true", help="put the result through the merge queue"
    )


def _fields(parsed_args: Namespace) -> list[str]:
    """The fields that these flags will print."""
    more = {"watch": "claim_id claim_status", "wait": "state branch commit", "publish": "pr_url"}
    asked = (names for flag, names in more.items() if getattr(parsed_args, flag))
    return " ".join(["artefact_id instance", *asked]).split()


def _text(parsed_args: Namespace) -> str:
    """The goal's text. Empty if it is still to be made from an issue or a plan."""
    if parsed_args.text == "-":
        parsed_args.goal_file = "-"
    elif parsed_args.text is not None:
        parsed_args.goal = parsed_args.text
    sources = (parsed_args.goal, parsed_args.goal_file, parsed_args.issue, parsed_args.plan)
    if parsed_args.tasks and all(it is None for it in sources):
        return f"Carry out the tasks in {parsed_args.tasks.name}"
    return read_goal(parsed_args)


def _files_of_goal(parsed_args: Namespace) -> list[Path]:
    """The files that travel with the goal, and so need not be committed."""
    named = (parsed_args.plan, parsed_args.tasks, parsed_args.goal_file)
    return [Path(it) for it in named if it and it != "-"]


def _approach(service: Service, parsed_args: Namespace) -> Approach:
    return Approach(
        after=tuple(parsed_args.after),
        allow=tuple(parsed_args.allow),
        best_of=parsed_args.best_of,
        split=parsed_args.split,
        yes=parsed_args.yes,
        tasks=approaches.read_tasks(service, parsed_args.tasks) if parsed_args.tasks else (),
        land=parsed_args.land,
    )


def _goal(service: Service, parsed_args: Namespace, text: str, approach: Approach) -> goals.Goal:
    """The goal that the flags describe, with the issue or the plan that comes with it."""
    attachments: list[Artefact] = []
    if parsed_args.issue:
        from holt_plugins.github.issue_goal import issue_as_goal

        text, attachments = issue_as_goal(parsed_args.issue, service.project.root)
    if parsed_args.plan:
        from holt_plugins.forge.attachments import attach_plan

        plan = attach_plan(service, parsed_args.plan, forge=not parsed_args.no_forge)
        text, attachments = text or plan.goal, [*attachments, *plan.artefacts]
    return goals.Goal(
        text=text,
        approach=approach,
        attachments=attachments,
        budget_usd=parsed_args.budget_usd,
        budget_minutes=parsed_args.budget_minutes,
    )


def _publish(service: Service, route: "Route", workflow: Workflow) -> Any:
    from holt.service.publishing import publish_workflow

    again = route.command("--workflow", workflow.id[:8])
    if workflow.state != "succeeded" or not workflow.branch:
        service.say(f"Nothing was published. Once there is a result:\n  {again}")
        return None
    try:
        return publish_workflow(service, route, workflow.id).fields()["pr_url"]
    except HoltError:
        service.say(f"The result is safe on {workflow.branch}. To publish it later:\n  {again}")
        raise


def _check_flags(parsed_args: Namespace) -> None:
    for flag, needed in _NEEDS.items():
        if getattr(parsed_args, flag) and not getattr(parsed_args, needed):
            raise UsageError(
                f"--{flag.replace('_', '-')} needs --{needed}",
                "It would have no effect alone.",
                f"Add --{needed}, or leave it out.",
            )
