"""GitHub's API through PyGithub, with our own retries: its default repeats a POST after a 502."""

import itertools
import json
import logging
import re
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from holt import __version__
from holt.api import HoltError
from holt.durations import format_duration
from holt_plugins.github.access import api_url, find_token
from holt_plugins.github.refusals import GitHubError, refusal

Json = dict[str, Any]
LOG = logging.getLogger("holt.github")
TIMEOUT = 30
#: The longest that one request waits for rate limits, in all.
MAX_RATE_LIMIT_WAIT = 300
#: The pauses before the second and third attempt, after a server error or a lost connection.
BACKOFF = (1.0, 4.0)
_NO_REPLY = 599
_NEXT_PAGE = re.compile(r'<([^>]+)>;\s*rel="next"')


@dataclass(frozen=True)
class _Reply:
    status: int
    headers: Mapping[str, str]
    text: str

    @property
    def is_fault(self) -> bool:
        return self.status >= 500


class Client:
    """A client of GitHub's API.

    Paths are relative to the API's root, and replies are GitHub's own JSON.
    """

    def __init__(self, token: str = "") -> None:
        from github import Auth, Github

        self.token, self._token_source = find_token(token)
        self._github = Github(
            auth=Auth.Token(self.token),
            base_url=api_url(),
            timeout=TIMEOUT,
            user_agent=f"holt/{__version__}",
            retry=0,
            seconds_between_requests=None,
            seconds_between_writes=None,
        )

    def close(self) -> None:
        self._github.close()

    def get(self, path: str) -> Json:
        return self._object(self._repeatable("GET", path))

    def get_diff(self, path: str) -> str:
        return self._repeatable("GET", path, accept="application/vnd.github.diff").text

    def patch(self, path: str, body: Json) -> Json:
        return self._object(self._repeatable("PATCH", path, body))

    def pages(self, path: str, under: str = "", **query: str) -> Iterator[Json]:
        """Every item of a list, which in some replies is `under` a key."""
        reply = self._repeatable("GET", path, query={**query, "per_page": "100"})
        while True:
            page = self._parse(reply)
            yield from page[under] if under else page
            if not (link := _NEXT_PAGE.search(reply.headers.get("link", ""))):
                return
            reply = self._repeatable("GET", link[1])

    def query(self, query: str, **variables: object) -> Json:
        """Run a GraphQL query. Not for mutations, since it may be repeated."""
        body = {"query": query, "variables": variables}
        found = self._object(self._repeatable("POST", self._github.requester.graphql_url, body))
        if errors := found.get("errors"):
            status = {"NOT_FOUND": 404, "FORBIDDEN": 403}.get(errors[0].get("type"), 422)
            raise self._refusal(
                "POST", "/graphql", _Reply(status, {}, json.dumps({"errors": errors}))
            )
        return dict(found["data"])

    def create(self, path: str, body: Json, find: Callable[[], Json | None]) -> Json:
        """POST at most once to effect. A failed POST may have worked, so `find` looks first."""
        for pause in (*BACKOFF, None):
            reply = self._within_limits("POST", path, body)
            if reply.status < 300:
                return self._object(reply)
            if reply.is_fault:
                time.sleep(pause or BACKOFF[-1])
            if (reply.is_fault or reply.status == 422) and (found := find()):
                return found
            if not reply.is_fault:
                break
        raise self._refusal("POST", path, reply)

    def _repeatable(self, verb: str, path: str, body: Json | None = None, **options: Any) -> _Reply:
        reply = self._within_limits(verb, path, body, **options)
        for pause in BACKOFF:
            if reply.is_fault:
                time.sleep(pause)
                reply = self._within_limits(verb, path, body, **options)
        if reply.status >= 300:
            raise self._refusal(verb, path, reply)
        return reply

    def _within_limits(self, verb: str, path: str, body: Json | None, **options: Any) -> _Reply:
        waited = 0.0
        for attempt in itertools.count():
            reply = self._send(verb, path, body, **options)
            if (wait := _rate_limit_wait(reply, attempt)) is None:
                break
            if (waited := waited + wait) > MAX_RATE_LIMIT_WAIT:
                raise GitHubError(
                    reply.status,
                    "GitHub's rate limit is used up",
                    f"It asks for a wait of {format_duration(wait)}, and holt waits at most "
                    f"{format_duration(MAX_RATE_LIMIT_WAIT)}.",
                    "Try again then. What is already published will not be repeated.",
                )
            LOG.warning("GitHub's rate limit is reached: waiting %s.", format_duration(wait))
            time.sleep(wait)
        return reply

    def _send(
        self,
        verb: str,
        path: str,
        body: Json | None,
        query: Json | None = None,
        accept: str = "application/vnd.github+json",
    ) -> _Reply:
        try:
            return _Reply(
                *self._github.requester.requestJson(verb, path, query, {"Accept": accept}, body)
            )
        except (OSError, RuntimeError) as error:  # the second is a redirect to another host
            return _Reply(_NO_REPLY, {}, str(error))

    def _object(self, reply: _Reply) -> Json:
        return dict(self._parse(reply))

    def _parse(self, reply: _Reply) -> Any:
        try:
            return json.loads(reply.text)
        except ValueError:
            raise HoltError(
                f"{api_url()} does not answer like GitHub's API",
                "Its reply is not JSON.",
                "Check GITHUB_API_URL. For GitHub Enterprise Server it is https://HOST/api/v3.",
            ) from None

    def _refusal(self, verb: str, path: str, reply: _Reply) -> GitHubError:
        status = None if reply.status == _NO_REPLY else reply.status
        text = reply.text.replace(self.token, "***")
        return refusal(f"{verb} {path}", status, text, self._token_source)


def _rate_limit_wait(reply: _Reply, attempt: int) -> float | None:
    """How long GitHub wants us to wait, or None if this reply is not a rate limit."""
    is_used_up = reply.headers.get("x-ratelimit-remaining") == "0"
    # GraphQL reports its limit in a reply of status 200.
    if reply.status not in (403, 429) and not (is_used_up and '"RATE_LIMIT' in reply.text):
        return None
    if (after := reply.headers.get("retry-after", "")).isdecimal():
        return max(float(after), 1)
    if is_used_up and (reset := reply.headers.get("x-ratelimit-reset", "")).isdecimal():
        return max(float(reset) - time.time(), 0) + 1
    if reply.status == 429 or "rate limit" in reply.text.lower():
        return 60.0 * (1 << attempt)
    return None
