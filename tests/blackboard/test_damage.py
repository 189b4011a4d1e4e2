"""Disks, files, records and agents that go wrong: each is named, and stops nothing else."""

import contextlib
import json
import os
import shutil
import subprocess
from unittest import mock

from holt.blackboard.records import new_id
from tests.pup.base import QUICK, CrashTest
from tests.support import writer


class Disk(CrashTest):
    def small_disk(self):
        disk = self.scratch / "state"
        disk.mkdir()
        argv = ["mount", "-t", "tmpfs", "-o", "size=16m,mode=700", "holt-test", disk]
        if not shutil.which("mount") or subprocess.run(argv, capture_output=True).returncode:
            self.skipTest("a full disk needs the right to mount a tmpfs")
        self.addCleanup(subprocess.run, ["umount", "--lazy", disk], check=True)
        self.addCleanup(self.holt, "destroy", "--yes", status=None)
        return disk

    def test_a_full_disk_is_named_and_work_goes_on_once_there_is_room(self):
        filler = self.small_disk() / "filler"
        release = self.up_with_a_slow_writer()
        goal = self.start()
        self.await_attempt(1)
        with contextlib.suppress(OSError), open(filler, "wb", buffering=0) as file:
            while True:
                file.write(bytes(4096))
        agent = self.victims.process("pups").children()[0]
        release()
        self.eventually(lambda: not agent.is_running())
        self.assertEqual(self.state(), "Degraded")
        self.assertIn("is full", self.holt("list").stderr)
        self.assertIn("is full", self.holt("forage", "--goal", "x" * 50_000, status=1).stderr)
        self.assertEqual([it["payload"] for it in self.json("hoard")], ["do it"])
        waiter, _, said = self.follow("wait", goal)
        self.eventually(lambda: "is full" in said())
        filler.unlink()
        self.assertEqual(waiter.wait(), 0, said())
        self.assertEqual(
            self.attempts(goal), ["done", "done"]
        )  # the first was saved, not redone over
        self.assertEqual((self.state(), len(self.json("status"))), ("Running", 1))

    def test_a_torn_append_only_file_loses_no_whole_record(self):
        self.up(QUICK)
        self.forage()
        before = self.json("hoard")
        (file,) = self.folder().glob("redis/*/*.incr.aof")
        for torn in (
            b"*1\r\n$5\r\nMULTI\r\n*3\r\n$3\r\nSET\r\n$4\r\nho",
            b"*3\r\n$3\r\nSE" + bytes(500),
        ):
            self.holt("down")
            file.write_bytes(file.read_bytes() + torn)
            self.assertIn("append-only file was torn", self.holt("up").stderr)
            self.assertEqual(self.json("hoard"), before)
        self.assertEqual([it.read_bytes() for it in self.folder().glob("redis/torn-*")], [torn])
        self.forage()
        self.holt("down")
        damaged = file.read_bytes().replace(b"*1\r\n$5\r\nMULTI", b"\0\0\r\n$5\r\nMULTI", 1)
        file.write_bytes(damaged)
        said = self.fails("Redis's append-only file is damaged", "up")
        self.assertTrue(os.path.isfile(said.split()[-1]), said)
        self.assertEqual(file.read_bytes(), damaged)

    def test_data_that_a_newer_redis_wrote_is_refused_and_kept(self):
        self.up(QUICK)
        before = self.forage()
        self.holt("down")
        (base,) = self.folder().glob("redis/*/*.base.rdb")
        written = base.read_bytes()
        base.write_bytes(written[:6] + b"999" + written[9:])
        self.fails("this Redis cannot read the instance's data", "up")
        for version, data in (("8.0.0", b"VALKEY080" + written[9:]), ("6.2.6", written)):
            base.write_bytes(data)
            self.project.write({"../bin/redis-server": f"#!/bin/sh\necho Redis server v={version}"})
            with mock.patch.dict(self.env, PATH=f"{self.scratch}/bin:{self.env['PATH']}"):
                self.fails("this Redis cannot read the instance's data", "up")
        self.holt("up")
        self.assertEqual(self.json("status")[0]["commit"], before["commit"])


