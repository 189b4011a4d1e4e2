"""`diff` and `apply`: looking at a workflow's result, and taking it."""

import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import Any

from holt.api import Command, HoltError, ShowOne, Workspace
from holt.blackboard.flow import Flow
from holt.text import printable
from holt.workspace.applying import apply_result
from holt.workspace.delivery import diff_range

_COLOURS = {"+": "32", "-": "31", "@": "36", "d": "1"}


def _add_id(parser: ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="the workflow, or a prefix of its ID")


def _result(
    command: Command, parsed_args: Namespace, *, or_attempt: bool = False
) -> tuple[Workspace, Flow]:
    """With `or_attempt`, the ID of an artefact or a question stands for the commit it is about."""
    board = command.context.blackboard_for(parsed_args.name)
    artefact_id, workflow_id = board._resolve(parsed_args.id, "workflow")
    flow = board._flow(workflow_id)
    workflow = flow.workflow
    if or_attempt:
        named = [flow.nodes[artefact_id]] if artefact_id in flow.nodes else []
        asked = [question for _, question in flow.open_questions()]
        commits = [node.commit for node in (*named, *asked) if node.commit]
        workflow.commit = commits[0] if commits else workflow.commit
    if not workflow.commit:
        short = workflow.id[:8]
        raise HoltError(
            f"workflow {short} has no result",
            f"Its state is {workflow.state}" + (f": {workflow.reason}" if workflow.reason else "."),
            f"Follow it:\n  holt wait {short}"
            if workflow.is_open
            else f"See what was tried:\n  holt status {short}",
        )
    return Workspace(command.context.instance_for(parsed_args.name).workspace), flow


class Diff(Command):
    """Show what a workflow changed, as a patch.

    Given the ID of one version or of an approval, it shows that commit instead.
    """

    examples = ("holt diff 3f2a9c1e", "holt diff 3f2a9c1e --stat")
    uses_instance = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        _add_id(parser)
        parser.add_argument("--stat", action="store_true", help="list the files, not the lines")

    def take_action(self, parsed_args: Namespace) -> None:
        workspace, flow = _result(self, parsed_args, or_attempt=True)
        git, on_terminal = workspace._git, self.app.stdout.isatty()
        form = (
            ["--stat"] if parsed_args.stat else ["--patch", *([] if on_terminal else ["--binary"])]
        )
        ends = diff_range(git, flow.workflow, flow.workflow.commit or "")
        patch = git.run("diff-tree", "-r", "--find-renames", *form, *ends).stdout
        if not on_terminal:  # exact, so that `git apply` can take it
            sys.stdout.buffer.write(patch)
            return
        for line in printable(patch.decode(errors="replace")).splitlines():
            colour = None if os.environ.get("NO_COLOR") else _COLOURS.get(line[:1])
            print(f"\033[{colour}m{line}\033[0m" if colour else line, file=self.app.stdout)


class Apply(ShowOne):
    """Merge a workflow's result into the current branch. On a conflict, nothing changes."""

    examples = ("holt apply 3f2a9c1e",)
    uses_instance = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        _add_id(parser)

    def take_action(self, parsed_args: Namespace) -> tuple[Sequence[str], Sequence[Any]]:
        workspace, flow = _result(self, parsed_args)
        workspace, workflow = workspace._worktree_at_hand(), flow.workflow
        if workflow.state != "succeeded":
            self.warn(f"its revision is {workflow.state}, so this is the result from before that.")
        action = apply_result(workspace, flow)
        on = workspace._git("branch", "--show-current") or "a detached HEAD"
        self.say(f"✓ {workflow.branch}: {action}, on {on} in {workspace.root}")
        fields = ("workflow_id", "branch", "commit", "action", "head")
        return fields, (workflow.id, workflow.branch, workflow.commit, action, workspace.head())
