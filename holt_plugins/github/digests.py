"""Collected records as pages to read, in which every stranger's word is quoted."""

from collections.abc import Iterable, Sequence

from holt_plugins.github.client import Json
from holt_plugins.github.markdown import UNTRUSTED, quoted

FAILED = ("failure", "timed_out", "action_required", "startup_failure", "error")


def issue_page(issue: Json, comments: Sequence[Json]) -> str:
    return _page(
        f"# Issue {_name(issue)}",
        UNTRUSTED,
        _opening(issue),
        *_section("Comments", map(_said, comments)),
    )


def review_page(
    pull: Json, remarks: Sequence[Json], threads: Sequence[Json], checks: Sequence[Json]
) -> str:
    failed = [it for it in checks if (it.get("conclusion") or it.get("state")) in FAILED]
    return _page(
        f"# Pull request {_name(pull)}",
        UNTRUSTED,
        _opening(pull),
        *_section("Open review threads", (_thread(it) for it in threads if not it["resolved"])),
        *_section("Failed checks", map(_check, failed)),
        *_section("Reviews and comments", map(_said, remarks)),
        *_section("Resolved review threads", (_thread(it) for it in threads if it["resolved"])),
    )


def _page(*parts: str) -> str:
    return "\n\n".join(parts) + "\n"


def _section(heading: str, parts: Iterable[str]) -> list[str]:
    return [f"## {heading}", *found] if (found := list(parts)) else []


def _name(item: Json) -> str:
    return f"{item['repository']}#{item['number']}"


def _opening(item: Json) -> str:
    return f"Title:\n\n{quoted(item['title'])}\n\n{_said(item)}"


def _said(item: Json) -> str:
    return f"{item['author']} wrote at {item['created_at']}:\n\n{quoted(item['body'])}"


def _thread(thread: Json) -> str:
    place = quoted(f"{thread['path']}:{thread.get('line', '')}\n{thread['diff_hunk']}")
    said = map(_said, [thread, *thread.get("replies", ())])
    return "\n\n".join([f"### comment_id {thread['comment_id']}", place, *said])


def _check(check: Json) -> str:
    output = check.get("output") or {}
    lines = (check.get("name") or check.get("context"), check.get("description"), *output.values())
    return quoted("\n".join(line for line in lines if line))