class ByHand(CrashTest):
    def setUp(self):
        super().setUp()
        self.release = self.up_with_a_slow_writer()
        self.redis, self.keys = self.board()._redis, self.board()._keys

    def test_malformed_entries_in_every_stream_and_channel(self):
        self.release()
        watcher, watched, said = self.follow("watch", "--exit-on-completion")
        self.eventually(lambda: "Watching" in said())
        texts = (
            "",
            "{",
            "[]",
            "null",
            "[" * 5000,
            '{"kind":"posted"}',
            '{"kind":"pup_started","pup":7}',
            '{"kind":"x","workflow_id":"y"}',
            '[["job_started",{}]]',
            '[["artefact_created",{}]]',
            b"\xff",
        )
        for stream, field in (
            (self.keys.inbox, "message"),
            (self.keys.work, "message"),
            (self.keys.events, "events"),
        ):
            self.redis.xadd(stream, {"other": "field"})
            for text in texts:
                self.redis.xadd(stream, {field: text, "workflow": "w"})
        self.redis.set(self.keys.artefact(string := new_id()), "not a hash")
        self.redis.hset(self.keys.artefact(partial := new_id()), "id", partial)
        for text in (*texts, *(json.dumps({"id": it}) for it in (string, partial))):
            self.redis.publish(self.keys.artefact_channel, text)
        self.forage()
        self.assertEqual(watcher.wait(), 0, said())
        self.assertIn("Skipped the malformed event", said())
        self.assertIn("succeeded", watched())
        self.assertIn("dropped a message", self.log("orchestrator"))
        self.assertIn("ignored a malformed artefact (it has no type)", self.log("orchestrator"))
        self.assertIn("dropped a malformed order", self.log("pups"))
        self.assertNotIn("ended", self.log("supervisor"))

    def test_a_key_of_the_wrong_type_is_set_aside(self):
        self.release()
        names = (
            "inbox",
            "work",
            "events",
            "artefacts",
            "artefact_ids",
            "workflows",
            "open_workflows",
            "grant_queue:Coder",
        )
        self.redis.mset({self.keys.prefix + name: "oops" for name in names})
        self.assertIn("was a string, not a zset. It is now kept as", self.holt("hoard").stderr)
        self.forage()
        kept = self.redis.keys("*:malformed:*")
        self.assertEqual(self.redis.mget(kept), ["oops"] * len(names))
        self.assertNotIn("ended", self.log("supervisor"))

    def test_a_malformed_workflow_or_report_spoils_only_itself(self):
        misreported, not_json, mistyped, not_a_hash, sound = (self.start() for _ in range(5))
        self.await_attempt(1)
        (job,) = self.board()._state(misreported).jobs.values()
        report = {"workflow_id": misreported, "job_id": job.id, "attempt": 1, "result": 7}
        self.redis.xadd(
            self.keys.inbox, {"message": json.dumps({"kind": "job_finished", **report})}
        )
        self.assertIn(
            "its report could not be recorded", self.json("wait", misreported, status=1)["reason"]
        )
        self.eventually(lambda: self.board()._state(sound).jobs)
        self.redis.hset(self.keys.workflow(not_json), "workflow", "{")
        self.redis.hset(
            self.keys.workflow(mistyped),
            "workflow",
            json.dumps({"id": mistyped, "cost_usd": "free"}),
        )
        self.redis.set(self.keys.workflow(not_a_hash), "oops")
        self.holt("down")
        self.release()
        self.holt("up")
        self.holt("wait", sound)
        self.assertIn(
            "its cost_usd cannot be 'free'",
            self.fails(f"workflow {mistyped} is malformed", "status", mistyped),
        )
        listed = self.holt("status", "-f", "value", "-c", "workflow_id")
        self.assertEqual(listed.stdout.split(), [sound, misreported])
        self.assertEqual(listed.stderr.count("Skipped the malformed workflow"), 3)
        self.assertEqual(self.holt("export").stderr.count("Skipped the malformed workflow"), 3)
        used = self.board()._redis.info("commandstats")
        self.assertEqual({"cmdstat_scan", "cmdstat_keys"} & set(used), set())


class Surroundings(CrashTest):
    def test_a_deleted_workspace_fails_its_work_by_name_and_can_be_put_back(self):
        release = self.up_with_a_slow_writer()
        goal = self.start()
        self.await_attempt(1)
        away = self.root.rename(self.scratch / "away")
        outside = {"cwd": self.scratch}
        self.kill("pups")  # a new one must manage to start
        release()
        self.assertIn(
            "was moved or deleted",
            self.holt("wait", goal, "-n", "default-1", status=1, **outside).stderr,
        )
        listed = self.holt("list", **outside)
        self.assertIn("Degraded", listed.stdout)
        self.assertIn(f"its workspace {self.root} was moved or deleted", listed.stderr)
        self.assertIn("do it", self.holt("hoard", "-n", "default-1", **outside).stdout)
        away.rename(self.root)
        self.holt("resume", goal)
        self.assertEqual(self.show(self.json("wait", goal), "x"), "done")
        self.assertEqual(self.attempts(goal)[0], "partial")

    def test_an_agent_that_floods_its_output_fails_alone(self):
        self.up(
            {
                "Coder": writer(
                    'echo partial > x; case "$input" in *stdout*) yes;; *stderr*) yes >&2;; esac',
                    max_concurrent=3,
                )
            }
        )
        floods = [self.start("stdout"), self.start("stderr")]
        self.forage("quiet")
        for goal in floods:
            self.assertIn(
                "printed more than its limit of 10 MiB", self.json("wait", goal, status=1)["reason"]
            )
            self.assertEqual(self.attempts(goal), ["partial"])
        self.assertLess(len(self.holt("export").stdout), 200_000)
