"""What an agent can reach from each sandbox. Every server here is the test's own."""

import json
import os
import tempfile
import unittest

from holt.api import Driver, Outcome
from holt.jobs.network.hosts import AllowedHosts
from tests.engine import BASE, needs_docker
from tests.jobs.base import JobTest
from tests.jobs.servers import serve
from tests.support import HoltTest, check, script, writer

KEY = "sk-test-api03-Zq8vN2xLw5RtY7uKp3HsD9fGj4MbC6aE"
# get.py HOW URL prints the answer, or `failed`. The test image has Python but no curl.
GET = """
import http.client, os, sys, urllib.parse
how, url = sys.argv[1], urllib.parse.urlsplit(sys.argv[2])
first = url if how == "direct" else urllib.parse.urlsplit(os.environ["HTTPS_PROXY"])
connection = http.client.HTTPConnection(first.netloc, timeout=60)
if how == "tunnel":
    connection.set_tunnel(url.hostname, url.port or 443)
try:
    path = sys.argv[2] if how == "proxy" else url.path
    connection.request("GET", path, headers={"x-api-key": os.environ.get("KEY", "")})
    answer = connection.getresponse()
    print(answer.read().decode() if answer.status == 200 else "failed")
except OSError:
    print("failed")
"""


class Relayed(Driver):
    """Runs the agent's command with a relay to `upstream`, if there is one, in $URL and $KEY."""

    def __init__(self, upstream):
        self.upstream = upstream

    def run(self, bench):
        relay = bench.relay(self.upstream, KEY) if self.upstream else None
        env = {"URL": relay.url, "KEY": relay.key} if relay else {}
        done = bench.execute(bench.agent.command, env=env)
        return Outcome(artefact_type="Result", payload=done.output.decode())


class NetworkTest(JobTest):
    WHERE = {}

    def words(self, text, network, upstream=None):
        agent = check(
            f'get() {{ python3 -IS get.py "$@"; }}; {text}', network=network, **self.WHERE
        )
        result = self.succeed(agent, {"get.py": GET}, driver=Relayed(upstream))
        return result.outcome.payload.split()


class AnySandbox:
    def test_the_api_gets_the_real_key_and_the_agent_a_dummy(self):
        for network in ("none", "full"):
            with self.subTest(network):
                api = serve(self)
                said, key = self.words('get direct $URL/m; echo "$KEY"', network, f"{api.url}/v1")
                self.assertEqual(said, "hello")
                self.assertRegex(key, r"^sk-test-api03-holt-dummy-\w+$")
                seen = [(it.path, it.headers["x-api-key"]) for it in api.seen]
                self.assertEqual(seen, [("/v1/m", KEY)])


class Confining(AnySandbox):
    def test_only_listed_hosts_are_reached_and_the_others_are_named(self):
        listed, other = serve(self), serve(self)
        text = f"""
            for how in direct proxy tunnel; do get $how {listed.url}/; get $how {other.url}/; done
            get tunnel https://packages.invalid/"""
        said = self.words(text, [f"localhost:{listed.port}"])
        self.assertEqual(said, [*["hello", "failed"] * 3, "failed"])
        self.assertEqual((len(listed.seen), len(other.seen)), (3, 0))
        log = self.log.read_text()
        self.assertEqual(log.count(f"[holt] network: refused localhost:{other.port}:"), 1)
        self.assertIn("[holt] network: refused packages.invalid:", log)

    def test_a_relay_opens_nothing_else_not_even_its_api(self):
        api = serve(self)
        text = f"get direct {api.url}/; get tunnel {api.url}/; get proxy $URL/"
        self.assertEqual(self.words(text, "none", api.url), ["failed", "failed", "hello"])
        self.assertIn(f"refused localhost:{api.port}", self.log.read_text())


