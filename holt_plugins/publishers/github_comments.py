"""The `github` publisher."""

import contextlib
from collections.abc import Iterator

from holt.api import Destination, Publication, PublishAction, Publisher, UsageError
from holt_plugins.github.client import Client
from holt_plugins.github.conversation import Conversation
from holt_plugins.github.pr_fix import read_replies
from holt_plugins.github.refs import Ref, parse_ref
from holt_plugins.publishers.description import describe


class GitHubComments(Publisher):
    """Post one summary comment on a pull request or issue, and answer review threads.

    Target: OWNER/REPO#N, OWNER/REPO/pr/N, a URL, or a number in `origin`. Later runs edit the
    comment in place. The answers come from pr-fix.json. Nothing is pushed.
    """

    def check(self, destination: Destination) -> str:
        ref = _target(destination)
        with contextlib.closing(Client()) as client:
            client.get(ref.issue_path)
        return str(ref)

    def publish(self, work: Publication, destination: Destination) -> Iterator[PublishAction]:
        ref = _target(destination)
        # A failed run may report itself, but cannot claim to have fixed anything.
        replies = [] if work.failure else read_replies(work.folder)
        with contextlib.closing(Client()) as client:
            conversation = Conversation(client, ref, dry_run=destination.dry_run)
            yield conversation.summarise(*describe(work))
            yield from conversation.answer(replies)


def _target(destination: Destination) -> Ref:
    if not destination.target:
        raise UsageError(
            "the github provider needs --target",
            "It comments on one pull request or issue.",
            "Name that, as in:\n  --target OWNER/REPO#12",
        )
    return parse_ref(destination.target, destination.workspace)
