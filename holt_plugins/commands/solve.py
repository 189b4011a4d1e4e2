"""`solve`: from an issue to a pull request, or from a review to its fix."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from holt.api import HoltError, ShowOne, UsageError, Workspace
from holt.service.records import RunRequest
from holt_plugins.commands.collect import add_ref_arguments
from holt_plugins.commands.publish import add_destination_arguments, route_for
from holt_plugins.commands.run_flags import add_run_arguments, run_arguments

if TYPE_CHECKING:
    from holt.service.publishing import Route
    from holt.service.runs import RunResult

_FIELDS = ("ref", "kind", "target", "outcome", "branch", "commit", "pr_url", "cost_usd", "out")


class Solve(ShowOne):
    """Turn a GitHub issue into a pull request, or fix a pull request and answer its review.

    One agent works on the newest commit on GitHub, in a sandbox that holds no GitHub token.
    """

    topic = "jobs with no instance"
    examples = (
        "holt solve 12",
        "holt solve issue acme/widgets#12 --base develop --draft",
        "holt fix https://github.com/acme/widgets/pull/34 --dry-run",
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("kind", nargs="?", choices=("issue", "pr"), help="insist that REF is of this kind")
        add_ref_arguments(parser)
        add(
            "--base",
            default="",
            metavar="BRANCH",
            help="the new pull request's base (default: the repository's)",
        )
        add_destination_arguments(parser, target=False)
        add("--dry-run", action="store_true", help="check and say what would be done; run no agent")
        add_run_arguments(parser)

    def take_action(self, parsed_args: Namespace) -> tuple[Sequence[str], Sequence[Any]]:
        from holt.service import runs
        from holt.service.publishing import users_folder
        from holt_plugins.github.refs import parse_ref
        from holt_plugins.github.solving import Assignment

        self.check_columns(parsed_args, _FIELDS)
        service = self.context.service()
        root = Workspace.find(users_folder(service)).root
        ref = parse_ref(parsed_args.ref, root, parsed_args.repo)
        request = RunRequest(**run_arguments(parsed_args))
        config = runs.project_config(root, lambda text: None)  # the run repeats its warnings
        agent = runs.choose_agent(
            request.agent, config, service.folder, sandbox=request.sandbox, image=request.image
        )
        work = Assignment.fetch(ref, parsed_args.kind or "", parsed_args.base, root)
        if work.kind == "pr" and (parsed_args.branch or parsed_args.draft):
            raise UsageError(
                "--branch and --draft are for issues", f"{ref} has its branch.", "Leave them out."
            )
        parsed_args.target = str(work.target)
        route = route_for(service, "github-pr", parsed_args, root)
        fields: dict[str, Any] = {"ref": str(ref), "kind": work.kind, "target": route.check()}
        if parsed_args.dry_run:
            then = (
                f"push to {ref} and answer its review"
                if work.kind == "pr"
                else f"open a pull request on {work.target}"
            )
            self.say(f"[dry run] Run the {agent.driver} agent on {ref}, then {then}")
            fields["outcome"] = "dry_run"
        else:
            request = work.prepare(request, root, parsed_args.branch)
            result = runs.run(service, request)
            fields |= {
                "outcome": result.outcome,
                "cost_usd": result.cost_usd,
                "out": str(result.out),
            }
            fields |= self._publish(route, result)
        return _FIELDS, [fields.get(name) for name in _FIELDS]

    def _publish(self, route: "Route", result: "RunResult") -> dict[str, Any]:
        from holt_plugins.github.solving import require_unprotected

        if result.outcome != "success":
            self.exit_code = result.exit_code
            why = result.error or "the agent needs a person"
            self.warn(f"nothing was published: {why}\n  See {result.out / 'summary.md'}")
            return {}
        try:
            require_unprotected(result)
            return route.publish_folder(result.out).fields()
        except HoltError as error:
            again = route.command("--out", str(result.out))
            error.next_steps += f"\n\nThe work is kept. To publish it with no new run:\n  {again}"
            raise


class Fix(Solve):
    """Another name for `holt solve`."""
