"""GitHub's refusals, as errors that say what to do."""

import json

from holt.api import HoltError
from holt.text import first_line
from holt_plugins.github.access import api_url

_ADVICE = {
    401: (
        "GitHub rejected the token",
        "The token from {source} is wrong, expired or revoked. Replace it, or run `gh auth login`.",
    ),
    403: (
        "GitHub denied access",
        "Give the token from {source} write access to contents, issues and pull requests, and read "
        "access to checks and statuses, and authorise it for the organisation's SSO if it has one."
        "\nIn Actions, set `permissions:` and allow Actions to create pull requests in the "
        "repository's settings.",
    ),
    404: (
        "not found on GitHub",
        "Check the name and the number. A private repository also looks like this to a token "
        "that cannot see it; yours is from {source}.",
    ),
    422: (
        "GitHub refused the request as invalid",
        "Correct what it names, then try again. A pull request needs a base that exists and a "
        "branch that differs from it, and --draft needs a plan with drafts.",
    ),
}
_MOVED = ("the repository has moved", "Use its new name, in the target and in your remote.")
_OTHER = ("GitHub could not do it", "Try again later. Nothing will be published twice.")


class GitHubError(HoltError):
    def __init__(self, status: int | None, title: str, explanation: str, next_steps: str) -> None:
        super().__init__(title, explanation, next_steps)
        self.status = status


def refusal(request: str, status: int | None, text: str, token_source: str) -> GitHubError:
    """The error for a request that GitHub did not grant.

    `status` is None if no reply came, and `text` then says why.
    """
    if status is None:
        return GitHubError(
            None,
            f"no answer from {api_url()}",
            f"{request}: {first_line(text, 400)}",
            "Check your network, your proxy and GITHUB_API_URL, then try again.",
        )
    title, advice = _ADVICE.get(status, _MOVED if status < 400 else _OTHER)
    explanation = f"{request} answered {status}: {_messages(text)}"
    return GitHubError(status, title, explanation, advice.format(source=token_source))


def _messages(text: str) -> str:
    try:
        reply = json.loads(text)
        parts = [reply.get("message"), *map(_detail, reply.get("errors") or ())]
    except (ValueError, AttributeError, TypeError):
        return first_line(text, 200)
    return "; ".join(str(part) for part in parts if part)[:1000]


def _detail(error: object) -> object:
    if isinstance(error, dict):
        return error.get("message") or f"{error.get('field')} is {error.get('code')}"
    return error
