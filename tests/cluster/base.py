"""What the tests on a cluster share."""

import contextlib
from unittest import mock

from holt_plugins.sandboxes.remote.helper.frames import Sender
from tests.cluster import cluster
from tests.jobs.base import JobTest

WORK = {"GoalDefined": "exclusive"}
POD = {"sandbox": "kubernetes", "image": cluster.IMAGE, "network": "full"}


def settings(**keys):
    """The top-level keys of a holt.yml with these settings for the sandbox."""
    services = {"orchestrator": {"base_image": cluster.IMAGE}}
    return {"sandboxes": {"kubernetes": keys}, "services": services}


@contextlib.contextmanager
def counting_bytes():
    """Yield a list that gets the size of each frame which this process sends to a helper."""
    sizes, send = [], Sender.send

    def counted(sender, kind, data):
        sizes.append(len(data))
        send(sender, kind, data)

    with mock.patch.object(Sender, "send", counted):
        yield sizes


class ClusterTest(JobTest):
    def setUp(self):
        super().setUp()
        self.use(cluster.shared_namespace())

    def use(self, namespace):
        self.namespace = namespace
        self.env["KUBECONFIG"] = namespace.kubeconfig

    def use_own_namespace(self):
        self.use(self.enterContext(contextlib.closing(cluster.Namespace())))

    def running_pod(self, agent):
        """Wait for an agent's pod to run, and return it."""

        def find():
            pods = self.namespace.pods(f"holt.agent={agent.lower()}")
            return next((it for it in pods if it["status"]["phase"] == "Running"), None)

        self.eventually(find, f"a pod of {agent}", timeout=120)
        return find()
