"""The shipped contract, on a cluster and on each kind of engine."""

import os
import unittest
from unittest import mock

from holt.testing import SandboxContract
from tests.cluster import cluster


class Kubernetes(SandboxContract, unittest.TestCase):
    sandbox, image = "kubernetes", cluster.IMAGE

    def setUp(self):
        kubeconfig = cluster.shared_namespace().kubeconfig
        self.enterContext(mock.patch.dict(os.environ, KUBECONFIG=kubeconfig))
        super().setUp()
