"""What `doctor` and `up` find before any job runs."""

from tests.cluster.base import POD, ClusterTest, settings
from tests.cluster.cluster import needs_our_cluster
from tests.support import check


def gate(**keys):
    return check("true", **{**POD, **keys})


class Refusals(ClusterTest):
    def failures(self, agents, **keys):
        self.team(agents, **settings(**keys))
        found = self.json("doctor", status=1)
        self.assertEqual(self.namespace.pods(), [])
        return [it["detail"] for it in found if it["status"] == "failed"]

    def assert_each_says(self, details, *words):
        self.assertEqual(len(details), len(words), details)
        for detail, word in zip(details, words, strict=True):
            self.assertIn(word, detail)

    def test_each_fault_has_its_own_message(self):
        self.use_own_namespace()
        self.namespace.kubectl("create", "quota", "small", "--hard=requests.cpu=2000")
        self.eventually(lambda: "/2k" in self.namespace.kubectl("get", "quota"))
        little = {"reservations": {"cpus": 0.01}}
        team = {
            "Absent": gate(image="holt-absent:local", resources=little),
            "Huge": gate(resources={"reservations": {"cpus": 1000}}),
            "Greedy": gate(resources={"reservations": {"cpus": 3000}}),
            "Starved": gate(resources={"limits": {"memory": "256k", "cpus": 0.5}}),
            "Slow": gate(timeout="2h", resources=little),
        }
        self.assert_each_says(
            self.failures(team, image_pull_policy="Never", deadline="1h"),
            "cannot get the image holt-absent:local",
            "no node can take the job's pod",
            "quota of the namespace",
            "out of memory",
            "would reach their deadline before its timeout",
        )

    def test_a_missing_permission_is_named(self):
        self.use_own_namespace()
        for place, words in (("1", "create pods/exec"), ("0/verbs/4", "delete pods")):
            patch = f'[{{"op": "remove", "path": "/rules/{place}"}}]'
            self.namespace.kubectl("patch", "role", "holt", "--type=json", "-p", patch)
            self.assert_each_says(self.failures({"Tests": gate()}), f"you may not {words}")

    @needs_our_cluster
    def test_a_policy_that_does_nothing_is_refused_unless_waived(self):
        self.use_own_namespace()
        team = {"Tests": gate(network="none")}
        self.team(team, **settings())
        self.fails("this cluster does not enforce NetworkPolicy", "up")
        self.team(team, **settings(waive_network_policy=True))
        self.assertIn("Warning: Tests may have the full network", self.holt("up").stderr)

    def test_a_policy_that_undoes_ours_is_refused(self):
        self.use_own_namespace()
        spec = {"podSelector": {}, "policyTypes": ["Egress"], "egress": [{"ports": [{"port": 53}]}]}
        self.namespace.create("NetworkPolicy", "dns", api="networking.k8s.io/v1", spec=spec)
        self.team({"Tests": gate(network="none")}, **settings())
        self.fails("the NetworkPolicy dns gives a network to jobs that must have none", "up")
