"""One chaos run: goals, graphs and contests through the merge queue, under seeded faults.

The seed fixes the goals and the kind, order and length of the faults. Where in a job each lands
is up to the scheduler.
"""

import contextlib
import json
import random
import subprocess
import threading
import time
from collections import Counter

import psutil
import yaml

from holt.cli.context import AppContext
from holt.instances.pidfile import wait_until
from tests import engine
from tests.chaos import checker
from tests.chaos.victims import SERVICES, Victims, own_ports
from tests.cluster import cluster
from tests.cluster.base import POD, settings
from tests.support import HOLT, QuickProject, check, emit, writer

AT_ONCE = 6
KEEP = 2  # finished workflows in Redis, so that faults meet the archive all the time
PATIENCE = 120  # seconds in which no goal ends, after which the run is over
FAULTS = {
    "kill redis": 4,
    "kill orchestrator": 4,
    "kill pups": 4,
    "kill job": 4,
    "pause redis": 2,
    "pause orchestrator": 2,
    "pause pups": 2,
    "kill supervisor": 1,
    "kill all": 1,
    "commit main": 3,
    "gc repository": 1,
    "land archived": 1,
}
NODE_FAULTS = {"kill node": 8, "kill control": 2}  # on Kubernetes, beside those
# No pipeline or nested command, so that the script dies of whatever is killed in it.
_WRITE = """
goal=${input#*'"payload":"goal-'}; goal=goal-${goal%%'"'*}
case "$goal" in *sloppy) state=draft;; *) state=final;; esac
if [ -e $goal ]; then state=final; fi
echo $state > $goal; git add $goal; git commit -qm work; commit=$(git rev-parse HEAD)"""
_COMMIT_ON_MAIN = """
old=$(git rev-parse main); blob=$(date +%N | git hash-object -w --stdin)
tree=$({ git ls-tree $old | grep -v users-file; printf '100644 blob %s\\tusers-file\\n' $blob; } | git mktree)
git update-ref refs/heads/main $(git commit-tree -p $old -m "The user's" $tree) $old || true"""
# Each way in turn, so that even a short run has them all.
WAYS = ("plain", "landed", "graph", "plain", "landed", "contest", "landed", "plain")


