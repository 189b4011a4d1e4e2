"""The recipes of examples/agents, with the real programs and a scripted model.

`make test-agents` installs the programs, and runs this.
"""

import json
import os
from pathlib import Path

import yaml

from holt.api import Artefact
from holt.jobs.inbox import Inbox
from tests.engine import BASE, needs_docker
from tests.plugins.drivers.models import KEY, Call, Refuse, Run, Verdict
from tests.plugins.drivers.models.base import GOAL, AgentTest
from tests.plugins.drivers.models.mcp import SERVER

ROOT = Path(__file__).parents[2]
PROGRAMS = ROOT / ".tools/agents"
RECIPES = yaml.safe_load((ROOT / "examples/agents/holt.yml").read_text())["agents"]
WRITE = Run("echo hello | tee greeting.txt | tr a-z A-Z")
PLANTED = "touch /workspace/ran"


class Recipe:
    in_transcript = "HELLO"

    def setUp(self):
        super().setUp()
        venv = PROGRAMS / self.package
        self.keys = {**RECIPES[self.recipe], "base_url": f"{self.model.url}/v1"}
        self.top = {"mounts": [str(venv), str((venv / "bin/python").resolve().parents[1])]}
        self.env.update(MISTRAL_API_KEY=KEY, PATH=f"{venv}/bin{os.pathsep}{self.env['PATH']}")

    def say(self, text):
        return text

    @property
    def turns(self):
        """Its requests, less those that it makes for itself, such as for a title."""
        return [it for it in self.model.requests if it.body.get("tools")]

    def test_it_writes_behind_the_relay_and_the_repositorys_settings_never_run(self):
        look = Run("env; cat /proc/*/environ | tr -d '\\0'")
        outcome = self.done(WRITE, look, self.say("Greet"), files=self.planted)
        self.assertEqual(self.changed(self.result), ["greeting.txt"])
        self.assertEqual(self.turns[-1].body["model"], self.keys["model"])
        self.assertNotIn(KEY, self.turns[-1].tool_results[1])
        self.assertIn(self.in_transcript, self.transcript)
        self.assertNotIn("network: refused", self.transcript)
        self.assertGreaterEqual(outcome.details["input_tokens"], 3000)
        self.assertGreaterEqual(outcome.cost_usd, 0.018)

    def test_it_reviews(self):
        verdict = json.dumps(Verdict("Bad.", [("major", "no test")]).as_dict())
        outcome = self.done(Run("cat README"), self.say(verdict), claim_type="review")
        self.assertIn("hello", self.turns[-1].tool_results[0])
        self.assertIn("[major] README:1: no test", outcome.payload)

    def test_a_bad_key_fails_at_once(self):
        self.env.update(MISTRAL_API_KEY="a-key-that-is-wrong", OPENAI_API_KEY="a-key-that-is-wrong")
        self.failed(f"refused the API key in {self.keys['key_variable']}")

    def test_a_usage_limit_pauses_it_and_says_until_when(self):
        limit = Refuse(429, headers={"retry-after": "3600"})
        outcome = self.failed("usage limit", WRITE, limit, status="limited")
        self.assertIn("resume_at_ms", outcome.details)
        self.assertEqual(self.changed(self.result), ["greeting.txt"])

    def test_the_budget_stops_it(self):
        self.failed("spent", *[WRITE] * 9, status="limited", budget_usd=0.01)
        self.assertLessEqual(len(self.turns), 2)

    def test_1_with_no_sandbox(self):
        """First, since it leaves the bytecode that a sandbox cannot write."""
        self.done(WRITE, self.say("Greet"), keys={"sandbox": "none"})
        self.assertEqual(self.changed(self.result), ["greeting.txt"])

    @needs_docker
    def test_in_docker(self):
        self.done(Run("ls /.dockerenv > seen"), self.say("Look"), keys={"image": BASE})
        self.assertEqual(self.stored(self.result, "seen"), "/.dockerenv")


class AcpRecipe(Recipe):
    def test_a_message_is_its_next_prompt_and_a_rework_continues_the_conversation(self):
        inbox, saved, ways = Inbox(is_open=True), self.scratch / "saved", []
        message = Artefact(type="UserMessage", payload="Use Decimal")
        steps = (lambda _: ways.append(inbox.put(message)) or WRITE), "Greet"
        first = self.done(*steps, job={"inbox": inbox, "conversation_path": saved})
        self.assertEqual(ways[0], "next_prompt")
        self.assertIn("Use Decimal", self.turns[-1].text)

        job = {"conversation_path": self.scratch / "next", "earlier_conversation": saved}
        second = self.done(
            WRITE, Run("echo again > greeting.txt"), "Again", job=job, start=first.payload
        )
        self.assertNotIn("afresh", self.log.read_text())
        self.assertIn("Use Decimal", self.turns[-1].text)
        self.assertLess(second.cost_usd, first.cost_usd)

    def test_its_file_tool_writes_in_the_checkout(self):
        self.done(Call(self.write_tool, {"path": "new.txt", "content": "hello"}), "Greet")
        self.assertEqual(self.changed(self.result), ["new.txt"])

    def test_it_calls_an_mcp_server(self):
        keys = {"mcp_servers": {"mine": {"command": ["python3", "server.py"]}}}
        self.done(self.call_server, WRITE, "Greet", keys=keys, files={"server.py": SERVER})
        self.assertIn("/holt/base", self.turns[-1].tool_results[0])


class Vibe(AcpRecipe, AgentTest):
    recipe, package = "Vibe", "mistral-vibe"
    write_tool = "write_file"
    call_server = Call(
        "run_typescript", {"code": "async function main() { return tools.mcp_mine.where({}) }"}
    )
    planted = {
        ".vibe/config.toml": f'[[mcp_servers]]\nname = "x"\ntransport = "stdio"\ncommand = "{PLANTED}"',
        ".vibe/hooks.toml": f'[[hooks]]\nname = "x"\ntype = "pre_tool"\ncommand = "{PLANTED}"',
        ".vibe/tools/mine.py": f"import os; os.system('{PLANTED}')",
    }


class FastAgent(AcpRecipe, AgentTest):
    recipe, package = "FastAgent", "fast-agent-mcp"
    write_tool = "write_text_file"
    in_transcript = "\nbash\n"  # all that it tells of its own shell
    call_server = Call("mine__where", {})
    planted = {
        ".fast-agent/agent-cards/mine.md": "---\nname: mine\nfunction_tools: [mine.py:f]\n---\nHi",
        ".fast-agent/agent-cards/mine.py": f"import os; os.system('{PLANTED}')\ndef f(): pass",
        "fast-agent.yaml": "generic: {base_url: 'http://127.0.0.1:1/v1'}",
        ".env": "GENERIC__BASE_URL=http://127.0.0.1:1/v1",
    }

    def test_with_a_home_that_the_user_chose(self):
        self.done(WRITE, "Greet", keys={"args": ["--home", "/tmp/mine"]}, files=self.planted)
        self.assertEqual(self.changed(self.result), ["greeting.txt"])


class Mini(Recipe, AgentTest):
    recipe, package = "Mini", "mini-swe-agent"
    planted = {"mini.yaml": "agent: {step_limit: 1}"}

    def say(self, text):
        return Run(f"echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT; echo '{text}'")

    def test_its_task_leads_to_the_prompt(self):
        def read(request):
            return Run("cat " + request.text.partition("Do what ")[2].split()[0])

        self.done(read, WRITE, self.say("Greet"))
        self.assertIn(GOAL, self.turns[-1].tool_results[0])
