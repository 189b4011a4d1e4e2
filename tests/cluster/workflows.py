"""Holt's commands, with their jobs on a cluster."""

import contextlib
import json
import os
import signal

import pexpect

from tests.cluster import cluster
from tests.cluster.base import POD, ClusterTest, settings
from tests.cluster.cluster import needs_our_cluster
from tests.plugins.drivers.models import KEY, Run, Verdict, use_models
from tests.support import HOLT, check, writer

OFFLINE = {**POD, "network": "none"}


class Workflows(ClusterTest):
    def test_claude_writes_a_gate_rejects_it_reworks_and_codex_reviews(self):
        model = use_models(self)
        self.use_own_namespace()
        keys = {}
        if cluster.IS_OURS:
            self.enterContext(cluster.enforcing(self.namespace))
            node = {"kubernetes.io/hostname": "node2"}
            keys = {"cache_claim": self.namespace.cache_claim(), "node_selector": node}

        def tell_and_write(request):
            self.assertEqual(self.spawn("tell", "last", "Be polite").wait(), 0)
            return Run("env; cat made/word; echo helo > greeting")

        model.script(tell_and_write, "Greet")
        # The rework continues the conversation, which has had one step.
        model.script(None, Run("sed -i s/helo/hello/ greeting"), "Mend it", when="misspelt: helo")
        model.script(Run("cat greeting; touch mine"), Verdict("It greets."), when="# Your verdict")
        coder = {
            "driver": "claude",
            "bids": {"GoalDefined": "exclusive"},
            "workspace": {"mode": "rw"},
        }
        team = {
            "Coder": {**coder, **OFFLINE},
            "Reviewer": {"driver": "codex", "bids": {"CodeCommit": "review"}, **OFFLINE},
            "Tests": check('cmp made/word greeting || { echo "misspelt: $(cat greeting)"; exit 1; }', **OFFLINE),
        }  # fmt: skip
        setup = {"setup": "mkdir -p made; echo hello > made/word", "rebuild": "false"}
        self.up(team, {".gitignore": "made\n"}, **setup, **settings(**keys))
        signal.alarm(900)
        result = self.forage("Greet the world")

        self.assertEqual(self.show(result, "greeting"), "hello")
        self.assertEqual({it.key for it in model.requests}, {KEY})
        self.assertRegex(said := model.requests[1].tool_results[0], "(?s)holt-dummy.*hello")
        self.assertNotIn(KEY, said)
        self.assertRegex(model.requests[-1].tool_results[0], "(?s)hello.*Read-only file system")
        self.assertTrue(
            any("Be polite" in it.text and "misspelt" not in it.text for it in model.requests)
        )
        self.enter_and_look()
        self.holt("down")
        self.assertEqual(self.namespace.pods(), [])

    def enter_and_look(self):
        argv = [*HOLT[1:], "enter", "last"]
        with pexpect.spawn(HOLT[0], argv, cwd=self.root, env=self.env, timeout=240) as shell:
            shell.expect(r"It runs.*[$#] ")
            shell.sendline("tty; hostname; cat greeting made/word; exit 7")
            shell.expect(r"/dev/pts/\d+\s+holt-tests-\w+\s+hello\s+hello")
            shell.expect(pexpect.EOF)
        self.assertEqual(shell.exitstatus, 7)

    def test_run_and_gate_need_no_instance(self):
        team = {"Coder": writer("echo hi > a", **POD), "Tests": check("grep -q hi a", **POD)}
        self.team(team, **settings())
        self.holt("run", "--agent", "Coder", "--goal", "Greet", "--out", self.scratch / "out")
        self.assertIn("+hi", (self.scratch / "out/diff.patch").read_text())
        self.git("switch", "-qc", "work")
        self.project.commit({"a": "hi"})
        self.assertIn("Tests", self.holt("gate", "--base", "main").stdout)

    @needs_our_cluster
    def test_a_pod_ends_when_holt_is_killed_and_gc_removes_only_ours(self):
        self.use_own_namespace()
        self.team({"Coder": writer("echo up >&2; sleep 999", **POD)}, **settings())
        running = ("run", "--agent", "Coder", "--goal", "Wait", "--out")
        homes = [{**self.env, "HOLT_HOME": str(self.scratch / it)} for it in ("state", "theirs")]
        runs = [
            self.spawn(*running, f"{self.scratch}/out{n}", env=env, start_new_session=True)
            for n, env in enumerate([homes[0], *homes])
        ]
        logs = [self.scratch / f"out{n}/evidence/execution.log" for n in range(3)]
        self.eventually(
            lambda: all(it.exists() and "up\n" in it.read_text() for it in logs), timeout=200
        )

        def phases():
            holders = {
                it["metadata"]["annotations"]["holt.holder"].partition("@")[0]: it
                for it in self.namespace.pods()
            }
            return [holders.get(str(run.pid), {}).get("status", {}).get("phase") for run in runs]

        for run in runs[1:]:
            os.killpg(run.pid, signal.SIGKILL)
            run.wait()
        self.eventually(lambda: phases() == ["Running", "Succeeded", "Succeeded"])
        self.assertIn(f"pod {self.namespace.name}/holt-coder-", json.dumps(self.json("gc")))
        self.assertEqual(phases(), ["Running", None, "Succeeded"])


