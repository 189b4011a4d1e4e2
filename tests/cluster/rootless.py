"""The tests of a rootless engine. `contract.py` runs this as its user."""

import unittest

from holt.testing import SandboxContract
from tests.engine import BASE
from tests.jobs.base import JobTest
from tests.jobs.servers import serve
from tests.support import check


class Contract(SandboxContract, unittest.TestCase):
    sandbox, image = "docker", BASE

    def _run(self, *scripts, keys=None, **options):
        # A rootless network needs /dev/net/tun, which may be root's alone.
        return super()._run(*scripts, keys={"network": "none", **(keys or {})}, **options)


class OnPodman:
    def test_a_listed_host_is_reached_through_the_forwarder(self):
        listed = serve(self)
        fetch = f"import urllib.request as it; it.urlopen('http://127.0.0.1:{listed.port}/')"
        self.approve(
            check(f'python3 -c "{fetch}"', image=BASE, network=[f"localhost:{listed.port}"])
        )
        self.assertEqual(len(listed.seen), 1)


class Jobs(OnPodman, JobTest):
    def test_up_warns_of_a_memory_limit_that_would_be_ignored(self):
        self.team({"Tests": check("true", image=BASE, resources={"limits": {"memory": "64m"}})})
        self.assertIn("this engine ignores the memory limit of Tests", self.holt("up").stderr)
