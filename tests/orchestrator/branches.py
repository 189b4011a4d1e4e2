"""A simulation with a made-up repository, in which a tree is the set of changes that it holds."""

from tests.orchestrator.simulation import BASE, Simulation

MARKERS = "markers"


class WithBranches(Simulation):
    """`clashes` holds the pairs of changes that conflict. `moves` records what holt did to main."""

    def __init__(self, config, *attachments, **intent):
        self.commits = {BASE: ("", frozenset())}
        self.branches = {"main": BASE}
        self.clashes, self.checked_out, self.passed = set(), set(), set()
        self.moves, self._made = [], {}
        super().__init__(config, *attachments, **intent)

    def commit(self, parent, changes):
        name = f"commit{next(self._numbers)}"
        self.commits[name] = (parent, frozenset(changes))
        return name

    def changes(self, commit):
        return self.commits[commit][1]

    def tree(self, commit):
        return "+".join(["tree", *sorted(self.changes(commit))])

    def history(self, commit):
        return [commit, *self.history(self.commits[commit][0])] if commit else []

    def commit_on_main(self, change):
        tip = self.branches["main"]
        self.branches["main"] = self.commit(tip, self.changes(tip) | {change})

    def move(self, workflow_id, branch, commit):
        self.moves.append((workflow_id, branch, self.branches.get(branch), commit))
        self.branches[branch] = commit

    def fast_forward(self, workflow_id):
        """What `holt land` does for an entry that is ready."""
        state = self.states[workflow_id]
        tip = [job.details["tip"] for job in state.jobs.values() if "tip" in job.details][-1]
        if self.branches.get(state.landing.branch, "") == tip:
            self.move(workflow_id, state.landing.branch, state.landing.final)
        self.request("land", workflow_id=workflow_id)

    def carry_out(self, job, *, change=True, payload="{}", **more):
        """Do a job, with its effects on the repository, and return its report."""
        workflow = self.owner(job)
        if job.role == "orchestrator":
            return self.report(job, **getattr(self, f"_{job.kind}")(job, workflow) | more)
        base = job.base or workflow.base
        commit = start = job.start or base
        kind, is_writer = "Review" if job.kind == "review" else "Result", job.kind == "exclusive"
        if is_writer and change:
            name = change if isinstance(change, str) else f"{workflow.id}.{next(self._numbers)}"
            commit = self.commit(start, self.changes(start) - {MARKERS} | {name})
        elif job.kind == "review" and payload == "{}":
            self.passed.add((job.role, self.tree(commit)))
        result = {
            "type": "CodeCommit" if is_writer else kind,
            "structural_type": "Review" if kind == "Review" else "Standard",
            "payload": commit if is_writer else payload,
            "summary": "done",
        }
        facts = {
            "result": result,
            "writer": is_writer,
            "start": start,
            "payload_commit": commit * is_writer,
        }
        objection = "it has markers" * (is_writer and MARKERS in self.changes(commit))
        return self.report(
            job, **facts | self._made_on(base, commit) | {"objection": objection} | more
        )

    def do(self, role, of=None, **options):
        self.send(self.carry_out(self.job(role, of), **options))

    def settle(self, of=None, *, only=None):
        """Do every job, or those of these roles, in the way that passes."""
        while jobs := [it for it in self.open_jobs(of) if not only or it.role in only]:
            self.send(self.carry_out(jobs[0]))

    def _made_on(self, base, commit):
        differs = self.changes(commit) != self.changes(base)
        return {
            "base": base,
            "commit": commit,
            "tree": self.tree(commit),
            "differs_from_base": differs,
        }

    def _deliver(self, job, workflow):
        parent = job.base or workflow.base
        is_whole = job.base and self.changes(parent) == self.changes(job.start)
        commit = parent if is_whole else self.commit(parent, self.changes(job.start))
        size = {"changed_lines": len(self.changes(commit))}
        return {
            "commit": commit,
            "branch": None if job.contender else f"holt/{workflow.id}",
            "details": size,
        }

    def _combine(self, job, workflow):
        return {"commit": self.commit(job.tips[0], frozenset().union(*map(self.changes, job.tips)))}

    def _merge(self, job, workflow):
        return self._made_on(workflow.base, self._combine(job, workflow)["commit"])

    def _wake(self, job, workflow):
        return {}

    def _rebase(self, job, workflow):
        onto = job.tips[0] if job.tips else self.branches.get(job.branch) or job.base
        own, theirs = (self.changes(it) - self.changes(workflow.base) for it in (job.start, onto))
        clashes = any({mine, other} in self.clashes for mine in own for other in theirs)
        commit = self.commit(onto, self.changes(onto) | own | ({MARKERS} if clashes else set()))
        return self._made_on(onto, commit) | {
            "details": {"conflicts": ["file"] * clashes, "news": "the news"}
        }

    def _push(self, job, workflow):
        current = self.branches.get(job.branch, "")
        tip, made = current or job.base, self._made.get(job.id) or "".join(job.tips)
        if made in self.history(tip):
            return {"commit": made, "base": self.commits[made][0]}
        if self.changes(tip) != self.changes(job.onto):
            return {"details": {"moved": True}}
        if self.changes(tip) == self.changes(job.start):
            return {"commit": tip, "base": tip}
        if not made or self.commits[made][0] != tip:
            made = self.commit(tip, self.changes(job.start))
        self._made[job.id] = made
        if job.branch in self.checked_out:
            return {"commit": made, "details": {"checked_out_at": "/project", "tip": current}}
        self.move(workflow.id, job.branch, made)
        return {"commit": made, "base": tip}
