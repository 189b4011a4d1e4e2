"""Each process killed or paused at a chosen moment. The chaos run covers the moments between."""

import json
import os
import subprocess
import sys
import time
from unittest import mock

import redis

from holt.blackboard import messages
from tests.chaos.checker import check_watch
from tests.chaos.victims import is_running
from tests.pup.base import QUICK, CrashTest
from tests.support import writer


class Killed(CrashTest):
    def test_a_job_outlives_each_crash_with_its_partial_work_and_one_result(self):
        release = self.up_with_a_slow_writer()
        goal = self.start()
        self.await_attempt(1)
        for service in ("redis", "orchestrator", "pups"):
            self.kill(service)
        self.await_attempt(2)  # only the pups' death costs an attempt
        agent = self.victims.process("pups").children()[0]
        agent.kill()
        self.await_attempt(3)
        self.reboot()
        self.holt("up")
        self.await_attempt(4)
        link = self.board()._connection
        (job,) = self.board()._state(goal).jobs.values()
        stale = {"workflow_id": goal, "job_id": job.id, "attempt": 3, "failure": {"reason": "late"}}
        link.send(messages.decode({"kind": "job_finished", **stale}))
        link.send(messages.PupStarted(pup=job.pup))  # as after a lost acknowledgement
        release()
        self.assertEqual(self.show(self.json("wait", goal), "x"), "done")
        self.assertEqual(self.attempts(goal), ["partial", "partial", "partial", "done"])
        self.assertEqual(len(self.artefacts(produced_by_role="Coder")), 1)

    def test_a_lost_job_is_retried_three_times_and_a_failed_one_never(self):
        self.up(
            {
                "Coder": writer(
                    'echo partial > x; case "$input" in *crash*) kill -9 $$;; esac; exit 1'
                )
            }
        )
        lost, failed = self.forage("crash", state="failed"), self.forage("fail", state="failed")
        self.assertIn("lost to a crash 4 times", lost["reason"])
        self.assertEqual((len(lost["attempts"]), len(failed["attempts"])), (4, 1))

    def test_work_ends_without_the_supervisor_and_up_mends_it(self):
        release = self.up_with_a_slow_writer()
        goal = self.start()
        self.await_attempt(1)
        self.kill("supervisor")
        self.assertIn("not running: supervisor", self.holt("list").stderr)
        self.assertEqual(self.state(), "Degraded")
        release()
        self.holt("wait", goal)
        self.kill("pups")  # and now nothing restarts them
        waiter, _, said = self.follow("wait", self.start())
        self.eventually(lambda: "is degraded: not running: supervisor, pups; `holt up" in said())
        orphans = [self.victims.process(it) for it in ("redis", "orchestrator")]
        self.assertEqual(self.json("up")["status"], "Running")
        self.assertEqual(waiter.wait(), 0, said())
        self.assertFalse(any(map(is_running, orphans)))

    def test_locks_of_a_killed_git_are_cleared_but_never_the_users(self):
        release = self.up_with_a_slow_writer()
        goal = self.start()
        self.await_attempt(1)
        (job,) = self.board()._state(goal).jobs.values()
        self.reboot()
        ref, git, store = (
            f"refs/holt/{goal[:8]}/Coder/{job.id[:8]}",
            self.root / ".git",
            self.folder() / "store.git",
        )
        holts = [
            *(place / f"{ref}-{attempt}.lock" for place in (git, store) for attempt in (1, 2)),
            git / f"refs/heads/holt/{goal[:8]}.lock",
            self.folder() / "checkouts/job-0/index.lock",
        ]
        users = [git / "index.lock", git / "refs/heads/main.lock"]
        for lock in holts + users:
            lock.parent.mkdir(parents=True, exist_ok=True)
            lock.touch()
            os.utime(lock, (time.time() - 60,) * 2)
        (self.folder() / "journal" / "torn").write_text('{"report": {"ki')
        release()
        self.holt("up")
        self.holt("wait", goal)
        self.assertEqual(self.attempts(goal), ["partial", "done"])
        self.assertEqual([lock for lock in holts + users if lock.exists()], users)

    def test_partial_work_is_saved_at_a_timeout(self):
        self.up_with_a_slow_writer(timeout="2s")
        ended = self.forage(state="failed")
        self.assertIn("timed out", ended["reason"])
        self.assertEqual(self.attempts(ended["workflow_id"]), ["partial"])


