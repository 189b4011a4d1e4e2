"""What the kubernetes sandbox and a remote engine do before they reach anything.

`make test-cluster` has the rest.
"""

import json
import shutil
import socket
import unittest

from tests.support import HoltTest, check


class Unreachable(HoltTest):
    def setUp(self):
        super().setUp()
        closed = self.enterContext(socket.socket())
        closed.bind(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{closed.getsockname()[1]}"
        self.env["KUBECONFIG"] = str(self.scratch / "kubeconfig")
        self.agents = {"Tests": check("true", sandbox="kubernetes", image="holt-base:local")}

    def test_bad_settings_are_all_named(self):
        keys = {"namespace": "No Good", "run_as_user": 0, "tolerations": [{"efect": "x"}]}
        self.team(self.agents, sandboxes={"kubernetes": keys})
        said = self.fails("", "up")
        for words in ("expected a Kubernetes name", "cannot run as root", "efect"):
            self.assertIn(words, said)

    @unittest.skipUnless(shutil.which("kubectl"), "kubectl is not installed")
    def test_no_cluster_and_a_dead_one_are_told_apart(self):
        self.team(self.agents)
        self.fails("no Kubernetes cluster is set up", "up")
        config = {
            "current-context": "c",
            "contexts": [{"name": "c", "context": {"cluster": "c"}}],
            "clusters": [{"name": "c", "cluster": {"server": f"http://{self.address}"}}],
        }
        (self.scratch / "kubeconfig").write_text(json.dumps(config))
        self.fails("the cluster c is not reachable", "up")

    def test_gc_asks_no_cluster_that_holt_has_not_used(self):
        self.project.write({"../bin/kubectl": f"#!/bin/sh\ntouch {self.scratch}/asked"})
        self.env["PATH"] = f"{self.scratch}/bin:{self.env['PATH']}"
        self.holt("gc")
        self.assertFalse((self.scratch / "asked").exists())

    @unittest.skipUnless(shutil.which("ssh"), "ssh is not installed")
    def test_an_engine_behind_ssh_fails_in_the_words_of_ssh(self):
        self.env["DOCKER_HOST"] = f"ssh://nobody@{self.address}"
        self.team({"Tests": check("true", image="holt-base:local")})
        self.assertIn("Connection refused", self.fails("Docker is not reachable", "up"))
