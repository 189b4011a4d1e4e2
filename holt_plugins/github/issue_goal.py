"""An issue or a pull request as an agent's goal."""

import contextlib
import json
from pathlib import Path

from holt.api import Artefact
from holt.service.records import ISSUE
from holt.text import first_line, printable
from holt_plugins.github.client import Client, Json
from holt_plugins.github.collect import fetch_comments, fetch_issue
from holt_plugins.github.markdown import UNTRUSTED, quoted
from holt_plugins.github.refs import Ref, parse_ref


def goal_for_issue(ref: Ref, issue: Json) -> str:
    """What follows `---` stays out of the result's commit message, where it could ping people."""
    return (
        f"Resolve GitHub issue {ref}\n\n---\n\n{UNTRUSTED}\n\n"
        f"Its title:\n\n{quoted(issue['title'])}\n\nIts description:\n\n{quoted(issue['body'])}\n"
    )


def goal_for_pull(ref: Ref) -> str:
    return (
        f"Address the review of pull request {ref}\n\n"
        "Its branch is checked out. Start with github/review.md among your context files. "
        "Deal with each open review thread and each failed check, and answer every open thread in "
        f"pr-fix.json.\n\n{UNTRUSTED} That holds for all files under github/.\n"
    )


def issue_as_goal(text: str, workspace: Path) -> tuple[str, list[Artefact]]:
    """A workflow's goal, and the attachment that holds the comments and links the pull request."""
    ref = parse_ref(text, workspace)
    with contextlib.closing(Client()) as client:
        _, issue = fetch_issue(client, ref, "issue")
        comments = fetch_comments(client, ref)
    record = {
        "notice": UNTRUSTED,
        "ref": str(ref),
        "title": first_line(printable(issue["title"]), 256),
        "url": issue["url"],
        "comments": comments,
    }
    payload = json.dumps(record, indent=2, ensure_ascii=False)
    return goal_for_issue(ref, issue), [Artefact(type=ISSUE, payload=payload)]
