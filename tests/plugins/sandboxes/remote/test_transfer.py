"""Archives and frames, as both ends of a link use them."""

import io
import json
import os
import random
import stat
import tempfile
import unittest
from pathlib import Path

from holt_plugins.sandboxes.remote.helper import archives, frames, packing, unpacking
from holt_plugins.sandboxes.remote.helper.cache import Cache


def contents(root):
    def describe(path):
        facts = path.lstat()
        if path.is_symlink():
            return os.readlink(path)
        return facts.st_mode, facts.st_mtime_ns, path.is_file() and path.read_bytes()

    walked = (Path(top, name) for top, *names in os.walk(root) for name in (*names[0], *names[1]))
    return {str(path.relative_to(root)): describe(path) for path in walked}


def entry(kind, name, extra=0, mode=0o644, data=b""):
    return json.dumps([kind, name, mode, 0, extra]).encode() + b"\n" + data


class TransferTest(unittest.TestCase):
    def setUp(self):
        self.top = Path(self.enterContext(tempfile.TemporaryDirectory()))
        for name in ("source", "copy", "outside"):
            (self.top / name).mkdir()
        self.source, self.copy = str(self.top / "source"), str(self.top / "copy")


class Archives(TransferTest):
    def edit_at_random(self, dice):
        names = ("a", "a b", "a.b", "new\nline", os.fsdecode(b"\xff"))
        folders = [Path(top) for top, _, _ in sorted(os.walk(self.source))]
        path = dice.choice(folders) / dice.choice(names)
        if path.is_file() and not path.is_symlink() and dice.random() < 0.5:
            before = path.stat()  # an edit that keeps the size and the time
            path.write_bytes(dice.randbytes(before.st_size))
            os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
            return
        unpacking.remove(str(path))
        dice.choice([
            path.mkdir, path.mkdir, lambda: None, lambda: path.symlink_to(self.top / "outside"),
            lambda: path.write_bytes(dice.randbytes(9)), lambda: path.touch(0o755),
        ])()  # fmt: skip

    def test_a_copy_follows_any_edits(self):
        dice, before = random.Random(1), {}
        for _ in range(40):
            for _ in range(6):
                self.edit_at_random(dice)
            now = packing.scan(self.source)
            pieces = packing.pack(self.source, packing.changed(before, now), now)
            unpacking.unpack(io.BytesIO(b"".join(pieces)), self.copy)
            self.assertEqual(contents(self.copy), contents(self.source))
            self.assertEqual(packing.changed(before := now, packing.scan(self.source)), [])
        self.assertEqual(contents(self.top / "outside"), {})

    def test_pipes_and_skipped_paths_stay_behind(self):
        os.mkfifo(f"{self.source}/pipe")
        os.makedirs(f"{self.source}/a/hidden/deeper")
        self.assertEqual(list(packing.scan(self.source, {"a/hidden"})), ["a"])

    def test_no_archive_reaches_outside_or_sets_a_special_bit(self):
        (outside := self.top / "outside/file").write_text("mine")
        before = contents(outside.parent)
        archive = [
            *(entry("link", name, str(outside.parent)) for name in "abc"),
            entry("file", "a/file", 1, 0o6777, b"x"),
            entry("gone", "b/file"),
            entry("folder", "c"),
            entry("link", "d", str(outside)),
            entry("file", "d", 1, data=b"x"),
            entry("folder", "e/f"),
            entry("link", "e", str(outside.parent)),
            entry("file", "e/file", 1, data=b"x"),
        ]
        unpacking.unpack(io.BytesIO(b"".join(archive)), self.copy)
        self.assertEqual(contents(outside.parent), before)
        self.assertEqual(stat.S_IMODE(os.stat(f"{self.copy}/a/file").st_mode), 0o777)

    def test_a_malformed_archive_is_refused(self):
        paths = ("../outside/x", str(self.top / "outside/x"), "", "a//b", "a\0", 7)
        others = (entry("file", "a", 5, data=b"x"), entry("device", "a"), b"{}\n", b"[" * 9999)
        for archive in (*(entry("file", path) for path in paths), *others):
            with self.subTest(archive[:50]), self.assertRaises(unpacking.Refused):
                unpacking.unpack(io.BytesIO(archive), self.copy)
        self.assertEqual(contents(self.top / "outside"), {})


class Frames(unittest.TestCase):
    def setUp(self):
        self.wire = []
        self.sender = frames.Sender(self.wire.append)
        self.addCleanup(self.sender.close)

    def test_a_lost_or_altered_frame_is_noticed(self):
        for text in (b"one", b"two", b"six"):
            self.sender.send(frames.STDOUT, text)
        whole, parser = b"".join(self.wire), frames.Parser()
        arrived = [body for byte in whole for _, body in parser.feed(bytes([byte]))]
        self.assertEqual(arrived, [b"one", b"two", b"six"])
        for damaged in (self.wire[0] + self.wire[2], whole.replace(b"two", b"twa")):
            self.assertRaises(frames.Damaged, list, frames.Parser().feed(damaged))

    def test_an_archive_that_is_cut_short_fails_its_seal(self):
        seal = archives.send(self.sender, [data := os.urandom(frames.CHUNK + 1)])
        (_, first), (_, second) = frames.Parser().feed(b"".join(self.wire))
        spool = archives.Spool()
        with spool.file:
            spool.add(first)
            self.assertRaises(frames.Damaged, spool.check, seal)
            spool.add(second)
            spool.check(seal)
            self.assertEqual(spool.file.read(), data)


class Caching(TransferTest):
    def test_an_entry_that_was_changed_is_a_miss_and_is_replaced(self):
        cache, digest = Cache(self.copy), archives.digest_of([b"archive"])
        (sent := self.top / "sent").write_bytes(b"archive")
        for _ in ("missing", "changed"):
            self.assertIsNone(cache.find(digest))
            with open(sent, "rb") as file:
                cache.keep(file)
            with cache.find(digest) as found:
                self.assertEqual(found.read(), b"archive")
            Path(self.copy, digest).write_bytes(b"someone else's")
