"""Our comments on an issue or a pull request, each made once."""

import hashlib
from collections.abc import Iterator, Sequence
from functools import cached_property

from holt.api import HoltError, PublishAction
from holt.settings import setting
from holt.text import to_bytes
from holt_plugins.github.client import Client, Json
from holt_plugins.github.markdown import compose
from holt_plugins.github.pr_fix import FILE, Reply
from holt_plugins.github.refs import Ref
from holt_plugins.github.refusals import GitHubError
from holt_plugins.github.threads import review_threads

SUMMARY_MARKER = "<!-- holon-summary-marker -->"
_REPLY_MARKER = "<!-- holt-reply: "
_INSIDERS = ("OWNER", "MEMBER", "COLLABORATOR")


class Conversation:
    def __init__(self, client: Client, ref: Ref, *, dry_run: bool) -> None:
        self._client, self._ref, self._dry_run = client, ref, dry_run

    def summarise(self, account: str, gates: str) -> PublishAction:
        body = compose(SUMMARY_MARKER, gates, untrusted=account)
        comment, kind, verb = self._summary(), "updated", "Update"
        if comment is None:
            kind, verb = "created", "Post"
            if not self._dry_run:
                path = f"{self._ref.issue_path}/comments"
                comment = self._client.create(path, {"body": body}, find=self._summary)
        elif comment["body"].strip() == body.strip():
            return PublishAction("no_op", f"The summary on {self._ref} is up to date", _id(comment))
        elif not self._dry_run:
            path = f"/repos/{self._ref.repository}/issues/comments/{comment['id']}"
            self._client.patch(path, {"body": body})
        return PublishAction(
            f"{kind}_summary_comment", f"{verb} the summary on {self._ref}", _id(comment)
        )

    def answer(self, replies: Sequence[Reply]) -> Iterator[PublishAction]:
        """One answer a thread. An unknown comment is an error once the others are answered."""
        if not replies:
            return
        threads = review_threads(self._client, self._ref)
        first_of = {it["id"]: first for first, thread in threads.items() for it in thread}
        texts: dict[int, list[str]] = {}
        for reply in replies:
            if reply.comment_id in first_of:
                texts.setdefault(first_of[reply.comment_id], []).append(reply.text)
        posted = 0
        for first, parts in texts.items():
            if self._reply(threads[first], "\n\n".join(dict.fromkeys(parts))):
                posted += 1
                yield PublishAction(
                    "replied_review_comment",
                    f"Answer review comment {first}",
                    {"comment_id": str(first)},
                )
        unknown = [str(it.comment_id) for it in replies if it.comment_id not in first_of]
        counts = {"posted": posted, "skipped": len(texts) - posted, "failed": len(unknown)}
        yield PublishAction(
            "review_replies_summary",
            "Review answers: " + ", ".join(f"{count} {name}" for name, count in counts.items()),
            {name: str(count) for name, count in counts.items()},
        )
        if unknown:
            raise HoltError(
                f"{self._ref} has no review comment {', '.join(unknown[:10])}",
                "All else was published.",
                f"Correct or remove that entry of {FILE}, then publish again.",
            )

    def _reply(self, thread: list[Json], text: str) -> bool:
        """Answer, unless we said just this before, or nobody has spoken since our last answer."""
        first = thread[0]["id"]
        marker = f"{_REPLY_MARKER}{hashlib.sha256(to_bytes(text)).hexdigest()[:16]} -->"
        last_is_ours = len(thread) > 1 and (
            self._is_ours(thread[-1], _REPLY_MARKER) or self._is_named_bot(thread[-1])
        )
        if last_is_ours or self._newest(thread, marker):
            return False
        if not self._dry_run:
            self._client.create(
                f"{self._ref.pull_path}/comments/{first}/replies",
                {"body": compose(marker, untrusted=text)},
                find=lambda: self._newest(
                    review_threads(self._client, self._ref).get(first, []), marker
                ),
            )
        return True

    def _summary(self) -> Json | None:
        return self._newest(
            list(self._client.pages(f"{self._ref.issue_path}/comments")), SUMMARY_MARKER
        )

    def _newest(self, comments: list[Json], marker: str) -> Json | None:
        return next((it for it in reversed(comments) if self._is_ours(it, marker)), None)

    def _is_ours(self, comment: Json, marker: str) -> bool:
        """Whether holt wrote a comment.

        An earlier run may have had another token, but a stranger's marker counts for nothing.
        """
        user = comment.get("user") or {}
        return (comment.get("body") or "").startswith(marker) and (
            user.get("type") == "Bot"
            or comment.get("author_association") in _INSIDERS
            or self._is_named_bot(comment)
            or user.get("login") == self._login
        )

    @staticmethod
    def _is_named_bot(comment: Json) -> bool:
        return bool(
            (comment.get("user") or {}).get("login")
            == (setting("GITHUB_BOT_LOGIN") or "holonbot[bot]")
        )

    @cached_property
    def _login(self) -> str:
        try:
            return str(self._client.get("/user")["login"])
        except GitHubError as error:
            if error.status == 403:  # an app's token, whose comments are a bot's
                return ""
            raise


def _id(comment: Json | None) -> dict[str, str]:
    return {"comment_id": str(comment["id"])} if comment else {}
