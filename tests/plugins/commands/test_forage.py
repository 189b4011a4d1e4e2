import json
import os
import signal
import socket
import uuid

from tests.support import HoltTest, script, writer

IDLE = {"Idle": script("true", {"Nothing": "claim"})}


class FirstRun(HoltTest):
    def test_init_up_forage_in_a_repository_with_no_commit(self):
        self.holt("init")
        self.holt("up")
        done = self.holt("forage", "--watch", "--goal", "hello world", "-f", "json")
        fields = json.loads(done.stdout)
        self.assertEqual(list(fields), ["artefact_id", "instance", "claim_id", "claim_status"])
        for line in (
            "Reminder: commit what `holt init` wrote",
            f"✓ Goal artefact created: {fields['artefact_id']}",
            "⏳ Waiting for orchestrator to create claim...",
            f"✓ Claim created: {fields['claim_id']} (status: pending_review)",
        ):
            self.assertIn(line, done.stderr)
        result = self.json("wait", fields["artefact_id"][:8])
        self.assertEqual(self.show(result, "GOALS.md"), "- hello world")
        self.holt("apply", fields["artefact_id"])
        self.assertEqual((self.root / "GOALS.md").read_text(), "- hello world\n")
        self.assertEqual(self.json("down")["status"], "Stopped")


class Goals(HoltTest):
    def test_the_goal_artefact_holds_any_bytes(self):
        self.up(IDLE)
        redis = self.board()._redis
        for data in (
            b'a "b"\r\n\tc \xe2\x9c\x93 $(x) {y}\n',
            b"\xff\xfe\0\x80 raw",
            b"x" * (4 << 20),
        ):
            done = self.holt(
                "forage", "--goal-file", "-", "-f", "value", "-c", "artefact_id", stdin=data
            )
            stored = redis.hgetall(f"holt:default-1:artefact:{done.stdout.strip()}")
            self.assertEqual(stored.pop("payload").encode(errors="surrogateescape"), data)
        self.assertNotEqual(uuid.UUID(stored.pop("id")), uuid.UUID(stored.pop("logical_id")))
        self.assertGreater(int(stored.pop("created_at_ms")), 0)
        self.assertEqual(
            stored,
            {
                "version": "1",
                "structural_type": "Standard",
                "type": "GoalDefined",
                "source_artefacts": "[]",
                "produced_by_role": "user",
            },
        )

    def test_a_secret_pasted_into_a_goal_is_not_stored(self):
        self.env["MY_TOKEN"] = "tok-5f4dcc3b5aa7"
        self.up({"Idle": {**IDLE["Idle"], "environment": ["MY_TOKEN"]}})
        self.assertIn("[redacted]", self.holt("forage", "-g", "use tok-5f4dcc3b5aa7").stderr)
        self.assertEqual(self.json("status")[0]["goal"], "use [redacted:MY_TOKEN]")

    def test_a_goal_file_need_not_be_committed(self):
        self.up(IDLE)
        self.project.write({"task.md": "Fix it"})
        self.holt("forage", "--goal-file", "task.md")
        self.assertEqual(self.json("status", "last")["goal"], "Fix it")
        self.project.write({"other.md": ""})
        self.fails("Git workspace is not clean", "forage", "--goal-file", "task.md")

    def test_a_goal_file_in_utf_16_reads_as_text(self):
        self.up(IDLE)
        for encoding in ("utf-16", "utf-16-le", "utf-16-be", "utf-8-sig"):
            self.holt("forage", "--goal-file", "-", stdin="Fix it".encode(encoding))
        self.assertEqual([it["goal"] for it in self.json("status")], ["Fix it"] * 4)

    def test_a_goal_that_is_not_utf_8_is_never_reread_in_silence(self):
        self.up(IDLE)
        for data, warns in (
            ("Größe 寸法 ".encode() + b"\xff", True),
            ("Größe 寸法".encode(), False),
        ):
            said = self.holt("forage", "--goal-file", "-", stdin=data).stderr
            self.assertEqual("not valid UTF-8" in said, warns)

    def test_bad_goals_are_refused_before_anything_else(self):
        self.fails("required flag --goal not provided", "forage", status=2)
        self.fails("goal cannot be empty", "forage", "--goal", " \n", status=2)
        self.fails("goal is too large", "forage", "--goal-file", "-", stdin=b"x" * ((4 << 20) + 1))
        self.fails("cannot read the goal file", "forage", "--goal-file", "absent.md")

    def test_it_warns_when_the_configuration_has_changed(self):
        self.up(IDLE)
        self.assertNotIn("has changed", self.holt("forage", "-g", "x").stderr)
        self.team({"Other": script("true", {"Nothing": "claim"})})
        self.assertIn("holt.yml has changed", self.holt("forage", "-g", "x").stderr)

    def test_ctrl_c_detaches_and_the_work_goes_on(self):
        block, release, mounts = self.gate()
        self.up({"Coder": writer(f"{block}; echo x > x")}, mounts=mounts)
        process = self.spawn("forage", "--wait", "--goal", "slow")
        while "Coder is working" not in process.stderr.readline():
            self.assertIsNone(process.poll())
        process.send_signal(signal.SIGINT)
        self.assertEqual(process.wait(), 130)
        workflow_id = self.json("status")[0]["workflow_id"]
        self.assertIn(f"holt wait {workflow_id[:8]}", process.stderr.read())
        release()
        self.assertEqual(self.json("wait", workflow_id)["state"], "succeeded")


