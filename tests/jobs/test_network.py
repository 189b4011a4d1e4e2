"""What an agent can reach from each sandbox. Every server here is the test's own."""

from holt.api import Driver, Outcome
from tests.jobs.base import JobTest
from tests.jobs.servers import serve
from tests.support import check

KEY = "sk-test-api03-Zq8vN2xLw5RtY7uKp3HsD9fGj4MbC6aE"


class Relayed(Driver):
    """Runs the agent's command with a relay to `upstream` in $URL and $KEY."""

    def __init__(self, upstream):
        self.upstream = upstream

    def run(self, bench):
        relay = bench.relay(self.upstream, KEY)
        done = bench.execute(bench.agent.command, env={"URL": relay.url, "KEY": relay.key})
        return Outcome(artefact_type="Result", payload=done.output.decode())


class RelayInEachSandbox(JobTest):
    def test_the_api_gets_the_real_key_and_the_agent_a_dummy(self):
        for sandbox, network in (("bwrap", "none"), ("bwrap", "full"), ("none", "none")):
            with self.subTest(sandbox=sandbox, network=network):
                api = serve(self)
                call = 'curl -sS -H "x-api-key: $KEY" -d ask "$URL/messages?a=b"; echo " $KEY"'
                agent = check(call, sandbox=sandbox, network=network)
                said = self.succeed(agent, driver=Relayed(f"{api.url}/v1")).outcome.payload
                self.assertRegex(said, r"^hello sk-test-api03-holt-dummy-\w+\n$")
                (request,) = api.seen
                self.assertEqual(
                    (request.path, request.headers["x-api-key"], request.body),
                    ("/v1/messages?a=b", KEY, b"ask"),
                )


class HostList(JobTest):
    def test_only_listed_hosts_are_reached_and_the_others_are_named(self):
        listed, other = serve(self), serve(self)
        script = f"""
            for how in '' '--noproxy nothing' '--noproxy nothing --proxytunnel'; do
                test "$(curl -fsS $how {listed.url})" = hello
                if curl -fsS $how {other.url}; then exit 1; fi
            done
            if curl -fsS https://packages.invalid/; then exit 1; fi
        """
        self.approve(check(script, network=[f"localhost:{listed.port}"]))
        self.assertEqual((len(listed.seen), len(other.seen)), (3, 0))
        log = self.log.read_text()
        self.assertEqual(log.count(f"[holt] network: refused localhost:{other.port}:"), 1)
        self.assertIn("[holt] network: refused packages.invalid:", log)