class Paused(CrashTest):
    def test_a_pause_shows_as_degraded_and_times_no_job_out(self):
        release = self.up_with_a_slow_writer(timeout="3s")
        goal = self.start()
        self.await_attempt(1)
        paused = [self.victims.process(it) for it in ("pups", "orchestrator")]
        for process in paused:
            process.suspend()
        _, _, said = self.follow("wait", goal)
        self.eventually(
            lambda: "paused by a signal: orchestrator, pups" in said()
        )  # 3 s of silence
        self.assertEqual(self.state(), "Degraded")
        release()
        for process in paused:
            process.resume()
        self.holt("wait", goal)
        self.assertEqual((self.state(), self.attempts(goal)), ("Running", ["done"]))

    def test_the_supervisor_wakes_what_stays_paused(self):
        code = "import pathlib, sys; from holt.instances.supervisor import Supervisor; Supervisor(pathlib.Path(sys.argv[1]), 0.1).run()"
        supervisor = self.enterContext(
            subprocess.Popen(
                [sys.executable, "-c", code, self.scratch],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            )
        )
        self.addCleanup(supervisor.terminate)
        argv = ["/bin/sh", "-c", "kill -STOP $$; echo awake; exec sleep 600"]
        print(
            json.dumps({"name": "dozy", "argv": argv, "env": {}}),
            "keep",
            sep="\n",
            file=supervisor.stdin,
            flush=True,
        )
        self.assertIn("dozy was paused for 0.1 s; waking it", supervisor.stdout.readline())
        self.eventually(lambda: "awake" in (self.scratch / "logs/dozy.log").read_text())

    def test_a_replaced_orchestrator_can_write_nothing(self):
        self.up(QUICK)
        link = self.board()._connection
        current = link.redis.get(link.keys.orchestrator)
        self.kill("orchestrator")
        self.forage()
        late = link.transaction()
        late.do("SET", link.keys.pup, "stale")
        with self.assertRaises(redis.WatchError):
            late.commit(as_orchestrator=current)
        self.assertNotEqual(link.redis.get(link.keys.pup), "stale")


class Following(CrashTest):
    def test_watch_and_wait_miss_and_repeat_nothing_across_a_crash_and_a_new_port(self):
        release = self.up_with_a_slow_writer()
        port = self.instance().redis_port
        watcher, watched, watch_said = self.follow("watch", "-o", "jsonl")
        self.eventually(lambda: "Watching" in watch_said())
        waiter, result, wait_said = self.follow("forage", "--goal", "x", "--wait", "-f", "json")
        self.await_attempt(1)
        self.kill("redis")
        self.eventually(lambda: "Reconnected" in watch_said())
        self.holt("down")
        for said in (watch_said, wait_said):
            self.eventually(
                lambda said=said: "is stopped; `holt up --name default-1` resumes it" in said()
            )
        release()
        with mock.patch("holt.instances.redis_server.PORTS", range(port + 1, port + 20)):
            self.assertNotEqual(self.json("up")["redis_port"], port)
        self.assertEqual(waiter.wait(), 0, wait_said())
        self.assertEqual(json.loads(result())["state"], "succeeded")
        self.eventually(lambda: "workflow_finished" in watched())
        self.assertEqual(check_watch(self.board(), map(json.loads, watched().splitlines())), [])
        self.holt("destroy", "--yes")
        self.assertEqual(watcher.wait(), 1)
        self.assertIn("Error: instance 'default-1' was destroyed", watch_said())
