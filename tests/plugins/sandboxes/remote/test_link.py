"""What holt makes of a stream that ends early."""

import json
import queue
import tempfile
import unittest
from pathlib import Path

from holt.api import SandboxUnavailable
from holt_plugins.sandboxes.remote.helper import archives, frames
from holt_plugins.sandboxes.remote.link import Link
from holt_plugins.sandboxes.remote.process import RemoteProcess


class Scripted:
    """Containers whose helper says what a test puts in `helper`."""

    details = {}

    def __init__(self):
        self.stream, self.unread = self, queue.SimpleQueue()
        self.helper = frames.Sender(self.unread.put)
        self.helper.tell(answer=False)

    def send(self, data):
        pass

    def receive(self, timeout):
        return self.unread.get()

    def hang_up(self):
        self.unread.put(None)

    def explain_loss(self, symptom):
        return SandboxUnavailable(symptom)

    def ran_out_of_memory(self):
        return False

    def close(self):
        self.helper.close()


class Endings(unittest.TestCase):
    def setUp(self):
        self.there, self.folder = Scripted(), Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.addCleanup((link := Link(self.there)).close)
        link.folders = {2: self.folder}
        self.process = RemoteProcess(link, None, lambda: None)

    def send_file(self, name, volume=2):
        self.there.helper.tell(changes_in=volume)
        line = json.dumps(["file", name, 0o644, 0, 0]).encode() + b"\n"
        return archives.send(self.there.helper, [line])

    def test_a_stream_that_just_ends_is_an_outage_and_only_whole_changes_are_kept(self):
        self.there.helper.send(frames.STDOUT, b"all tests passed")
        self.there.helper.tell(seal=self.send_file("whole"))
        self.send_file("partial")
        self.there.hang_up()
        self.assertRaisesRegex(SandboxUnavailable, "before the job's result", self.process.wait)
        self.assertEqual([it.name for it in self.folder.iterdir()], ["whole"])

    def test_a_container_that_ends_without_a_status_is_an_outage(self):
        self.there.helper.tell(answer={})
        self.assertRaisesRegex(SandboxUnavailable, "container ended", self.process.wait)

    def test_a_read_only_share_cannot_be_changed(self):
        self.there.helper.tell(seal=self.send_file("planted", volume=3))
        self.there.helper.tell(answer={"code": 0})
        self.assertRaises(SandboxUnavailable, self.process.wait)
        self.assertEqual(list(self.folder.iterdir()), [])
