"""`context collect`."""

import contextlib
import os
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from holt.api import ShowOne, UsageError

_DEFAULT_OUT = Path("holt-input/context")


def add_ref_arguments(parser: ArgumentParser, **of_ref: Any) -> None:
    parser.add_argument("ref", metavar="REF", help="a URL, OWNER/REPO#N or a number", **of_ref)
    parser.add_argument(
        "--repo", default="", metavar="OWNER/REPO", help="where a bare number is (default: origin)"
    )
    _allow_flags_between_words(parser)


def _allow_flags_between_words(parser: ArgumentParser) -> None:
    """Let flags stand between positional words, as in `issue --repo a/b 12`."""

    def parse(*args: Any) -> Any:
        del vars(parser)["parse_known_args"]  # the intermixed form calls the plain one
        return parser.parse_known_intermixed_args(*args)

    vars(parser)["parse_known_args"] = parse


class Collect(ShowOne):
    """Save a GitHub issue or pull request as files, to give to `holt run --context`."""

    topic = "jobs with no instance"
    examples = (
        "holt context collect issue acme/widgets#12",
        "holt context collect pr 34 --unresolved-only --out context",
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("kind", choices=("issue", "pr"))
        add_ref_arguments(parser, nargs="?", default="")
        parser.add_argument(
            "-o",
            "--out",
            type=Path,
            default=_DEFAULT_OUT,
            metavar="DIR",
            help="where the files go (default: holt-input/context)",
        )
        parser.add_argument(
            "--token", default="", help="prefer GITHUB_TOKEN: other users can see arguments"
        )
        for flag, meaning in (
            ("--from-env", "take REF from GITHUB_REPOSITORY and PR_NUMBER"),
            ("--no-diff", "leave out the diff"),
            ("--no-checks", "leave out check runs and statuses"),
            ("--unresolved-only", "leave out resolved review threads"),
            ("--checks-only-failed", "leave out check runs that did not fail"),
        ):
            parser.add_argument(flag, action="store_true", help=meaning)
        parser.add_argument(
            "--checks-max",
            type=int,
            default=200,
            metavar="N",
            help="the most check runs (default: 200; 0 for all)",
        )

    def take_action(self, parsed_args: Namespace) -> tuple[Sequence[str], Sequence[Any]]:
        from holt.service.publishing import users_folder
        from holt_plugins.github import collect
        from holt_plugins.github.client import Client
        from holt_plugins.github.refs import parse_ref

        if parsed_args.checks_max < 0:
            raise UsageError("--checks-max cannot be negative", "", "Give a count, or 0 for all.")
        text = parsed_args.ref or (_ref_from_env() if parsed_args.from_env else "")
        ref = parse_ref(text, users_folder(self.context.service()), parsed_args.repo)
        options = collect.PullOptions(
            diff=not parsed_args.no_diff,
            checks=not parsed_args.no_checks,
            unresolved_only=parsed_args.unresolved_only,
            only_failed_checks=parsed_args.checks_only_failed,
            most_checks=parsed_args.checks_max,
        )
        with contextlib.closing(Client(parsed_args.token)) as client:
            kind, issue = collect.fetch_issue(client, ref, parsed_args.kind)
            files = (
                collect.pull_files(client, ref, options)
                if kind == "pr"
                else collect.issue_files(client, ref, issue)
            )
        out = parsed_args.out.expanduser().resolve()
        collect.write_context(out, ref, kind, files)
        if parsed_args.out == _DEFAULT_OUT and not (ignore := out.parent / ".gitignore").exists():
            ignore.write_text("*\n")  # or `forage` would find the tree dirty
        self.say(f"✓ Collected {ref}")
        return ("kind", "ref", "out", "files"), (kind, str(ref), str(out), list(files))


def _ref_from_env() -> str:
    repository, number = (
        os.environ.get(it, "").strip() for it in ("GITHUB_REPOSITORY", "PR_NUMBER")
    )
    if not (repository and number):
        raise UsageError(
            "--from-env needs GITHUB_REPOSITORY and PR_NUMBER", "", "Set both, or give REF."
        )
    return f"{repository}#{number}"
