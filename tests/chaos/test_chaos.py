"""The short chaos run, and proof that its checker can fail."""

import contextlib
import dataclasses
import json
import unittest

from holt.blackboard.records import new_id
from tests.chaos import checker
from tests.chaos.run import FAULTS, Run
from tests.engine import needs_docker


class Chaos(unittest.TestCase):
    maxDiff = None

    def survives(self, runtime):
        with Run(runtime, seed=1) as run:
            run.play(goals=6, faults=len(FAULTS))
            self.assertEqual(run.check_record() + run.check_watch(), [])
            self.assertEqual((len(run.goals), set(run.faults)), (6, set(FAULTS)))
            run.stop()
            self.assertEqual(run.check_leftovers(), [])

    def test_the_local_runtime(self):
        self.survives("local")

    @needs_docker
    def test_the_docker_runtime(self):
        self.survives("docker")


class TheChecker(unittest.TestCase):
    def setUp(self):
        self.chaos = self.enterContext(Run("local", seed=1))
        self.chaos.play(goals=1, faults=0)
        (self.goal,) = self.chaos.goals
        self.redis, self.keys = self.chaos.board._redis, self.chaos.board._keys

    def assert_finds(self, *wanted, among=None):
        findings = self.chaos.check_record() if among is None else among
        self.assertEqual({it.partition(":")[0] for it in findings}, set(wanted))

    @contextlib.contextmanager
    def damaged(self, field, record, **changes):
        key = self.keys.workflow(self.goal)
        before = self.redis.hget(key, field)
        self.redis.hset(key, field, json.dumps(vars(dataclasses.replace(record, **changes))))
        yield
        self.redis.hset(key, field, before) if before else self.redis.hdel(key, field)

    def test_it_names_damage_to_main(self):
        git = self.chaos.project.git
        self.chaos.project.holt("land", self.goal)
        landed = git("rev-parse", "main")
        self.assertEqual(self.on_main(), set())
        again = git(
            "commit-tree",
            "-p",
            "main",
            "-m",
            git("log", "-1", "--format=%B", "main"),
            "main^{tree}",
        )
        git("branch", "--force", "main", again)
        self.assertEqual(self.on_main(), {"landed twice"})
        other = git(
            "commit-tree",
            "-p",
            f"{landed}^",
            "-m",
            git("log", "-1", "--format=%B", landed),
            "HEAD^{tree}",
        )
        git("branch", "--force", "main", other)
        self.assertEqual(self.on_main(), {"ungated tree on main", "landing lost"})

    def on_main(self):
        return {it.partition(":")[0] for it in self.chaos.check_record()}

    def test_it_names_each_kind_of_damage(self):
        flow, git = self.chaos.board._state(self.goal), self.chaos.project.git
        nodes, claim = list(flow.nodes.values()), next(iter(flow.claims.values()))
        self.assert_finds()
        with self.damaged("claim:0", claim, status="pending_exclusive"):
            self.assert_finds("claim open")
        with self.damaged(f"node:{len(nodes)}", nodes[1], id=new_id()):
            self.assert_finds("result doubled", "artefact lost")
        with self.damaged(f"node:{len(nodes) - 1}", nodes[-1], approves=False):
            self.assert_finds("branch whose tree a gate did not pass")
        with self.damaged("workflow", flow.workflow, state="running"):
            self.assert_finds("goal never ended", "branch of no succeeded workflow")
        git("branch", "--force", flow.workflow.branch, "main")
        self.assert_finds("branch whose tree a gate did not pass")
        git("branch", "--delete", flow.workflow.branch)
        self.assert_finds("ref lost")
        self.redis.zrem(self.keys.workflows_by_time, self.goal)
        self.assert_finds("goal lost", "artefact in no workflow")
        self.assert_finds(
            "watch had a gap or a repeat", among=checker.check_watch(self.chaos.board, [])
        )
        self.assert_finds("process left", among=self.chaos.check_leftovers())  # it is still up
