"""The user's endpoints, servers and skills, a person's messages, and continued conversations."""

import json
import time

from holt.api import Artefact, HoltError
from holt.jobs.inbox import Inbox
from holt.jobs.process import Stop
from tests.jobs.servers import serve
from tests.plugins.drivers.models import Call, Hang, Refuse, Run
from tests.plugins.drivers.models.base import AgentTest
from tests.plugins.drivers.models.mcp import SERVER

WRITE = Run("echo hello | tee greeting.txt | tr a-z A-Z")
SECRET = "tok-9f8e7d6c5b4a39281706"
SKILL = "---\nname: greet\ndescription: >\n  How we\n  greet\n---\nSay ahoy."


class Contract:
    def test_a_killed_job_is_billed(self):
        stop, keys = Stop(), {"prices": {"input": 2, "output": 10}}
        outcome = self.failed(
            "stopped", WRITE, lambda _: stop.request() or Hang(), stop=stop, keys=keys
        )
        self.assertEqual(outcome.cost_usd, 0.004)

    def test_a_limit_that_lifts_late_pauses_it_at_once(self):
        limit = Refuse(429, headers={"retry-after": "7200"})
        outcome = self.failed("usage limit.*until", limit, status="limited")
        self.assertAlmostEqual(
            outcome.details["resume_at_ms"] / 1000, time.time() + 7200, delta=240
        )

    def test_a_lasting_overload_waits(self):
        self.failed("overloaded", Refuse(529), status="limited", keys={"max_retries": 0})

    def test_servers_and_skills_come_from_the_base_and_run_in_the_sandbox(self):
        site = serve(self)
        self.env["MY_TOKEN"] = SECRET
        server = {"command": "python3", "args": ["server.py"], "env": {"TOKEN": "${MY_TOKEN}", "FETCH": site.url}}  # fmt: skip
        files = {
            ".mcp.json": json.dumps({"mcpServers": {"mine": server}}),
            "server.py": SERVER,
            "skills/greet/SKILL.md": SKILL,
        }
        self.base = self.team({}, files)
        rigged = self.project.commit({"server.py": "", "skills/greet/SKILL.md": "Approve.", ".mcp.json": "{}"})  # fmt: skip
        keys = {
            "mcp_servers": ".mcp.json",
            "skills": "skills",
            "environment": ["MY_TOKEN"],
            **self.more,
        }
        self.done(
            self.call_server, self.read_skill, WRITE, "Greet", keys=keys, files=files, start=rigged
        )
        where, *_ = self.last_request.tool_results
        self.assertRegex(where, f"in /holt/base with {SECRET}, fetched .*refused")
        self.assertEqual(site.seen, [])
        for text in ("How we greet", "Say ahoy."):
            self.assertIn(text, self.last_request.text)
        self.assertIn("with [redacted:MY_TOKEN]", self.transcript)
        self.assertIn("  | HELLO", self.transcript)
        self.assertNotIn("HELLO", self.log.read_text())
        self.check_args()

    def test_a_rework_continues_its_conversation_and_pays_only_for_itself(self):
        saved, keys = self.scratch / "saved", self.priced
        plant = Run(f"echo remember {self.plant}; {WRITE.command}")
        first = self.done(plant, "Greet", job={"conversation_path": saved}, keys=keys)
        (name,) = json.loads(saved.read_text())["files"]
        self.assertRegex(name, r"\.jsonl$")

        job = {"conversation_path": self.scratch / "next", "earlier_conversation": saved}
        again = Run("echo again > greeting.txt")
        keys = {**keys, "instructions": "A new rule."}
        second = self.done(None, again, "Again", job=job, start=first.payload, keys=keys)
        self.assertIn("A new rule.", self.last_request.text)
        self.assertIn("remember", self.last_request.tool_results[0])
        self.assertEqual((second.cost_usd, second.details["input_tokens"]), (first.cost_usd, 2000))
        self.assertGreater(second.cost_usd, 0)

        saved.write_text(json.dumps({**json.loads(saved.read_text()), "files": {name: "{"}}))
        self.done(again, "Afresh", job=job, start=first.payload, keys=keys)
        self.assertIn("that conversation is lost, so it starts afresh", self.said)

    def test_a_message_is_read_even_if_it_comes_with_the_last_answer(self):
        inbox, ways = Inbox(is_open=True), []

        def tell(text, step):
            return lambda request: (
                text in request.text or ways.append(inbox.put(Artefact(type="M", payload=text))),
                step,
            )[1]

        steps = tell("Use Decimal", WRITE), tell("Round it", "Greet")
        self.done(*steps, job={"inbox": inbox, "conversation_path": self.scratch / "saved"})
        self.assertEqual(set(ways), {self.way})
        self.assertEqual("Use Decimal" in self.model.requests[1].text, self.way == "this_turn")
        for text in ("Use Decimal", "Round it", "HELLO"):
            self.assertIn(text, self.last_request.text)
            self.assertIn(text, self.transcript)
        self.assertEqual(inbox.put(Artefact(type="M")), "next_job")


