"""The shipped contract, on a cluster and on each kind of engine."""

import os
import shlex
import subprocess
import sys
import sysconfig
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from holt.testing import SandboxContract
from tests.cluster import cluster, engines
from tests.cluster.cluster import needs_our_cluster
from tests.engine import BASE


class Kubernetes(SandboxContract, unittest.TestCase):
    sandbox, image = "kubernetes", cluster.IMAGE

    def setUp(self):
        kubeconfig = cluster.shared_namespace().kubeconfig
        self.enterContext(mock.patch.dict(os.environ, KUBECONFIG=kubeconfig))
        super().setUp()


class OnEngine(SandboxContract):
    sandbox, image = "docker", BASE

    def setUp(self):
        self.enterContext(mock.patch.dict(os.environ, type(self).engine()))
        super().setUp()


@needs_our_cluster
class DockerOverTls(OnEngine, unittest.TestCase):
    engine = engines.over_tls


@needs_our_cluster
class DockerOverSsh(OnEngine, unittest.TestCase):
    engine = engines.over_ssh


@needs_our_cluster
class Podman(OnEngine, unittest.TestCase):
    engine = engines.podman


@needs_our_cluster
class RootlessPodman(unittest.TestCase):
    def test_the_contract_holds_for_its_user(self):
        """It sees Python and the code through mounts of its own: they may lie in root's home."""
        top = Path(self.enterContext(tempfile.TemporaryDirectory()))
        top.chmod(0o755)
        shown = {
            "python": sys.base_prefix,
            "code": cluster.ROOT,
            "packages": sysconfig.get_path("purelib"),
        }
        steps = [
            ["mount", "--mkdir", "--bind", "-r", str(it), f"{top}/{name}"]
            for name, it in shown.items()
        ]
        python = "{}/python/bin/python{}.{}".format(top, *sys.version_info)
        as_nobody = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]
        steps.append([*as_nobody, python, "-m", "unittest", "tests.cluster.rootless"])
        env = {
            "PATH": os.defpath,
            "PYTHONPATH": f"{top}/code:{top}/packages",
            "LD_LIBRARY_PATH": f"{top}/python/lib",
            **engines.rootless_podman(),
        }
        argv = ["unshare", "--mount", "sh", "-ec", "\n".join(map(shlex.join, steps))]
        done = subprocess.run(argv, env=env, cwd=top, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stderr)