class FailureModes(HoltTest):
    def test_not_a_repository(self):
        self.assertIn(
            "git init", self.fails("not a Git repository", "forage", "-g", "x", cwd=self.scratch)
        )

    def test_dirty_workspace(self):
        self.holt("init")
        self.project.write({"agents/mine.txt": "x"})
        stderr = self.fails("Git workspace is not clean", "forage", "-g", "x")
        self.assertIn("Untracked files:\n?? agents/mine.txt\n\n", stderr)
        self.project.commit()
        self.project.write({"holt.yml": "edited"})
        stderr = self.fails("Git workspace is not clean", "forage", "-g", "x")
        self.assertIn("Uncommitted changes:\n M holt.yml", stderr)

    def test_no_instance(self):
        self.assertIn(str(self.root), self.fails("no Holt instances found", "forage", "-g", "x"))
        self.fails("instance 'prod' not found", "forage", "-g", "x", "--name", "prod")

    def test_several_instances_then_a_stopped_one(self):
        self.up(IDLE)
        self.holt("up", "--force", "--name", "prod")
        self.assertIn(
            "- prod (started", self.fails("multiple instances found", "forage", "-g", "x")
        )
        self.assertEqual(self.json("forage", "-g", "x", "-n", "prod")["instance"], "prod")
        self.assertRegex(self.holt("forage", "x", "-n", "prod").stderr, r"wait \w+ --name prod")
        self.holt("down", "--name", "prod")
        self.assertEqual(self.json("forage", "-g", "x")["instance"], "default-1")
        stderr = self.fails("instance 'prod' is not running", "forage", "-g", "x", "-n", "prod")
        self.assertIn("holt up --name prod", stderr)

    def test_the_instance_is_found_through_a_symlink_and_a_subfolder(self):
        self.up(IDLE, {"src/a": "a"})
        (self.scratch / "link").symlink_to(self.root)
        self.assertIn(
            "default-1", self.holt("forage", "-g", "x", cwd=self.scratch / "link/src").stdout
        )

    def test_missing_port(self):
        self.up(IDLE)
        record = self.folder() / "instance.json"
        record.write_text(json.dumps({**json.loads(record.read_text()), "redis_port": None}))
        self.fails("Redis port not found", "forage", "-g", "x")
        self.holt("down")
        self.holt("up")
        self.holt("forage", "-g", "x")

    def test_redis_refuses(self):
        self.up(IDLE)
        os.kill(self.pid("supervisor"), signal.SIGKILL)
        os.kill(self.pid("redis"), signal.SIGKILL)
        self.eventually(lambda: not self.pid("redis"))
        # Its port may go to another test at once, and holt must not knock there.
        record = self.folder() / "instance.json"
        closed = self.enterContext(socket.socket())
        closed.bind(("127.0.0.1", 0))
        port = closed.getsockname()[1]
        for service in ("pups", "orchestrator"):
            os.kill(self.pid(service), signal.SIGSTOP)
        record.write_text(json.dumps({**json.loads(record.read_text()), "redis_port": port}))
        stderr = self.fails("Redis connection failed", "forage", "-g", "x")
        self.assertIn(str(self.folder() / "logs/redis.log"), stderr)
        self.assertIn("Traceback", self.holt("forage", "-g", "x", "--debug", status=1).stderr)

    def test_the_orchestrator_does_not_answer_and_the_goal_is_kept(self):
        self.up({"Coder": writer("echo x > x")})
        os.kill(pid := self.pid("orchestrator"), signal.SIGSTOP)
        stderr = self.fails("timeout waiting for claim", "forage", "--watch", "-g", "x")
        self.assertIn("logs/orchestrator.log", stderr)
        os.kill(pid, signal.SIGCONT)
        self.holt("wait", self.json("status")[0]["workflow_id"])
