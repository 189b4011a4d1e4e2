"""The contract and a warning on a rootless engine. `contract.py` runs this as its user."""

import unittest

from holt.testing import SandboxContract
from tests.engine import BASE
from tests.support import HoltTest, check


class Contract(SandboxContract, unittest.TestCase):
    sandbox, image = "docker", BASE

    def _run(self, *scripts, keys=None, **options):
        # A rootless network needs /dev/net/tun, which may be root's alone.
        return super()._run(*scripts, keys={"network": "none", **(keys or {})}, **options)


class Limits(HoltTest):
    def test_up_warns_of_a_memory_limit_that_would_be_ignored(self):
        self.team({"Tests": check("true", image=BASE, resources={"limits": {"memory": "64m"}})})
        self.assertIn("this engine ignores the memory limit of Tests", self.holt("up").stderr)
