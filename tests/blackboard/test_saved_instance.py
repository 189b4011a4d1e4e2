"""An instance as each format left it on disk. Every later version must open it whole.

The files under saved/ are never made again: a new format adds a folder of its own.
"""

import json
import tarfile
from pathlib import Path
from unittest import mock

from holt.blackboard import retention
from holt.pup.archivist import Archivist
from tests.pup.base import CrashTest

SAVED = Path(__file__).parent / "saved"
RECORD = SAVED / "format-1" / "record.jsonl"


class SavedInstance(CrashTest):
    def unpack(self, saved):
        with tarfile.open(saved / "instance.tar.gz") as archive:
            archive.extraction_filter = getattr(tarfile, "data_filter", None)
            archive.extractall(self.folder().parent)
        self.git(
            "fetch", "--quiet", "--update-head-ok", str(saved / "project.bundle"), "+refs/*:refs/*"
        )
        self.git("reset", "--quiet", "--hard")
        self.edit_record(workspace=str(self.root), owner=self.scratch.name)
        self.saved = list(map(json.loads, (saved / "record.jsonl").read_text().splitlines()[1:-1]))
        self.ids = {it["workflow"]["title"]: it["id"] for it in self.saved if "workflow" in it}

    def edit_record(self, **fields):
        path = self.folder() / "instance.json"
        path.write_text(json.dumps({**json.loads(path.read_text()), **fields}))

    def assert_holds(self, found, saved, where):
        """A later version may add fields to a record, but must lose or change none."""
        if isinstance(saved, dict):
            for name, value in saved.items():
                self.assertIn(name, found, where)
                self.assert_holds(found[name], value, f"{where}.{name}")
        elif isinstance(saved, list):
            for index, pair in enumerate(zip(found, saved, strict=True)):
                self.assert_holds(*pair, f"{where}[{index}]")
        else:
            self.assertEqual(found, saved, where)

    def assert_all_is_there(self, changed=()):
        exported = self.holt("export")
        self.assertNotIn("malformed", exported.stderr)
        found = {
            (it["record"], it.get("id")): it for it in map(json.loads, exported.stdout.splitlines())
        }
        for line in self.saved:
            if line["id"] not in changed or line["record"] != "workflow":
                self.assert_holds(found[line["record"], line["id"]], line, line["record"])


class Format1(SavedInstance):
    def setUp(self):
        super().setUp()
        self.unpack(SAVED / "format-1")

    def test_gc_leaves_its_refs_as_that_release_promised(self):
        self.holt("up")
        refs = set(self.git("for-each-ref").splitlines())
        found = [it for it in self.json("gc", "--older-than", "0") if it["kind"] == "refs"]
        self.assertIn("an earlier release", found[0]["reason"])
        self.assertLessEqual(refs, set(self.git("for-each-ref").splitlines()))

    def test_every_record_is_read_and_its_unfinished_work_can_be_finished(self):
        self.assertEqual(self.json("up")["status"], "Running")
        self.assert_all_is_there(changed=[self.ids["interrupted"]])
        self.assertEqual(
            {it["goal"]: it["state"] for it in self.json("status") if it["goal"] != "interrupted"},
            {
                "reworked": "succeeded",
                "answered": "succeeded",
                "asking": "waiting",
                "unapproved": "waiting",
                "expensive": "waiting",
                "cancelled": "cancelled",
                "failing": "failed",
                "unwanted\nLatin-1: café": "unclaimed",
            },
        )
        self.assertIn("+final", self.holt("diff", self.ids["reworked"]).stdout)
        (asked,) = (
            it for it in self.json("questions") if it["workflow_id"] == self.ids["unapproved"]
        )
        self.holt("approve", asked["id"])
        self.assertEqual(self.show(self.json("wait", self.ids["unapproved"]), "work"), "final")
        # A power cut had left this one in the journal and its checkout, half written.
        self.holt("wait", self.ids["interrupted"], status=3)
        attempts = self.json("status", self.ids["interrupted"])["attempts"]
        self.assertEqual(
            [self.git("show", f"{ref}:work") for ref in attempts], ["partial", "final"]
        )

    def test_all_its_keys_stay_in_redis_until_its_user_sets_archive(self):
        self.holt("up")
        self.holt("down")
        self.holt("up")  # by now it is in format 2
        board = self.board()
        redis, keys = board._redis, board._keys
        with mock.patch.object(retention, "DEFAULT_KEEP", 0):
            self.holt("up", "--reload")
        Archivist(self.instance(), board._connection).sweep()
        self.assertEqual((redis.get(keys.format), redis.get(keys.keep)), ("2", None))
        self.assertEqual(redis.zcard(keys.workflows_by_time), len(self.ids))
        with open(self.root / "holt.yml", "a") as file:
            file.write("\narchive: {keep: 0}\n")
        self.holt("up", "--reload")
        self.eventually(lambda: not redis.exists(keys.workflow(self.ids["reworked"])))
        self.assert_all_is_there(changed=[self.ids["interrupted"]])

    def test_a_newer_format_is_refused_untouched(self):
        def contents():
            return {path: path.read_bytes() for path in self.folder().rglob("*") if path.is_file()}

        self.edit_record(format=3)
        self.addCleanup(self.edit_record, format=1)
        before = contents()
        for command in (["up"], ["hoard"], ["import", RECORD], ["down"], ["destroy", "--yes"]):
            with self.subTest(command[0]):
                self.fails(
                    "instance 'default-1' was made by a newer holt", *command, "-n", "default-1"
                )
        self.fails("instance 'default-1' was made by a newer holt", "up")
        self.assertIn("newer holt", self.holt("list").stderr)
        self.assertEqual(contents(), before)
        self.edit_record(format=1)
        (file,) = self.folder().glob("redis/*/*.incr.aof")
        newer = (
            file.read_bytes() + b"*3\r\n$3\r\nSET\r\n$21\r\nholt:default-1:format\r\n$1\r\n3\r\n"
        )
        file.write_bytes(newer)
        self.fails("instance 'default-1' was made by a newer holt", "up")
        self.assertEqual(file.read_bytes(), newer)


class Format2(SavedInstance):
    def test_the_archive_and_redis_are_read_as_one_and_its_work_can_go_on(self):
        self.unpack(SAVED / "format-2")
        self.holt("up")
        self.assert_all_is_there()
        board, old = self.board(), self.ids["archived"]
        self.assertFalse(board._redis.exists(board._keys.workflow(old)))
        self.assertEqual(
            {it["goal"]: it["phase"] for it in self.json("status") if not it["parent_id"]},
            {"archived": "done", "graph": "landed", "kept": "done", "asking": "asking"},
        )
        self.assertEqual([it["status"] for it in self.json("land", old)], ["landed"])
        self.assertEqual(self.git("show", "main:archived"), "done")

    def test_its_export_is_imported_whole(self):
        self.unpack(SAVED / "format-2")
        self.holt("up", "--name", "new")
        self.holt("import", SAVED / "format-2" / "record.jsonl")
        self.assert_all_is_there()
