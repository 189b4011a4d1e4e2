"""Single jobs: what is in a pod, what is sent to it, and how it fails."""

import json
import os
import threading

from holt.jobs.process import Stop
from tests.cluster import cluster, engines
from tests.cluster.base import POD, WORK, ClusterTest, counting_bytes, settings
from tests.cluster.cluster import needs_our_cluster
from tests.cluster.rootless import OnPodman
from tests.engine import BASE, labelled
from tests.jobs.base import JobTest
from tests.jobs.servers import serve
from tests.support import check, emit, script, writer

NOTE = emit("Note")
_HUNGRY = "echo kept > kept; python3 -c 'b\"x\" * (300 << 20)'"


class OnAnotherMachine:
    """`keys` put an agent there, and `cached` gives the settings with which there is a cache."""

    def test_a_job_gets_its_own_history_and_no_other_work(self):
        first = self.succeed(writer("echo mine > mine", **self.keys))
        other = self.succeed(writer("echo other > other", **self.keys), start=self.base)
        text = f"git fsck; git log --format=%H | grep -q {self.base}; git show HEAD:mine >&2"
        text += f"; if git cat-file -e {other.commit}; then exit 1; fi; {NOTE}"
        self.succeed(script(text, WORK, **self.keys), start=first.commit)

    def test_a_job_that_runs_out_of_memory_says_so_and_keeps_its_work(self):
        result = self.run_job(writer(_HUNGRY, resources={"limits": {"memory": "64m"}}, **self.keys))
        self.assertIn("ran out of memory", result.outcome.summary)
        self.assertEqual(self.stored(result, "kept"), "kept")

    @needs_our_cluster
    def test_what_setup_made_travels_once(self):
        setup = "mkdir -p deps; head -c 3000000 /dev/urandom > deps/big; sha256sum deps/big > sum"
        agent, sent = script(f"sha256sum -c sum >&2; {NOTE}", WORK, **self.keys), []
        top = {"setup": setup, **self.cached()}
        for _ in range(2):
            with counting_bytes() as sizes:
                self.succeed(agent, {".gitignore": "deps\nsum\n"}, **top)
            sent.append(sum(sizes) // 1_000_000)
        self.assertEqual(sent, [3, 0])


class Pods(OnAnotherMachine, ClusterTest):
    keys = POD

    def cached(self):
        node = {"kubernetes.io/hostname": "node1"}
        return settings(cache_claim=self.namespace.cache_claim(), node_selector=node)

    def test_the_settings_reach_the_pod_and_no_secret_does(self):
        self.use_own_namespace()
        self.namespace.create("ServiceAccount", "jobs")
        self.env["MY_TOKEN"] = secret = os.urandom(12).hex()
        given = settings(
            service_account="jobs",
            node_selector={"kubernetes.io/os": "linux"},
            tolerations=[{"key": "team", "operator": "exists", "tolerationSeconds": 5, "effect": "NoExecute"}],
            image_pull_secrets="registry",
            labels={"team": "a"},
        )  # fmt: skip
        text = (
            'test ${#MY_TOKEN} = 24; test ! -e /var/run/secrets; echo "$MY_TOKEN" up >&2; sleep 999'
        )
        resources = {"limits": {"cpus": 0.5, "memory": "128m"}, "reservations": {"cpus": 0.05}}
        agent = script(text, WORK, environment=["MY_TOKEN"], resources=resources, **POD)
        self.log, stop, seen = self.scratch / "none", Stop(), []

        def look():
            try:
                self.eventually(lambda: self.log.exists() and " up" in self.log.read_text())
                seen.append(pod := self.running_pod("Agent"))
                seen.append(
                    self.namespace.kubectl("logs", "--all-containers", pod["metadata"]["name"])
                )
            finally:
                stop.request()

        threading.Thread(target=look).start()
        self.run_job(agent, stop=stop, **given)
        self.assertNotIn(secret, json.dumps(seen))
        spec = seen[0]["spec"]
        self.assertEqual(
            [spec[key] for key in ("serviceAccountName", "nodeSelector", "imagePullSecrets")],
            ["jobs", {"kubernetes.io/os": "linux"}, [{"name": "registry"}]],
        )
        self.assertEqual(spec["tolerations"][0]["tolerationSeconds"], 5)
        self.assertEqual(seen[0]["metadata"]["labels"]["team"], "a")
        self.assertEqual(
            spec["containers"][0]["resources"]["limits"], {"cpu": "500m", "memory": "134217728"}
        )
        self.assertEqual(self.namespace.pods(), [])

    def test_a_deadline_fails_the_job_in_its_own_words_and_it_is_not_run_again(self):
        self.prepares = False  # which would refuse such a deadline
        result = self.run_job(check("sleep 999", **POD), **settings(deadline="12s"))
        self.assertIn("the job's pod reached its deadline", result.outcome.summary)
        self.assertEqual(result.outage, "")

    def test_a_gate_whose_pod_is_deleted_gives_no_verdict(self):
        self.prepares, self.log = False, self.scratch / "none"

        def delete_it():
            self.eventually(lambda: self.log.exists() and "passed\n" in self.log.read_text())
            self.namespace.kubectl("delete", "pods", "--all", "--wait=false")

        threading.Thread(target=delete_it).start()
        result = self.run_job(check("trap 'exit 0' TERM; echo passed; sleep 999 & wait", **POD))
        self.assertEqual(result.outcome.status, "failed")
        self.assertIn("was deleted", result.outage)

    def test_a_job_waits_for_a_node_and_can_be_stopped_meanwhile(self):
        self.prepares, self.log, stop = False, self.scratch / "none", Stop()

        def stop_it():
            try:
                self.eventually(lambda: self.log.exists() and "waiting" in self.log.read_text())
            finally:
                stop.request()

        threading.Thread(target=stop_it).start()
        result = self.run_job(
            check("true", **POD), stop=stop, **settings(node_selector={"no": "node"})
        )
        self.assertIn("waiting, since no node can take the job's pod", self.log.read_text())
        self.assertEqual((result.outcome.status, result.outage), ("failed", ""))

    @needs_our_cluster
    def test_an_image_needs_no_python_and_reaches_only_its_listed_hosts(self):
        self.use_own_namespace()
        self.enterContext(cluster.enforcing(self.namespace))
        listed = serve(self)
        fetch = f"wget -Y off -qO- http://127.0.0.1:{listed.port}/ | grep -q hello"
        keys = {**POD, "image": "holt-busybox:local", "network": [f"localhost:{listed.port}"]}
        self.approve(check(fetch, **keys), **settings())
        self.assertEqual(len(listed.seen), 1)


@needs_our_cluster
class Podman(OnPodman, JobTest):
    def setUp(self):
        super().setUp()
        self.env.update(engines.podman())


@needs_our_cluster
class RemoteDocker(OnAnotherMachine, JobTest):
    keys = {"image": BASE}
    cached = dict

    def setUp(self):
        super().setUp()
        self.env.update(engines.over_tls())

    def test_a_gate_without_python_runs_offline_and_leaves_nothing(self):
        services = {"orchestrator": {"base_image": BASE}}
        self.approve(
            check("test ! -e /sys/class/net/eth0", image="holt-busybox:local"), services=services
        )
        with self.project.entered():
            ours = f"holt.home={self.env['HOLT_HOME']}"
            self.assertEqual(labelled(ours) + labelled(ours, "volume"), [])

    def test_redis_cannot_run_there(self):
        self.team({"Tests": check("true", **self.keys)})
        self.fails(
            "the docker runtime needs an engine on this machine", "up", "--runtime", "docker"
        )
