"""`export` and `import`."""

import gzip
import json
import tracemalloc
from unittest import mock

from holt.blackboard.records import Artefact
from holt.blackboard.transfer import export
from holt.blackboard.transfer.load import Loader
from tests.blackboard.test_saved_instance import RECORD
from tests.pup.base import CrashTest
from tests.support import script

IDLE = {"Idle": script("true", {"Nothing": "claim"})}


def records(text):
    """Without what differs between instances that hold the same work."""
    lines = map(json.loads, text.splitlines())
    return [it for it in lines if it["record"] not in ("header", "config", "end")]


class Transfer(CrashTest):
    def test_a_record_moves_whole_and_running_work_can_be_resumed(self):
        release = self.up_with_a_slow_writer()
        running = self.start()
        self.await_attempt(1)
        odd = Artefact(type="Note", structural_type="Terminal", payload="caf\udce9 \0 \u2028 ✓\r\n")
        self.board().post(odd)
        self.holt("wait", odd.id, status=None)
        exported = self.holt("export").stdout
        self.holt("down")
        self.holt("up", "--name", "new")
        done = self.holt("import", "-", "-f", "json", stdin=exported.encode())
        self.assertEqual(json.loads(done.stdout)["workflows"], 2)
        self.assertIn("holt resume", done.stderr)
        moved, original = (
            [it for it in records(text) if it["record"] != "workflow" or it["id"] != running]
            for text in (self.holt("export").stdout, exported)
        )
        self.assertEqual(moved, original)
        self.assertEqual(self.board().artefact(odd.id).payload, odd.payload)
        self.assertEqual(self.json("status", running)["state"], "cancelled")
        self.assertIn("nothing new", self.holt("import", stdin=exported.encode()).stderr)
        release()
        self.holt("resume", running)
        self.assertEqual(self.show(self.json("wait", running), "x"), "done")
        self.fails("instance 'new' already holds other records", "import", stdin=exported.encode())

    def test_a_bad_file_changes_nothing_and_a_broken_import_is_finished_by_another(self):
        self.up(IDLE)
        whole = RECORD.read_bytes()
        lines = whole.splitlines(keepends=True)
        first_job = next(it for it in records(whole) if it.get("jobs"))["jobs"][0]["id"].encode()
        bad = {
            "It is empty": b"",
            "It is compressed": gzip.compress(whole),
            "It is not text": whole.replace(b"Coder", b"Cod\xe9r"),
            "It was cut short": b"".join(lines[:-1]),
            f"Line {len(lines)} is not one JSON object": whole[:-10],
            "Its last line counts": b"".join(lines[:-2] + lines[-1:]),
            "Line 1: it is not the header": b"".join(lines[1:]),
            "Line 3 repeats the ID": b"".join(lines[:2] + lines[1:]),
            "its version cannot be '1'": whole.replace(b'"version":1', b'"version":"1"'),
            "its job_id cannot be '../x'": whole.replace(first_job, b"../x"),
            "NaN is not a JSON number": whole.replace(b'"cost_usd":0.01', b'"cost_usd":NaN'),
            "it has no 'at_us'": whole.replace(b'"at_us"', b'"at"'),
            "was made by a newer holt": whole.replace(b'"format":1', b'"format":3'),
        }
        keys = self.board()._redis.dbsize()
        for message, data in bad.items():
            with self.subTest(message):
                self.assertIn(message, self.fails("", "import", stdin=data))
        with mock.patch("holt.blackboard.transfer.spool.LONGEST_LINE", 200):
            self.assertIn("Line 2 is longer", self.fails("", "import", stdin=whole))
        self.assertEqual(self.board()._redis.dbsize(), keys)
        with mock.patch.object(Loader, "_load_workflows", side_effect=KeyboardInterrupt):
            self.assertIn("Run it again", self.holt("import", RECORD, status=130).stderr)
        from_powershell = whole.decode().replace("\n", "\r\n\r\n").encode("utf-16")
        self.assertEqual(self.json("import", self.saved(from_powershell))["artefacts"], 0)
        self.assertEqual(self.json("import", self.saved(b"\xef\xbb\xbf" + whole))["workflows"], 0)
        self.assertEqual(len(records(self.holt("export").stdout)), len(records(whole)))

    def saved(self, data):
        (path := self.scratch / "record.jsonl").write_bytes(data)
        return path

    def test_both_stream_and_an_export_repeats_nothing_as_records_arrive(self):
        self.up(IDLE)
        link, count, payload = self.board()._connection, 1000, "x" * 40_000
        transaction = link.transaction()
        for _ in range(count):
            artefact = Artefact(type="Note", payload=payload)
            transaction.add_artefact(artefact, artefact.id)
        transaction.commit()
        self.holt("up", "--force", "--name", "new")
        tracemalloc.start()
        self.addCleanup(tracemalloc.stop)
        with open(path := self.saved(b""), "w") as file:
            for number, line in enumerate(export.Export(link, "old")):
                print(line, file=file)
                if number % 300 == 1:  # dated earlier, so it shifts the rank of all that follow
                    early = Artefact(type="Note", created_at_ms=1)
                    transaction.add_artefact(early, early.id)
                    transaction.commit()
        self.assertEqual(self.json("import", path, "--name", "new")["artefacts"], count)
        self.assertLess(tracemalloc.get_traced_memory()[1], count * len(payload) * 0.6)
