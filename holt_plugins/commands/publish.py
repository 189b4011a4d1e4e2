"""`publish`, `publish list` and `publish info`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from holt import plugins
from holt.api import Destination, HoltError, Lister, ShowOne
from holt.service.base import Service

if TYPE_CHECKING:
    from holt.service.publishing import Route


def add_destination_arguments(parser: ArgumentParser, *, target: bool = True) -> None:
    if target:
        parser.add_argument(
            "--target", default="", help="where to publish (default: origin and its default branch)"
        )
    parser.add_argument(
        "--branch", default="", metavar="NAME", help="the branch to push; added to if it exists"
    )
    parser.add_argument("--draft", action="store_true", help="open the pull request as a draft")


def route_for(service: Service, provider: str, parsed_args: Namespace, workspace: Path) -> "Route":
    """The route that the flags of `add_destination_arguments` ask for."""
    from holt.service import publishing

    destination = Destination(
        workspace=workspace,
        target=parsed_args.target.strip(),
        branch=parsed_args.branch,
        draft=parsed_args.draft,
        dry_run=getattr(parsed_args, "dry_run", False),
    )
    return publishing.route(service, provider, destination)


class Publish(ShowOne):
    """Send a run's output or a workflow's result to a git remote or to GitHub.

    Your working tree is not touched, and publishing again repeats nothing.
    """

    topic = "publishing"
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
        from holt.service import publishing

        service, provider = self.context.service(parsed_args.name), parsed_args.provider
        if parsed_args.workflow is None:
            route = route_for(service, provider, parsed_args, publishing.users_folder(service))
            result = route.publish_folder(parsed_args.out.expanduser().resolve())
        else:
            route = route_for(service, provider, parsed_args, service.instance.workspace)
            result = publishing.publish_workflow(service, route, parsed_args.workflow)
        fields = result.fields()
        return list(fields), list(fields.values())


class PublishList(Lister):
    """List the publishers."""

    topic = "publishing"
    examples = ("holt publish list",)

    def take_action(self, parsed_args: Namespace) -> tuple[Sequence[str], Iterable[Sequence[Any]]]:
        from holt.service import publishing

        rows = []
        for name in plugins.available(plugins.PUBLISHERS):
            try:
                rows.append((name, publishing.description(name).partition("\n")[0]))
            except HoltError as error:
                self.warn(f"{error.title}: {error.explanation}")
        return ("name", "description"), rows


class PublishInfo(ShowOne):
    """Say what a publisher does, and which targets it takes."""

    topic = "publishing"
    examples = ("holt publish info github-pr",)

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("provider", metavar="NAME", help="see `holt publish list`")

    def take_action(self, parsed_args: Namespace) -> tuple[Sequence[str], Sequence[Any]]:
        from holt.service import publishing

        name = parsed_args.provider
        description, _, usage = publishing.description(name).partition("\n")
        package = plugins.distribution_of(plugins.available(plugins.PUBLISHERS)[name])
        return ("name", "description", "usage", "package"), (
            name,
            description,
            usage.strip(),
            package,
        )