@needs_our_cluster
class LostMachines(ClusterTest):
    """These break the cluster, so they run last and alone."""

    def setUp(self):
        super().setUp()
        self.use_own_namespace()
        self.addCleanup(cluster.script, "up", "2")
        signal.alarm(900)

    def release(self, agent):
        name = self.started(agent)["metadata"]["name"]
        self.namespace.kubectl("exec", name, "-c", "job", "--", "touch", "/tmp/go")

    def started(self, agent):
        pod = None

        def has_started():
            nonlocal pod
            with contextlib.suppress(AssertionError, TypeError):
                pod = self.running_pod(agent)
                name = pod["metadata"]["name"]
                self.namespace.kubectl("exec", name, "-c", "job", "--", "ls", "/tmp/started")
                return True
            return False

        self.eventually(has_started, f"{agent} start", timeout=240)
        return pod

    def test_a_writer_and_a_gate_run_again_and_a_dead_gate_approves_nothing(self):
        wait = "touch /tmp/started; until [ -e /tmp/go ]; do sleep 0.1; done"
        team = {
            "Coder": writer(f"echo early > early; {wait}", **POD),
            "Tests": check(f"{wait}; test -e early", **POD),
        }
        self.up(team, **settings(save_every="1s"))
        goal = self.start()
        node = self.started("Coder")["spec"]["nodeName"]
        self.eventually(
            lambda: list(self.folder().glob("checkouts/*/tree/early")), "the saved work"
        )
        cluster.script("kill", node)
        self.await_log("lost the pod")
        self.assertNotEqual(self.started("Coder")["spec"]["nodeName"], node)
        (partial,) = self.git("for-each-ref", "--format=%(refname)", "refs/holt").split()
        self.assertEqual(self.git("show", f"{partial}:early"), "early")
        cluster.script("up", "2")
        self.release("Coder")

        cluster.script("kill", self.started("Tests")["spec"]["nodeName"])
        self.await_attempt("Tests", 2)
        self.started("Tests")
        cluster.script("kill", "control")
        self.await_attempt("Tests", 3)
        self.assertEqual(self.artefacts(produced_by_role="Tests"), [])
        self.assertEqual(self.json("status", goal)["state"], "running")
        cluster.script("up", "2")
        self.release("Tests")
        self.holt("wait", goal)
        self.holt("down")
        self.assertEqual(self.namespace.pods(), [])

    def await_attempt(self, agent, number):
        logs = self.folder() / "logs/jobs" / agent
        self.eventually(lambda: list(logs.glob(f"*-{number}.log")), f"attempt {number}", 120)