class InBubblewrap(Confining, NetworkTest):
    def test_a_long_temporary_folder_is_no_obstacle_and_nothing_is_left_behind(self):
        (long := self.scratch / ("x" * 100)).mkdir()
        self.addCleanup(setattr, tempfile, "tempdir", tempfile.tempdir)
        tempfile.tempdir = str(long)
        api = serve(self)
        self.words("true", "none", api.url)
        descriptors = set(os.listdir("/proc/self/fd"))
        self.assertEqual(self.words("get direct $URL/", "none", api.url), ["hello"])
        self.assertLessEqual(len(os.listdir("/proc/self/fd")), len(descriptors) + 1)  # the API's
        self.assertEqual(os.listdir(long), [])

    def test_by_default_a_script_and_setup_have_the_network_and_a_check_has_none(self):
        get = f"python3 -IS get.py direct {serve(self).url}/"
        self.approve(
            check(f"grep hello got; {get} | grep failed"), {"get.py": GET}, setup=f"{get} > got"
        )
        self.assertEqual(self.stored(self.succeed(writer(f"{get} > got")), "got"), "hello")

    def test_a_check_that_fails_offline_is_told_why(self):
        self.run_job(check("echo 'Could not resolve host: packages.invalid'; exit 6"))
        self.assertIn("this agent has `network: none`", self.log.read_text())


@needs_docker
class InDocker(Confining, NetworkTest):
    WHERE = {"image": BASE}


class InNoSandbox(AnySandbox, NetworkTest):
    WHERE = {"sandbox": "none"}


class Patterns(unittest.TestCase):
    def test_a_name_means_the_webs_ports_and_a_star_only_subdomains(self):
        hosts = AllowedHosts(["a.invalid", "*.b.invalid", "c.invalid:22"])
        allowed = ["a.invalid:443", "A.invalid.:80", "x.y.b.invalid:443", "c.invalid:22"]
        refused = ["a.invalid:22", "x.a.invalid:443", "b.invalid:443", "xb.invalid:443"]
        for target in [*allowed, *refused, "c.invalid:443"]:
            host, port = target.split(":")
            self.assertEqual(hosts.allows(host, int(port)), target in allowed, target)


class NosyAgent(HoltTest):
    """It prints its environment, reads /proc, and tries the blackboard and another server."""

    PRIVATE = "the user's own, never passed on"
    SNOOP = """
import glob, json, socket
seen = {"proc": ""}
for path in glob.glob("/proc/[0-9]*/environ") + glob.glob("/proc/[0-9]*/cmdline"):
    try:
        seen["proc"] += open(path, errors="replace").read()
    except OSError:
        pass
for name, (port, request) in json.load(open("ports.json")).items():
    try:
        with socket.create_connection(("127.0.0.1", port), 60) as connection:
            connection.sendall(request.encode())
            seen[name] = connection.recv(7).decode()
    except OSError:
        seen[name] = "unreachable"
print(json.dumps({"artefact_type": "Seen", "summary": "s", "artefact_payload": json.dumps(seen)}))
"""

    def snoop(self, networks, **where):
        self.env["PRIVATE"] = self.PRIVATE
        bids = {"GoalDefined": "claim"}
        agents = {
            name.title(): script("env >&2; python3 snoop.py", bids, network=name, **where)
            for name in networks
        }
        port = self.up(agents, {"snoop.py": self.SNOOP})["redis_port"]
        ports = {"redis": (port, "PING\r\n"), "other": (serve(self).port, "GET / HTTP/1.0\r\n\r\n")}
        self.project.commit({"ports.json": json.dumps(ports)})
        self.forage()
        password = self.holt("url").stdout.rpartition("@")[0].rpartition(":")[2]
        logs = "".join(path.read_text() for path in self.folder().rglob("*.log"))
        self.assertIn("HOLT_AGENT_NAME=None", logs)
        reached = {}
        for artefact in self.artefacts(type="Seen"):
            seen = json.loads(artefact["payload"])
            self.assertIn("HOLT_AGENT_NAME", seen["proc"])
            for hidden in (self.PRIVATE, password, "redis-server"):
                self.assertNotIn(hidden, seen["proc"])
            reached[artefact["produced_by_role"].lower()] = (seen["redis"], seen["other"])
        self.assertNotIn(self.PRIVATE, logs)
        return reached

    def test_in_bubblewrap_full_shares_the_hosts_loopback_but_the_blackboard_stays_shut(self):
        self.assertEqual(
            self.snoop(["none", "full"]),
            {"none": ("unreachable", "unreachable"), "full": ("-NOAUTH", "HTTP/1.")},
        )

    @needs_docker
    def test_in_docker_the_hosts_loopback_is_never_there(self):
        unreachable = ("unreachable", "unreachable")
        self.assertEqual(
            self.snoop(["none", "full"], image=BASE), {"none": unreachable, "full": unreachable}
        )