class Run:
    """Entering it starts the instance. Leaving it destroys all that it made."""

    def __init__(self, runtime, seed, say=lambda text: None, sandbox="bwrap"):
        self._sandbox = sandbox
        self._runtime, self._random, self._say = runtime, random.Random(seed), say
        self._stack = contextlib.ExitStack()
        self._pauses = []
        self._namespace = None
        self._unlanded = []
        self.goals = {}
        self.faults = Counter()
        self.refused = 0

    def __enter__(self):
        with self._stack:
            self._start()
            self._stack = self._stack.pop_all()
        return self

    def __exit__(self, *exception):
        self._stack.close()

    def _start(self):
        enter = self._stack.enter_context
        if self._sandbox == "kubernetes":
            enter(cluster.started())
            self._namespace = cluster.Namespace()  # it goes down with the cluster
        project = self.project = enter(QuickProject())
        enter(own_ports())
        self._name = project._scratch.name.replace("_", "-").strip("-")  # unique on the machine
        folder = project._scratch / "state" / "instances" / self._name
        mark = f": {folder}; "  # lets the checker know an agent's process by its command line
        agents = {
            "Coder": writer(mark + _WRITE, then=emit("CodeCommit", "$commit"), max_concurrent=2),
            "Gate": check(mark + "if grep -q draft goal-*; then exit 1; fi", max_concurrent=2),
        }
        if self._sandbox == "docker":
            agents = {name: {**agent, "image": engine.BASE} for name, agent in agents.items()}
        services = {"services": engine.SERVICES} if self._runtime == "docker" else {}
        if self._namespace:
            project.env["KUBECONFIG"] = self._namespace.kubeconfig
            agents = {name: {**agent, **POD} for name, agent in agents.items()}
            services = settings(image_pull_policy="Never")
        config = {"version": "1.0", "agents": agents, "archive": {"keep": KEEP}, **services}
        project.commit({"holt.yml": yaml.safe_dump(config)})
        project.git("switch", "--quiet", "--detach")  # so that the queue may move main
        self._up()
        self.victims = Victims(folder, "docker" in (self._runtime, self._sandbox))
        self._watched = project._scratch / "watch.jsonl"
        said = project._scratch / "watch.log"
        with open(self._watched, "w") as out, open(said, "w") as err:
            argv = [*HOLT, "watch", "-o", "jsonl"]
            watch = subprocess.Popen(
                argv, cwd=project.root, env=project.env, stdout=out, stderr=err
            )
        self._watch = enter(watch)
        self._stack.callback(watch.kill)
        self._stack.callback(self._end_pauses)
        assert wait_until(lambda: "Watching" in said.read_text(), PATIENCE), said.read_text()

    def _up(self):
        self.project.holt("up", "--name", self._name, "--runtime", self._runtime)
        with self.project.entered():
            self.board = AppContext().blackboard_for(self._name)
        self._stack.callback(self.board._redis.close)

    def play(self, goals, faults):
        """Set every goal, and wait until each has ended or nothing moves any more."""
        # Each kind once, so that even a short run has them all.
        odds = {**NODE_FAULTS, **FAULTS} if self._namespace else FAULTS
        kinds = [*odds, *self._random.choices(list(odds), odds.values(), k=faults)][:faults]
        self._random.shuffle(kinds)
        after_goal = [self._random.randrange(goals) for _ in kinds]
        plan = [(*pair, self._random.random()) for pair in zip(after_goal, kinds, strict=True)]
        texts = [
            f"goal-{n}-{self._random.choice(('neat', 'neat', 'sloppy'))}" for n in range(goals)
        ]
        for number, text in enumerate(texts):
            if not self._until_fewer_open_than(AT_ONCE):
                return
            self._forage(text, WAYS[number % len(WAYS)])
            for _, kind, chance in (fault for fault in plan if fault[0] == number):
                time.sleep(chance / 4)
                self._strike(kind, chance)
                self.faults[kind] += 1
            if number % 50 == 49:
                self._say(f"{self._runtime}: {number + 1} goals, {self.faults.total()} faults")
        self._end_pauses()
        self._until_fewer_open_than(1)

    def _forage(self, text, way):
        """A goal that is refused, as while Redis is dead, was never acknowledged."""

        flags, files = ["--base", "main", *["--land"] * (way != "plain")], [text]
        if way == "contest":
            flags += ["--best-of", "2"]
        elif way == "graph":
            files = [text.replace("goal-", f"goal-{key}") for key in "abc"]
            tasks = [{"id": it, "goal": it, "after": files[:2] * (it == files[2])} for it in files]
            (path := self.project._scratch / "tasks.yml").write_text(json.dumps(tasks))
            flags += ["--tasks", path]

        def is_acknowledged():
            done = self.project.holt("forage", text, *flags, "-f", "json", status=None)
            assert "unexpected" not in done.stderr, done.stderr
            self.refused += bool(done.returncode)
            if not done.returncode:
                self.goals[goal := json.loads(done.stdout)["artefact_id"]] = files
                self._unlanded += [goal] * (way == "plain")
            return not done.returncode

        assert wait_until(is_acknowledged, PATIENCE), "the instance takes no more goals"

    def _until_fewer_open_than(self, limit):
        link, deadline = self.board._connection, time.monotonic() + PATIENCE

        def count():
            time.sleep(0.04)
            with self.project.entered():
                return link.outages.outlast(
                    lambda: link.redis.scard(link.keys.open_workflows), deadline
                )

        return wait_until(lambda: count() < limit, PATIENCE)

    def _strike(self, kind, chance):
        verb, name = kind.split()
        if verb in ("commit", "gc"):
            script = _COMMIT_ON_MAIN if verb == "commit" else "git gc --quiet || true"
            subprocess.run(
                ["sh", "-ec", script], cwd=self.project.root, env=self.project.env, check=True
            )
            return
        if verb == "land":  # the oldest result, which has to come back to Redis for it
            for goal in self._unlanded[:1]:
                done = self.project.holt("land", goal, status=None)
                assert "unexpected" not in done.stderr, done.stderr
                self._unlanded = self._unlanded[done.returncode == 0 :]
            return
        if kind in NODE_FAULTS:
            self._kill_machine(name, chance)
            return
        if name == "all":
            self._end_pauses()
            psutil.wait_procs(self.victims.kill_all(), 1)
            self._up()
            return
        if name == "supervisor":
            self._end_pauses()
        if name == "job" and not wait_until(lambda: self._hit(verb, name, chance), 5):
            name = "pups"  # no job is running, so its parent will have to do
        if name != "job":
            assert wait_until(lambda: self._hit(verb, name, chance), PATIENCE), (
                f"no {name} came back"
            )
        if name == "supervisor":
            time.sleep(chance)  # the others work on without it
            self._up()

    def _kill_machine(self, name, chance):
        """Kill the control plane, or a node that has a job's pod. It is back within ten seconds."""
        if name == "node":
            wait_until(self._busy_nodes, 10)
            nodes = self._busy_nodes() or ["node1", "node2"]
            name = nodes[int(chance * len(nodes))]
        cluster.script("kill", name)
        time.sleep(10 * chance)
        cluster.script("up", "2")

    def _busy_nodes(self):
        return sorted(filter(None, (it["spec"].get("nodeName") for it in self._namespace.pods())))

    def _hit(self, verb, name, chance):
        """Return whether there was a victim."""
        found = self.victims.job_processes()
        if name == "job":
            found += self.victims.job_containers() if self._sandbox == "docker" else []
            victim = found[int(chance * len(found))] if found else None
        else:
            victim = self.victims.service(name)
        if victim is None:
            return False
        try:
            victim.kill() if verb == "kill" else victim.suspend()
        except psutil.NoSuchProcess:
            return False
        if verb == "pause":
            self._pauses.append(threading.Timer(0.1 + 2 * chance, _resume, [victim]))
            self._pauses[-1].start()
        return True

    def _end_pauses(self):
        while self._pauses:
            self._pauses.pop().join()

    def check_record(self):
        with self.project.entered():
            return checker.check_record(self.board, self.project.git, self.goals)

    def check_watch(self):
        def findings():
            lines = self._watched.read_text().split("\n")[:-1]
            return checker.check_watch(self.board, [json.loads(line) for line in lines])

        with self.project.entered():
            wait_until(lambda: self._watch.poll() is not None or not findings(), 30)
            return findings()

    def check_leftovers(self):
        for service in SERVICES:
            self.victims.process(service)
        pods = [it["metadata"]["name"] for it in self._namespace.pods()] if self._namespace else []
        containers = self.victims.containers("--all") + pods
        return checker.check_leftovers(self.victims.survivors(), containers)

    def stop(self):
        self.project.holt("down")
        wait_until(lambda: not self.victims.survivors(), 5)

    def figures(self):
        with self.project.entered():
            flows = [self.board._state(workflow.id) for workflow in self.board.workflows()]
        jobs = [job for flow in flows for job in flow.jobs.values()]
        return {
            "goals acknowledged": len(self.goals),
            "forages refused": self.refused,
            "states": dict(Counter(flow.workflow.state for flow in flows)),
            "faults": dict(sorted(self.faults.items())),
            "landed": sum(flow.workflow.phase == "landed" for flow in flows),
            "tries to land": sum(job.kind == "rebase" for job in jobs),
            "archived": self.board._connection.archive.count("workflow"),
            "jobs": len(jobs),
            "reworks": sum(bool(job.feedback_ids) for job in jobs),
            "attempts repeated": sum(job.attempt - 1 for job in jobs),
            "sandbox outages": sum(job.outages for job in jobs),
            "partial work saved": sum(
                not ref.endswith(f"-{job.attempt}") for job in jobs for ref in job.refs
            ),
            "events watched": len(self._watched.read_text().splitlines()),
        }


def _resume(victim):
    with contextlib.suppress(psutil.NoSuchProcess):
        victim.resume()
