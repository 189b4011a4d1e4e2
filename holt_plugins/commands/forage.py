"""`forage`: sets a goal."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import Any

from holt.api import Artefact, Blackboard, HoltError, Instance, ShowOne, Workflow, Workspace
from holt.blackboard.posting import post_goal, title_of
from holt.blackboard.records import GOAL
from holt.config.location import file_digest
from holt.instances.runtime import runtime_named
from holt_plugins.commands.goal import add_budget_flags, has_own_changes, read_goal

CLAIM_TIMEOUT = 5


class Forage(ShowOne):
    """Hand a goal to the team."""

    examples = (
        'holt forage --wait --goal "Make the parser accept trailing commas"',
        "holt forage --watch --goal-file task.md -f json",
    )
    uses_instance = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        source = parser.add_mutually_exclusive_group()
        source.add_argument("-g", "--goal", metavar="TEXT", help="what you want done")
        source.add_argument(
            "--goal-file", metavar="FILE", help="read the goal from FILE, or - (stdin)"
        )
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

    def take_action(self, parsed_args: Namespace) -> tuple[Sequence[str], Sequence[Any]]:
        goal = Artefact(type=GOAL, payload=read_goal(parsed_args))
        name = parsed_args.name
        # A named instance works on its own workspace, wherever this is typed.
        workspace = (
            Workspace(self.context.instance_for(name).workspace) if name else self.context.workspace
        )
        is_dirty = has_own_changes(workspace, self.say, allowed=parsed_args.allow_dirty)
        instance, board = self.context.instance_for(name), self.context.blackboard_for(name)
        if file_digest(workspace.root) != instance._config_file_digest:
            self.warn(
                "holt.yml has changed since `holt up`, and this goal uses the version from then. "
                "To load it: holt down && holt up"
            )
        workflow = _new_workflow(goal, workspace, is_dirty)
        workflow.budget_usd = parsed_args.budget_usd
        workflow.budget_minutes = parsed_args.budget_minutes
        cursor = post_goal(board._link, goal, workflow)
        self.say(f"✓ Goal artefact created: {goal.id}")
        fields: dict[str, Any] = {"artefact_id": goal.id, "instance": instance.name}
        if parsed_args.watch:
            fields |= self._await_claim(instance, board, goal, cursor)
        if parsed_args.wait:
            from holt_plugins.commands.wait import follow

            ended, self.exit_code = follow(self, name, goal.id, cursor)
            fields |= {"state": ended.state, "branch": ended.branch, "commit": ended.commit}
        else:
            short = goal.id[:8]
            self.say(f"\nNext steps:\n  holt wait {short}\n  holt hoard")
        return list(fields), list(fields.values())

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


def _new_workflow(goal: Artefact, workspace: Workspace, is_dirty: bool) -> Workflow:
    base = head = workspace.head()
    if is_dirty:
        from holt.workspace.delivery import refs_of

        base = workspace._snapshot(f"{refs_of(goal.id)}/base")
    return Workflow(
        id=goal.id, title=title_of(goal), base=base, head=head, created_at_ms=goal.created_at_ms
    )
