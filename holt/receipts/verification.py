"""Checks commits against their receipts and the team's policy, with nothing but the repository."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from holt.errors import HoltError, UsageError
from holt.git.command import Git
from holt.git.commits import Commit, find_commit, is_ancestor, require_commit
from holt.receipts import gates
from holt.receipts.binding import Bound, NoReceipt, Receipts, explain_missing
from holt.receipts.policy import Policy, policy_at
from holt.receipts.requirements import Requirements, did_not_pass, passed
from holt.receipts.signers import AllowedSigners, signer_of
from holt.receipts.statement import Receipt

MAX_RANGE = 10_000


@dataclass(frozen=True, kw_only=True)
class Verified:
    """A commit whose receipt holds.

    `signer` is set only if an allowed-signers file vouched for the key. `policy` is the commit
    whose `verify` key was enforced, if any. `remarks` say what fell short of a plain pass.
    """

    commit: str
    base: str
    receipt: Receipt
    passed: list[str]
    signer: str | None
    required: list[str]
    policy: str
    remarks: list[str]


@dataclass(frozen=True)
class Checked:
    """One commit of a range, with what was `found` or else the `problem`.

    With neither, it has no receipt and needs none: it came in with the verified merge `merged_by`.
    """

    commit: Commit
    found: Verified | None = None
    problem: HoltError | None = None
    merged_by: str = ""


class Verifier:
    """Checks commits on the same terms. `target` names the branch whose policy applies."""

    def __init__(
        self, git: Git, required: Sequence[str], allowed_signers: Path | None, target: str = ""
    ) -> None:
        self._git = git = git.with_env(GIT_NO_REPLACE_OBJECTS="1")
        self._required = required
        self._signers = [AllowedSigners.read(allowed_signers)] if allowed_signers else []
        self._target = target and require_commit(git, target).id
        self._requirements = Requirements(git)
        self._policy_at = functools.cache(functools.partial(policy_at, git))

    def commit(self, ref: str) -> Verified:
        """Check one commit. Raises `HoltError`, naming the cause."""
        git, commit = self._git, require_commit(self._git, ref)
        branches = (find_commit(git, name) for name in ("HEAD", "refs/remotes/origin/HEAD"))
        lacking = [it.id for it in branches if it and not is_ancestor(git, commit.id, it.id)]
        try:
            return self._verify(commit, Receipts(git, [commit]), lacking, is_alone=True)
        except NoReceipt as problem:
            raise explain_missing(git, commit) or problem from None

    def range(self, text: str) -> list[Checked]:
        """Check each commit of `A..B`, newest first."""
        git, (older, _, newer) = self._git, text.partition("..")
        if newer.startswith("."):
            raise UsageError(f"'{text}' is not a range", "It has three dots.", "Write A..B.")
        start, end = (require_commit(git, name or "HEAD").id for name in (older, newer))
        ids = git(
            "rev-list", "--topo-order", f"--max-count={MAX_RANGE + 1}", end, f"^{start}"
        ).split()
        if len(ids) > MAX_RANGE:
            raise HoltError(
                "the range is too long", f"It has over {MAX_RANGE:,} commits.", "Check it in parts."
            )
        commits = [require_commit(git, each) for each in ids]
        receipts, rows, merged_by = Receipts(git, commits), [], dict[str, str]()
        for commit in commits:
            try:
                found = self._verify(commit, receipts, [start], is_alone=False)
            except HoltError as problem:
                merge = merged_by.get(commit.id, "") if isinstance(problem, NoReceipt) else ""
                rows.append(Checked(commit, problem=None if merge else problem, merged_by=merge))
                continue
            rows.append(Checked(commit, found))
            if commit.parents[1:] and found.base == commit.parent:  # gated as one change
                brought = git("rev-list", *commit.parents[1:], f"^{commit.parent}").split()
                merged_by |= dict.fromkeys(brought, commit.id)
        return rows

    def _verify(
        self, commit: Commit, receipts: Receipts, targets: list[str], *, is_alone: bool
    ) -> Verified:
        """A commit may have several receipts, of which one must hold."""
        problems = []
        for bound in self._receipts_of(commit, receipts):
            try:
                return self._judge(commit, bound, targets, is_alone=is_alone)
            except HoltError as problem:
                problems.append(problem)
        raise problems[0]

    def _receipts_of(self, commit: Commit, receipts: Receipts) -> list[Bound]:
        try:
            return receipts.of(commit)
        except NoReceipt:
            # A merge that could have been a fast-forward adds nothing to the branch's last commit.
            tip = find_commit(self._git, commit.parents[1]) if len(commit.parents) == 2 else None
            if tip and tip.tree == commit.tree and is_ancestor(self._git, commit.parent, tip.id):
                return receipts.of(tip)
            raise

    def _judge(
        self, commit: Commit, bound: Bound, targets: list[str], *, is_alone: bool
    ) -> Verified:
        targets = [self._target] if self._target else targets
        policy, target = self._policy(commit, targets), "".join(targets[:1])
        demanded = [*self._signers, *([policy.signers] if policy.signers else [])]
        signer = signer_of(self._git, bound, demanded)
        listed = bound.receipt["predicate"]["gates"]
        for gate in listed:
            is_settled = gate["verdict"] in (gates.PASSED, gates.WAIVED, gates.NOT_APPLICABLE)
            if not is_settled or gate["tree"] != commit.tree:
                raise did_not_pass(bound, gate["name"])
        # Whoever chose the base could have chosen a weak holt.yml: an old one, or their own.
        judges = dict.fromkeys([bound.base, commit.parent])
        is_targets = is_alone and policy.commit in targets
        if is_targets and not is_ancestor(self._git, bound.base, policy.commit):
            judges[policy.commit] = None
        newer = target if target and is_ancestor(self._git, bound.base, target) else ""
        required = list(dict.fromkeys([*self._required, *policy.required]))
        for name in required:
            self._requirements.check(bound, name, list(judges), newer)
        return Verified(
            commit=commit.id,
            base=bound.base,
            receipt=bound.receipt,
            passed=passed(bound),
            signer=signer,
            required=required,
            policy=policy.commit,
            remarks=list(_remarks(bound.receipt["predicate"])),
        )

    def _policy(self, commit: Commit, targets: list[str]) -> Policy:
        """The first policy among the targets, else the one that stood just before the commit."""
        if not self._target:  # in a shallow clone, the commit's own is better than none
            has_parent = commit.parent and find_commit(self._git, commit.parent)
            targets = [*targets, commit.parent if has_parent else commit.id]
        return next(filter(None, map(self._policy_at, targets)), Policy())


def _remarks(claims: Receipt) -> Iterator[str]:
    for gate in claims["gates"]:
        yield from gates.remarks(gate)
    for name in claims.get("left_out", ()):
        yield f"{name} was left out"
    for path in claims.get("allowed", ()):
        yield f"the change was allowed to touch the protected path {path}"