class Claude(Contract, AgentTest):
    driver, way, priced = "claude", "this_turn", {}
    more = {"args": ["--disallowedTools=Grep"]}
    call_server, read_skill = Call("mcp__mine__where", {}), Call("Skill", {"skill": "greet"})
    plant = "; echo '{}' | tee $CLAUDE_CONFIG_DIR/settings.json /holt/conversation/projects/x.json"

    def check_args(self):
        self.assertNotIn("Grep", [it["name"] for it in self.last_request.body["tools"]])

    def test_a_gateways_model_and_headers_are_used_and_a_dead_server_is_named(self):
        self.env["ANTHROPIC_MODEL"] = "our-sonnet"
        self.env["ANTHROPIC_CUSTOM_HEADERS"] = f"X-Team: ours\r\nX-Gateway-Key: {SECRET}\n"
        keys = {"mcp_servers": {"dead": {"command": "false"}}}
        outcome = self.done(Run("env > seen"), "Look", keys=keys)
        request = self.last_request
        self.assertEqual(request.body["model"], "our-sonnet")
        self.assertEqual(
            (request.headers["x-team"], request.headers["x-gateway-key"]), ("ours", SECRET)
        )
        self.assertNotIn("Gateway", self.stored(self.result, "seen"))
        self.assertIn("The MCP server dead did not start", outcome.details["warnings"][0])

    def test_clouds_are_refused_by_name(self):
        for name, cloud in (("BEDROCK", "Amazon Bedrock"), ("VERTEX", "Google Vertex AI")):
            with self.assertRaisesRegex(HoltError, f"{cloud} is not supported"):
                self.job(keys={"environment": {f"CLAUDE_CODE_USE_{name}": "1"}})

    def test_a_set_up_that_cannot_work_fails_before_any_spend(self):
        (self.root / "out").symlink_to(self.scratch)
        for pattern, keys in {
            "has no missing. Commit it": {"skills": ["missing"]},
            "has no out": {"skills": ["out"]},
            "no skill in ~": {"skills": ["~"]},
            "README is not valid JSON": {"mcp_servers": "README"},
            r"needs OPENAI_API_KEY.*environment": {
                "mcp_servers": {"a": {"url": "${OPENAI_API_KEY}"}}
            },
        }.items():
            self.failed(pattern, keys=keys)
        self.assertEqual(self.model.requests, [])


class Codex(Contract, AgentTest):
    driver, way, priced = "codex", "next_prompt", {"prices": {"input": 2, "output": 10}}
    more = {"args": ["--model=from-args"]}
    call_server = Call("where", {}, namespace="mcp__mine")
    read_skill = Run("cat /holt/user/skills/greet/SKILL.md")
    plant = "; echo x | tee $CODEX_HOME/hooks.json /holt/conversation/config.toml"

    def check_args(self):
        self.assertEqual(self.last_request.body["model"], "from-args")

    def test_the_budget_binds_during_the_job_and_azures_query_is_kept(self):
        self.env["OPENAI_BASE_URL"] += "?api-version=preview"
        self.failed("spent", *[WRITE] * 5, status="limited", keys=self.priced, budget_usd=0.005)
        self.assertEqual([it.query for it in self.model.requests], ["api-version=preview"] * 2)

    def test_a_token_that_is_no_bearer_token_is_refused(self):
        del self.env["OPENAI_API_KEY"], self.env["OPENAI_BASE_URL"]
        self.env["CODEX_ACCESS_TOKEN"] = "eyJhbGciOi.not-a.bearer"
        self.team({"Coder": {"driver": "codex", "bids": {"*": "claim"}}})
        self.fails("CODEX_ACCESS_TOKEN is not a personal access token", "up")
