"""The message of a result commit: the writers' own account of the change, or else the goal."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from holt.blackboard.state import Node, WorkflowState
from holt.config.model import MODEL_STAGE, Config
from holt.text import first_line, printable
from holt.workspace.store import Store

_LONGEST_GOAL = 4000
_LONGEST_ACCOUNT = 16_000
_LONGEST_SUBJECT = 100  # a longer first line is prose, not a subject
_FRONT_MATTER = re.compile(r"\A---\n.*?\n---\n", re.DOTALL)
_FENCED = re.compile(r"\A```\w*\n(.*?)\n```$", re.DOTALL | re.MULTILINE)
_TRAILER = re.compile(r"[A-Za-z]+(-[A-Za-z]+)+: \S.*")
# An agent may not speak for holt or sign for the user, nor switch their CI off.
_NOT_THEIRS = re.compile(
    r"^(Holt-[\w-]+|Signed-off-by|skip-checks):.*\n?| ?\[((skip|no)[ -](ci|actions)|\w+ skip)\]",
    re.IGNORECASE | re.MULTILINE,
)
_CLOSING = re.compile(
    r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+"
    r"((?:[\w.-]+/[\w.-]+)?#\d+|GH-\d+|https?://\S+/issues/\d+)",
    re.IGNORECASE,
)
_BY_HOLT = re.compile(r"What \S+ left uncommitted$|Partial work of |.*\n\nWritten by \S+\.$")


@dataclass(frozen=True)
class Message:
    """A commit message. `source` is `writer` or `goal`."""

    source: str
    subject: str
    body: str
    trailers: Sequence[str] = field(default_factory=list)

    def text(self, *more_trailers: str) -> str:
        trailers = "\n".join([*self.trailers, *more_trailers])
        return "\n\n".join(part for part in (self.subject, self.body, trailers) if part)


def message_of(state: WorkflowState, goal: str, config: Config, store: Store) -> Message:
    of_goal = _of_goal(goal, state.workflow.id)
    threads: dict[str, list[Node]] = {}
    for node in state.nodes.values():
        if node.wrote:
            threads.setdefault(node.logical_id, []).append(node)
    models = {it.name for it in config.agents.values() if it.review_stage == MODEL_STAGE}
    # What a `cli` program prints is mostly its banner and its progress.
    models -= {it.name for it in config.agents.values() if it.driver == "cli"}
    by_model = any(versions[-1].role in models for versions in threads.values())
    if (config.commit_message or ("writer" if by_model else "goal")) == "goal":
        return of_goal
    accounts: list[str] = []
    for versions in threads.values():
        jobs = (state.jobs.get(version.job_id) for version in versions)
        starts = [(job.start if job else "") or state.workflow.base or "" for job in jobs]
        for commit in (*starts, *(version.commit for version in versions)):
            store.ensure(commit)
        if store.tree_of(versions[-1].commit) == store.tree_of(starts[0]):
            continue  # it changed nothing
        if versions[-1].role in models:  # it is asked each time to describe the whole change
            accounts.append(versions[-1].summary)
        else:
            own = _commit_messages(store, starts, [version.commit for version in versions])
            accounts += own or [version.summary for version in versions]
    return _of_accounts([_closing_only(of_goal.text(), it) for it in accounts], of_goal)


def _closing_only(goal: str, account: str) -> str:
    """Reword an account so that merging it closes no issue but those that the goal names."""

    def reworded(found: re.Match[str]) -> str:
        if re.search(rf"{re.escape(found[1])}\b", goal):
            return found[0]
        return f"{'Addresses' if found[0][0].isupper() else 'addresses'} {found[1]}"

    return _CLOSING.sub(reworded, account[:_LONGEST_ACCOUNT])


def _of_goal(goal: str, workflow_id: str) -> Message:
    goal = _before_divider(_FRONT_MATTER.sub("", printable(goal.strip()[:_LONGEST_GOAL])))
    subject = first_line(goal) or f"Result of workflow {workflow_id[:8]}"
    return Message("goal", subject, goal.removeprefix(subject).strip())


def _before_divider(text: str) -> str:
    """As in `git am`, what follows a line of `---` is for the reader, not for the history."""
    return text.partition("\n---\n")[0].strip()


def _commit_messages(store: Store, starts: Sequence[str], ends: Sequence[str]) -> list[str]:
    """The messages that a script gave its own commits in each round, oldest first.

    Other people's commits may lie between two rounds, and a round may amend those before it.
    """
    messages: dict[str, str] = {}
    for start, end in zip(starts, ends, strict=True):
        for dropped in store.git("rev-list", start, f"^{end}").split() if start else ():
            messages.pop(dropped, None)
        listing = ("log", "-z", "--reverse", "--first-parent", "--no-merges", "--format=%H %B")
        for entry in store.git.paths(*listing, end, *([f"^{start}"] if start else [])):
            commit, _, text = entry.partition(" ")
            messages[commit] = text.strip()
    return [text for text in messages.values() if not _BY_HOLT.match(text)]


def _of_accounts(accounts: Sequence[str], otherwise: Message) -> Message:
    """One message from several, as a squash makes it: the first leads, and the rest follow."""
    texts: dict[str, None] = {}
    trailers: dict[str, None] = {}
    for account in accounts:
        text = _FENCED.sub(r"\1", printable(account.strip()))
        text = _before_divider(_NOT_THEIRS.sub("", text))
        rest, _, last = text.rpartition("\n\n")
        if rest and all(map(_TRAILER.fullmatch, last.splitlines())):
            text = rest.strip()
            trailers |= dict.fromkeys(last.splitlines())
        if text:
            texts[text] = None
    if not texts:
        return otherwise
    first, *later = texts
    line, _, body = first.partition("\n")
    subject = re.sub(r"^#+ +|^\*\*(.*)\*\*$", r"\1", line).strip()
    if not 0 < len(subject) <= _LONGEST_SUBJECT:
        subject, body = otherwise.subject, first
    body = "\n\n".join([body.strip(), *(f"* {text}" for text in later)]).strip()
    if len(body) > _LONGEST_ACCOUNT:
        body = body[:_LONGEST_ACCOUNT] + "..."
    return Message("writer", subject, body, list(trailers))
