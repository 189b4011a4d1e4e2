"""`forage`: sets a goal."""

import dataclasses
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from holt.api import (
    Artefact,
    Blackboard,
    HoltError,
    Instance,
    ShowOne,
    UsageError,
    Workflow,
    Workspace,
)
from holt.blackboard.posting import post_goal, title_of
from holt.blackboard.records import GOAL, new_id
from holt.config.location import file_digest
from holt.instances.runtime import runtime_named
from holt_plugins.commands.goal import add_budget_flags, has_own_changes, read_goal, without_secrets
from holt_plugins.commands.publish import add_destination_arguments, route_for

if TYPE_CHECKING:
    from holt_plugins.publishers.route import Route

CLAIM_TIMEOUT = 5
_NEEDS = {
    "publish": "wait",
    "target": "publish",
    "branch": "publish",
    "draft": "publish",
    "no_forge": "plan",
}


class Forage(ShowOne):
    """Hand a goal to the team."""

    examples = (
        'holt forage --wait --goal "Make the parser accept trailing commas"',
        "holt forage --watch --goal-file task.md -f json",
        "holt forage --wait --plan docs/plan.md",
        "holt forage --wait --issue acme/widgets#12 --publish github-pr",
    )
    uses_instance = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        source = parser.add_mutually_exclusive_group()
        source.add_argument("-g", "--goal", metavar="TEXT", help="what you want done")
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
        parser.add_argument(
            "--allow-dirty", action="store_true", help="start from a snapshot of uncommitted work"
        )
        add_budget_flags(parser, "allow it {}, instead of holt.yml's budget; 0 is no limit")
        parser.add_argument("--publish", metavar="PROVIDER", help="with --wait: publish the result")
        add_destination_arguments(parser)

    def take_action(self, parsed_args: Namespace) -> tuple[Sequence[str], Sequence[Any]]:
        _check_flags(parsed_args)
        name, text = parsed_args.name, read_goal(parsed_args)
        # A named instance works on its own workspace, wherever this is typed.
        workspace = (
            Workspace(self.context.instance_for(name).workspace) if name else self.context.workspace
        )
        is_dirty = has_own_changes(
            workspace, self.say, allowed=parsed_args.allow_dirty, plan=parsed_args.plan
        )
        instance, board = self.context.instance_for(name), self.context.blackboard_for(name)
        if file_digest(workspace.root) != instance._config_file_digest:
            self.warn(
                "holt.yml has changed since `holt up`, and this goal uses the version from then. "
                "To load it: holt down && holt up"
            )
        route = None
        if parsed_args.publish:  # a wrong target or a missing token must not cost a whole run
            route = route_for(parsed_args.publish, parsed_args, workspace.root, self.say)
            route.check()
        workflow = _new_workflow(workspace, is_dirty, parsed_args)  # before a forge takes minutes
        goal, attachments = self._artefacts(parsed_args, workflow.id, text, workspace, board)
        workflow.title, workflow.created_at_ms = title_of(goal), goal.created_at_ms
        cursor = post_goal(board._link, goal, workflow, attachments)
        self.say(f"✓ Goal artefact created: {goal.id}")
        fields: dict[str, Any] = {"artefact_id": goal.id, "instance": instance.name}
        if parsed_args.watch:
            fields |= self._await_claim(instance, board, goal, cursor)
        if parsed_args.wait:
            from holt_plugins.commands.wait import follow

            ended, self.exit_code = follow(self, name, goal.id, cursor)
            fields |= {"state": ended.state, "branch": ended.branch, "commit": ended.commit}
            if route:
                fields["pr_url"] = self._publish(route, board, ended)
        else:
            self.say(f"\nNext steps:\n  holt wait {goal.id[:8]}\n  holt hoard")
        return list(fields), list(fields.values())

    def _artefacts(
        self,
        parsed_args: Namespace,
        goal_id: str,
        text: str,
        workspace: Workspace,
        board: Blackboard,
    ) -> tuple[Artefact, list[Artefact]]:
        """The goal, and what every job is given with it."""
        attachments: list[Artefact] = []
        if parsed_args.issue:
            from holt_plugins.github.issue_goal import issue_as_goal

            text, attachments = issue_as_goal(parsed_args.issue, workspace.root)
        if parsed_args.plan:
            from holt_plugins.forge.attachments import attach_plan

            plan = attach_plan(
                self, workspace.root, parsed_args.plan, forge=not parsed_args.no_forge
            )
            text, attachments = text or plan.goal, [*attachments, *plan.artefacts]
        text, *payloads = without_secrets(self, board, [text, *(it.payload for it in attachments)])
        goal = Artefact(id=goal_id, type=GOAL, payload=text)
        return goal, [
            dataclasses.replace(it, payload=payload, created_at_ms=goal.created_at_ms)
            for it, payload in zip(attachments, payloads, strict=True)
        ]

    def _publish(self, route: "Route", board: Blackboard, workflow: Workflow) -> Any:
        again = route.command("--workflow", workflow.id[:8])
        if workflow.state != "succeeded" or not workflow.branch:
            self.say(f"Nothing was published. Once there is a result:\n  {again}")
            return None
        try:
            return route.publish_workflow(board, workflow).fields()["pr_url"]
        except HoltError:
            self.say(f"The result is safe on {workflow.branch}. To publish it later:\n  {again}")
            raise

    def _await_claim(
        self, instance: Instance, board: Blackboard, goal: Artefact, cursor: str
    ) -> dict[str, str]:
        self.say("⏳ Waiting for orchestrator to create claim...")
        for event in board.events(cursor, timeout=CLAIM_TIMEOUT):
            if event.name == "claim_created" and event.data["artefact_id"] == goal.id:
                claim_id, status = event.data["id"], event.data["status"]
                self.say(f"✓ Claim created: {claim_id} (status: {status})")
                return {"claim_id": claim_id, "claim_status": status}
        log = runtime_named(instance.runtime).log_command(instance, "orchestrator")
        raise HoltError(
            "timeout waiting for claim",
            f"No claim was made in {CLAIM_TIMEOUT} seconds, so the orchestrator is down or stuck. "
            "The goal is stored, and will be taken up when it is back.",
            f"Look at the orchestrator:\n  holt list\n  {log}\n\n"
            f"See the stored goal:\n  holt hoard --name {instance.name} {goal.id[:8]}\n\n"
            + instance._restart_steps("Restarting keeps all data:"),
        )


def _check_flags(parsed_args: Namespace) -> None:
    for flag, needed in _NEEDS.items():
        if getattr(parsed_args, flag) and not getattr(parsed_args, needed):
            raise UsageError(
                f"--{flag.replace('_', '-')} needs --{needed}",
                "It would have no effect alone.",
                f"Add --{needed}, or leave it out.",
            )


def _new_workflow(workspace: Workspace, is_dirty: bool, parsed_args: Namespace) -> Workflow:
    workflow_id = new_id()
    base = head = workspace.head()
    if is_dirty:
        from holt.workspace.delivery import refs_of

        base = workspace._snapshot(f"{refs_of(workflow_id)}/base")
    return Workflow(
        id=workflow_id,
        base=base,
        head=head,
        budget_usd=parsed_args.budget_usd,
        budget_minutes=parsed_args.budget_minutes,
    )
