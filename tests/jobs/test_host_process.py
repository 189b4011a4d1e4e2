import unittest
from unittest import mock

from holt.api import HostProcess


class Reading(unittest.TestCase):
    def test_output_is_kept_when_the_process_exits_just_after_a_look_at_its_pipes(self):
        process = HostProcess(
            ["/bin/sh", "-c", "cat; echo last words"], env={"PATH": "/bin"}, keep_stdin=True
        )

        def found_nothing_and_then_it_ended(timeout):
            process.write(None)
            process._child.wait()
            return []

        with mock.patch.object(process._selector, "select", found_nothing_and_then_it_ended):
            self.assertEqual(process.read(1), [])
        self.assertEqual(process.read(1), [("stdout", b"last words\n")])
        process.wait()
