"""Which receipts belong to a commit: those made for its tree, on its base."""

from collections.abc import Iterable
from dataclasses import dataclass

from holt.errors import HoltError
from holt.git.command import Git
from holt.git.commits import Commit, find_commit, is_ancestor
from holt.git.refs import NOTES_REF
from holt.receipts import notes
from holt.receipts.statement import Receipt, digest, trailer_of

_ANCESTORS_SEARCHED = 200
_DISTRUST = (
    "Do not rely on this receipt. Remove it, and run the gates on the commit yourself:\n"
    "  git notes --ref=holt remove REF && holt gate REF"
)


class NoReceipt(HoltError):
    """No receipt was made for a commit's base and tree."""


class Altered(HoltError):
    def __init__(self, explanation: str) -> None:
        super().__init__("the receipt was altered", explanation, _DISTRUST)


@dataclass(frozen=True)
class Bound:
    """A receipt that belongs to a commit.

    `base` is the commit's own ancestor that the receipt's base stands for, or '' if it has none.
    `made_at` is in seconds.
    """

    commit: Commit
    receipt: Receipt
    base: str
    made_at: int


class Receipts:
    """A repository's receipts, looked up for some commits at once."""

    def __init__(self, git: Git, commits: Iterable[Commit]) -> None:
        self._git = git
        self._by_tree = notes.receipts_for(git, {commit.tree for commit in commits})

    def of(self, commit: Commit) -> list[Bound]:
        """The receipts of a commit, its own first. Raises `HoltError` if there is none."""
        problems, found = [], []
        try:
            own = notes.read_receipt(self._git, commit.id)
        except ValueError as error:
            raise Altered(f"The note on {commit.id[:12]} is not a receipt: {error}.") from error
        others = [it for it in self._by_tree.get(commit.tree, ()) if it != own]
        for receipt in filter(None, (own, *others)):
            try:
                found.append(self._bind(receipt, commit, is_attached=receipt is own))
            except HoltError as problem:
                if receipt is own and isinstance(problem, Altered):
                    raise
                problems.append(problem)
        if not found:
            raise problems[0] if problems else self._missing(commit)
        return found

    def _bind(self, receipt: Receipt, commit: Commit, *, is_attached: bool) -> Bound:
        claims, subject = receipt["predicate"], receipt["subject"][0]["digest"]
        is_subject = subject["gitCommit"] == commit.id
        if claims["tree"] != commit.tree:
            if trailer_of(commit.message) == digest(claims):
                raise _tree_changed(commit, claims["tree"])
            if not is_subject:
                raise HoltError(
                    "the receipt was moved",
                    f"It was made for {subject['gitCommit'][:12]}, but is attached to "
                    f"{commit.id[:12]}.",
                    _DISTRUST,
                )
        # After a squash the commit that the receipt was made for may be gone.
        original = commit if is_subject else find_commit(self._git, subject["gitCommit"])
        trailer = trailer_of(original.message) if original else digest(claims)
        is_named = not _spans_commits(claims) or (is_attached and trailer_of(commit.message))
        if is_named and trailer != digest(claims):
            raise Altered("Its content does not match the digest in the commit's message.")
        if {claims["tree"], subject.get("gitTree"), (original or commit).tree} != {commit.tree}:
            raise Altered("The tree that it names is not this commit's.")
        base = self._base_of(commit, claims)
        if base is None:
            raise NoReceipt(
                "no receipt",
                f"{commit.id[:12]} has the tree of {subject['gitCommit'][:12]}, whose receipt is "
                f"for another base, {(claims.get('base') or 'none')[:12]}.",
                f"Run the gates on this commit:\n  holt gate {commit.id[:12]}",
            )
        made_at = claims.get("made_at_ms", 0) // 1000 or (original or commit).committed_at
        return Bound(commit, receipt, base, made_at)

    def _base_of(self, commit: Commit, claims: Receipt) -> str | None:
        named = claims.get("base") or ""
        if named == commit.parent:
            return commit.parent
        # A rebase of several commits gives each a new parent that holds the same tree.
        parent = find_commit(self._git, commit.parent) if commit.parent else None
        base = find_commit(self._git, named) if named else None
        if parent and parent.tree == (base.tree if base else claims.get("base_tree")):
            return parent.id
        if base and parent and _spans_commits(claims) and is_ancestor(self._git, named, parent.id):
            return base.id
        return None

    def _missing(self, commit: Commit) -> HoltError:
        return NoReceipt(
            "no receipt",
            f"No note under {NOTES_REF} is for the base and tree of {commit.id[:12]}.",
            f"To make one, run `holt gate {commit.id[:12]}`. If it should have one already, git "
            f"fetches no notes unless asked:\n  {notes.how_to_fetch(self._git)}",
        )


def _spans_commits(claims: Receipt) -> bool:
    """Whether a receipt judges several commits as one change, and so no message names it.

    That of `gate` does, and that of a whole graph.
    """
    return not claims["workflow"] or "tasks" in claims


def explain_missing(git: Git, commit: Commit) -> HoltError | None:
    """Say if a commit with no receipt came after, or in place of, one that has."""
    noted, trailer = set(notes.commits_with_receipts(git)), trailer_of(commit.message)
    ancestors = git("rev-list", f"--max-count={_ANCESTORS_SEARCHED}", commit.id).split()
    # A result's message names its receipt, so only a commit without that can be built on one.
    for other in noted if trailer else [each for each in ancestors if each in noted][:1]:
        claims = (notes.receipt_or_none(git, other) or {}).get("predicate")
        if claims and claims["tree"] != commit.tree and trailer in ("", digest(claims)):
            lead = f"{commit.id[:12]} has no receipt; the nearest is for {other[:12]}. "
            return _tree_changed(commit, claims["tree"], lead)
    return None


def _tree_changed(commit: Commit, gated_tree: str, lead: str = "") -> HoltError:
    short = commit.id[:12]
    return HoltError(
        "the tree changed after the receipt was made",
        f"{lead}The gates saw tree {gated_tree[:12]}, and {short} holds another.",
        f"See what no gate saw, or run the gates on it:\n  git diff {gated_tree[:12]} {short}\n"
        f"  holt gate {short}",
    )
