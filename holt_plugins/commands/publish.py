"""`publish`, `publish list` and `publish info`."""

import inspect
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from holt import plugins
from holt.api import Destination, HoltError, Lister, ShowOne, Workspace
from holt_plugins.runner.settings import setting

if TYPE_CHECKING:
    from holt_plugins.publishers.route import Route


def add_destination_arguments(parser: ArgumentParser, *, target: bool = True) -> None:
    if target:
        parser.add_argument(
            "--target", default="", help="where to publish (default: origin and its default branch)"
        )
    parser.add_argument(
        "--branch", default="", metavar="NAME", help="the branch to push; added to if it exists"
    )
    parser.add_argument("--draft", action="store_true", help="open the pull request as a draft")


def route_for(
    provider: str, parsed_args: Namespace, workspace: Path, say: Callable[[str], None]
) -> "Route":
    """The route that the flags of `add_destination_arguments` ask for."""
    from holt_plugins.publishers.route import Route

    destination = Destination(
        workspace=workspace,
        target=parsed_args.target.strip(),
        branch=parsed_args.branch,
        draft=parsed_args.draft,
        dry_run=getattr(parsed_args, "dry_run", False),
    )
    return Route(provider, destination, say)


def users_folder() -> Path:
    """HOLT_WORKSPACE or the current folder; or the root of the repository that holds it."""
    folder = Path(setting("WORKSPACE") or ".").expanduser().resolve()
    if not folder.is_dir():
        raise HoltError(
            "workspace not found", f"{folder} is not a folder.", "Correct HOLT_WORKSPACE."
        )
    try:
        return Workspace.find(folder).root
    except HoltError:
        return folder


class Publish(ShowOne):
    """Send a run's output or a workflow's result to a git remote or to GitHub.

    Your working tree is not touched, and publishing again repeats nothing.
    """

    examples = (
        "holt publish --provider github-pr --workflow 3f2a9c1e",
        "holt publish --provider github-pr --target acme/widgets:develop --draft",
        "holt publish --provider git --out holt-output --branch fix/parser --dry-run",
    )
    uses_instance = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("-p", "--provider", required=True, help="see `holt publish list`")
        source = parser.add_mutually_exclusive_group()
        source.add_argument(
            "-o",
            "--out",
            type=Path,
            default=Path("holt-output"),
            metavar="DIR",
            help="the output of `holt run` (default: holt-output)",
        )
        source.add_argument("--workflow", metavar="ID", help="a workflow, or a prefix of its ID")
        add_destination_arguments(parser)
        parser.add_argument("--dry-run", action="store_true", help="check and list the steps only")

    def take_action(self, parsed_args: Namespace) -> tuple[Sequence[str], Sequence[Any]]:
        if parsed_args.workflow is None:
            route = route_for(parsed_args.provider, parsed_args, users_folder(), self.say)
            result = route.publish_folder(parsed_args.out.expanduser().resolve())
        else:
            board = self.context.blackboard_for(parsed_args.name)
            workspace = self.context.instance_for(parsed_args.name).workspace
            route = route_for(parsed_args.provider, parsed_args, workspace, self.say)
            result = route.publish_workflow(board, board.workflow(parsed_args.workflow))
        fields = result.fields()
        return list(fields), list(fields.values())


def _about(name: str) -> str:
    return inspect.cleandoc(plugins.load(plugins.PUBLISHERS, name).__doc__ or "")


class PublishList(Lister):
    """List the publishers."""

    examples = ("holt publish list",)

    def take_action(self, parsed_args: Namespace) -> tuple[Sequence[str], Iterable[Sequence[Any]]]:
        rows = []
        for name in plugins.available(plugins.PUBLISHERS):
            try:
                rows.append((name, _about(name).partition("\n")[0]))
            except HoltError as error:
                self.warn(f"{error.title}: {error.explanation}")
        return ("name", "description"), rows


class PublishInfo(ShowOne):
    """Say what a publisher does, and which targets it takes."""

    examples = ("holt publish info github-pr",)

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("provider", metavar="NAME", help="see `holt publish list`")

    def take_action(self, parsed_args: Namespace) -> tuple[Sequence[str], Sequence[Any]]:
        name = parsed_args.provider
        description, _, usage = _about(name).partition("\n")
        package = plugins.distribution_of(plugins.available(plugins.PUBLISHERS)[name])
        return ("name", "description", "usage", "package"), (
            name,
            description,
            usage.strip(),
            package,
        )
