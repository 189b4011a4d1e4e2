"""The `github-pr` publisher."""

import contextlib
import dataclasses
from collections.abc import Iterator

from holt.api import Destination, HoltError, Publication, PublishAction, Publisher
from holt.git.remote import PrivateClone, Remote, no_such_branch, private_clone
from holt.text import first_line
from holt_plugins.github.client import Client, Json
from holt_plugins.github.conversation import Conversation
from holt_plugins.github.markdown import MAX_TITLE, compose, compose_after, defuse_line
from holt_plugins.github.pr_fix import read_replies
from holt_plugins.github.pulls import PullTarget, locate
from holt_plugins.github.refs import Ref
from holt_plugins.publishers.branches import (
    Push,
    carry_out,
    change_id,
    default_branch_for,
    plan_push,
    require_success,
)
from holt_plugins.publishers.description import describe
from holt_plugins.publishers.notes import push_receipt

_MARKER = "<!-- holt-change: "


class GitHubPullRequest(Publisher):
    """Push the change as a branch, and create or update its pull request.

    Target: OWNER/REPO[:BASE]. The default is `origin` and its default branch. With an existing
    pull request (OWNER/REPO#N), it adds the change to that branch and answers its review threads.
    """

    def check(self, destination: Destination) -> str:
        with contextlib.closing(Client()) as client:
            return str(locate(client, destination.target, destination.workspace))

    def publish(self, work: Publication, destination: Destination) -> Iterator[PublishAction]:
        require_success(work)
        work = dataclasses.replace(work, title=first_line(defuse_line(work.title), MAX_TITLE))
        if message := work.metadata.get("commit_message"):
            safe = "\n".join(map(defuse_line, message.splitlines()))
            work = dataclasses.replace(work, metadata={**work.metadata, "commit_message": safe})
        with contextlib.closing(Client()) as client:
            target = locate(client, destination.target, destination.workspace)
            with private_clone(
                destination.workspace, Remote(target.push_url, client.token)
            ) as clone:
                sending = _Sending(client, clone, target, work, destination)
                yield from sending.add_to(target.pull) if target.pull else sending.propose()


@dataclasses.dataclass
class _Sending:
    client: Client
    clone: PrivateClone
    target: PullTarget
    work: Publication
    destination: Destination

    def propose(self) -> Iterator[PublishAction]:
        if not (self.work.commit or self.work.patch):
            yield PublishAction("no_op", "No file changed, so there is no pull request to make")
            return
        branch = self.destination.branch or default_branch_for(self.work)
        pulls = self._pulls_from(branch)
        opened = next((pull for pull in pulls if pull["state"] == "open"), None)
        for pull in [] if opened else pulls:
            if self._marker in (pull["body"] or ""):
                text = (
                    f"{pull['html_url']} had this change and is closed; use --branch for a new one"
                )
                yield PublishAction("no_op", text, _facts(pull))
                return
        if branch == self.target.base and not self.target.is_from_fork:
            raise HoltError(
                f"the branch {branch} is the pull request's base",
                "A pull request needs a branch of its own. Nothing was pushed.",
                "Choose another with --branch NAME.",
            )
        if not (
            push := plan_push(self.clone, self.work, self._base_tip(), self.destination.branch)
        ):
            yield PublishAction("no_op", f"{self.target.base} has this change already")
            return
        yield from self._push_then(push, self._update(opened) if opened else self._create(branch))

    def add_to(self, pull: Json) -> Iterator[PublishAction]:
        replies = read_replies(self.work.folder)
        conversation = self._conversation(pull)

        def report() -> Iterator[PublishAction]:
            yield self._comment(pull)
            yield from conversation.answer(replies)

        if self.work.commit or self.work.patch:
            branch = pull["head"]["ref"]
            if not (tip := self.clone.fetch(f"refs/heads/{branch}")):
                raise no_such_branch(branch, self.clone.remote)
            push = plan_push(self.clone, self.work, tip, branch) or Push(branch, tip, tip, tip)
            yield from self._push_then(push, report())
        else:
            yield from report()

    def _push_then(self, push: Push, rest: Iterator[PublishAction]) -> Iterator[PublishAction]:
        """Push the receipt and the branch.

        The receipt goes first, for CI to find; a host that refuses it still gets the rest.
        """
        dry_run = self.destination.dry_run
        yield from carry_out(self.clone, self.work, push, dry_run=dry_run)
        try:
            yield from push_receipt(self.clone, self.work.commit, dry_run=dry_run)
        except HoltError:
            yield from rest
            raise
        yield from rest

    def _base_tip(self) -> str:
        if not (tip := self.clone.fetch(f"refs/heads/{self.target.base}", self.target.base_source)):
            raise no_such_branch(self.target.base, self.target.repository)
        return tip

    def _create(self, branch: str) -> Iterator[PublishAction]:
        kind = "draft pull request" if self.destination.draft else "pull request"
        if self.destination.dry_run:
            yield PublishAction("created_pr", f"Open a {kind} on {self.target}: {self.work.title}")
            return
        pull = self.client.create(
            f"/repos/{self.target.repository}/pulls",
            {
                **self._text(),
                "head": f"{self.target.head_owner}:{branch}",
                "base": self.target.base,
                "draft": self.destination.draft,
            },
            find=lambda: next(
                (it for it in self._pulls_from(branch) if it["state"] == "open"), None
            ),
        )
        yield PublishAction("created_pr", f"Open the {kind} {pull['html_url']}", _facts(pull))

    def _update(self, pull: Json) -> Iterator[PublishAction]:
        body, text = pull["body"] or "", self._text()
        if _MARKER not in body:  # a person wrote this description
            yield self._comment(pull)
        elif self._marker in body:  # and any edit since is theirs
            yield PublishAction("no_op", f"{pull['html_url']} is up to date", _facts(pull))
        else:
            if not self.destination.dry_run:
                self.client.patch(f"/repos/{self.target.repository}/pulls/{pull['number']}", text)
            yield PublishAction("updated_pr", f"Update {pull['html_url']}", _facts(pull))

    def _comment(self, pull: Json) -> PublishAction:
        done = self._conversation(pull).summarise(*self._description())
        return dataclasses.replace(done, metadata={**done.metadata, **_facts(pull)})

    def _conversation(self, pull: Json) -> Conversation:
        ref = Ref(self.target.repository, pull["number"])
        return Conversation(self.client, ref, dry_run=self.destination.dry_run)

    def _pulls_from(self, branch: str) -> list[Json]:
        query = {"head": f"{self.target.head_owner}:{branch}", "base": self.target.base}
        return list(
            self.client.pages(f"/repos/{self.target.repository}/pulls", state="all", **query)
        )

    @property
    def _marker(self) -> str:
        return f"{_MARKER}{change_id(self.work)} -->"

    def _text(self) -> Json:
        head = self._marker
        if issue := self.work.metadata.get("issue"):
            repository, _, number = issue.rpartition("#")
            elsewhere = repository.lower() != self.target.repository.lower()
            head = f"Fixes {repository if elsewhere else ''}#{number}\n\n{head}"
        account, gates = self._description()
        if self.work.metadata.get("message") == "writer":
            body = compose_after(self.work.summary, head, gates)
        else:
            body = compose(head, gates, untrusted=account)
        return {"title": self.work.title, "body": body}

    def _description(self) -> tuple[str, str]:
        """The receipt goes where the branch does, and a fork is not the reader's `origin`."""
        return describe(self.work, self.target.push_url if self.target.is_from_fork else "origin")


def _facts(pull: Json) -> dict[str, str]:
    return {"pr_number": str(pull["number"]), "pr_url": pull["html_url"]}
