"""Collecting an issue or a pull request as files for an agent."""

import itertools
import json
import logging
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

from holt.api import UsageError
from holt.files import write_atomically
from holt.text import to_bytes
from holt_plugins.github import digests, pr_fix, records
from holt_plugins.github.client import Client, Json
from holt_plugins.github.markdown import UNTRUSTED
from holt_plugins.github.refs import Ref
from holt_plugins.github.refusals import GitHubError
from holt_plugins.github.threads import resolved_threads, review_threads

LOG = logging.getLogger("holt.github")
T = TypeVar("T")
#: Each file's path, and its text or its JSON value.
Files = dict[str, object]
_NOUNS = {"issue": "an issue", "pr": "a pull request"}
_EVERY_FILE = (
    "pr-fix.schema.json",
    "github/issue_comments.json",
    *(f"github/{name}.json" for name in ("issue", "comments", "pr", "reviews", "review_threads")),
    *(
        f"github/{name}"
        for name in ("check_runs.json", "commit_status.json", "pr.diff", "issue.md", "review.md")
    ),
)


@dataclass(frozen=True, kw_only=True)
class PullOptions:
    diff: bool = True
    checks: bool = True
    unresolved_only: bool = False
    only_failed_checks: bool = False
    most_checks: int = 200  # 0 for all


def fetch_issue(client: Client, ref: Ref, expected: str = "") -> tuple[str, Json]:
    """Its kind, `issue` or `pr`, and its record."""
    item = client.get(ref.issue_path)
    kind = "pr" if item.get("pull_request") else "issue"
    if expected not in ("", kind):
        raise UsageError(
            f"{ref} is {_NOUNS[kind]}, not {_NOUNS[expected]}",
            "",
            f"Check the number. `holt solve` and `holt context collect` take it as: {kind} {ref}",
        )
    return kind, records.issue(item, ref.repository)


def fetch_comments(client: Client, ref: Ref) -> list[Json]:
    return [records.comment(it) for it in client.pages(f"{ref.issue_path}/comments")]


def issue_files(client: Client, ref: Ref, issue: Json) -> Files:
    comments = fetch_comments(client, ref)
    return {
        "github/issue.json": issue,
        "github/comments.json": comments,
        "github/issue.md": digests.issue_page(issue, comments),
    }


def pull_files(client: Client, ref: Ref, options: PullOptions) -> Files:
    pull = records.pull(client.get(ref.pull_path), ref.repository)
    comments = fetch_comments(client, ref)
    reviews = [records.review(it) for it in client.pages(f"{ref.pull_path}/reviews") if it["body"]]
    resolved = resolved_threads(client, ref)
    threads = [
        records.thread(thread, resolved=first in resolved)
        for first, thread in review_threads(client, ref).items()
        if not (options.unresolved_only and first in resolved)
    ]
    commit = f"/repos/{ref.repository}/commits/{pull['head_sha']}"
    runs = status = diff = None
    if options.checks:
        runs = _if_offered("the check runs", lambda: _check_runs(client, commit, options))
        status = _if_offered("the commit status", lambda: _combined_status(client, commit))
    if options.diff:
        diff = _if_offered("the diff", lambda: client.get_diff(ref.pull_path))
    checks = [*(runs or ()), *(status["statuses"] if status else ())]
    files = {
        "pr-fix.schema.json": pr_fix.SCHEMA,
        "github/pr.json": pull,
        "github/comments.json": comments,
        "github/reviews.json": reviews,
        "github/review_threads.json": threads,
        "github/check_runs.json": runs,
        "github/commit_status.json": status,
        "github/pr.diff": diff,
        "github/review.md": digests.review_page(pull, [*reviews, *comments], threads, checks),
    }
    return {path: content for path, content in files.items() if content is not None}


def _if_offered(what: str, fetch: Callable[[], T]) -> T | None:
    """Fetch something that GitHub may withhold.

    GitHub may be unable to make a diff (406 or 422), and a token may lack access to checks.
    """
    try:
        return fetch()
    except GitHubError as error:
        if error.status not in (403, 406, 422):
            raise
        LOG.warning("Warning: left out %s. %s", what, error.explanation)
        return None


def _check_runs(client: Client, commit: str, options: PullOptions) -> list[Json]:
    runs = (
        records.check_run(it)
        for it in client.pages(f"{commit}/check-runs", "check_runs")
        if not options.only_failed_checks or it["conclusion"] in digests.FAILED
    )
    kept = list(itertools.islice(runs, options.most_checks or None))
    if next(runs, None):
        LOG.warning("Warning: kept only the first %d check runs.", len(kept))
    return kept


def _combined_status(client: Client, commit: str) -> Json:
    combined = client.get(f"{commit}/status")
    statuses = combined["statuses"]
    if combined["total_count"] > len(statuses):
        statuses = client.pages(f"{commit}/status", "statuses")
    return {
        **{name: combined[name] for name in ("sha", "state", "total_count")},
        "statuses": [records.status(it) for it in statuses],
    }


def write_context(folder: Path, ref: Ref, kind: str, files: Files) -> None:
    """Replace an earlier collection. Other files stay, and the manifest is written last."""
    owner, repository = ref.repository.split("/")
    manifest = {
        "provider": "github",
        "kind": kind,
        "ref": str(ref),
        "owner": owner,
        "repo": repository,
        "number": ref.number,
        "collected_at": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        "files": [{"path": path} for path in files],
        "success": True,
        "notice": UNTRUSTED,
    }
    _require_not_foreign(folder / "manifest.json")
    (folder / "github").mkdir(parents=True, exist_ok=True)
    for path in ("manifest.json", *_EVERY_FILE):
        (folder / path).unlink(missing_ok=True)
    for path, content in {**files, "manifest.json": manifest}.items():
        text = (
            content
            if isinstance(content, str)
            else json.dumps(content, indent=2, ensure_ascii=False) + "\n"
        )
        write_atomically(folder / path, to_bytes(text), 0o644)


def _require_not_foreign(manifest: Path) -> None:
    if manifest.exists() and b'"collected_at"' not in manifest.read_bytes():
        raise UsageError(
            f"{manifest} is not from an earlier collection",
            "Collecting would overwrite it.",
            "Choose another folder with --out.",
        )
