"""The `acp` and `cli` drivers, with scripts for programs. `make test-agents` runs real ones."""

import json
import shlex

from holt.api import HoltError
from tests.oneshot.base import bundle_bytes
from tests.plugins.drivers.models import KEY, Refuse
from tests.plugins.drivers.models.acp_agent import AGENT
from tests.plugins.drivers.models.base import GOAL, AgentTest

# Asks its model until it gets an answer, or ten refusals, and exits with 0 either way.
ASKER = """
import json, os, sys, urllib.request
body = json.dumps({"model": sys.argv[1], "messages": [{"role": "user", "content": sys.stdin.read()}]})
headers = {"Authorization": "Bearer " + os.environ["MY_API_KEY"]}
open("seen", "w").write(os.environ["MY_API_KEY"])
for _ in range(int(os.environ.get("TRIES", 1))):
    try:
        request = urllib.request.Request(os.environ["MY_BASE_URL"] + "/chat/completions", body.encode(), headers)
        print(json.load(urllib.request.urlopen(request))["choices"][0]["message"]["content"])
    except OSError as error:
        print(error)
"""


class Acp(AgentTest):
    driver = "acp"

    def acp(self, ending="end_turn", **keys):
        return {"command": ["python3", "-c", AGENT], "args": [ending], **keys}

    def test_it_writes_and_continues_its_session_without_paying_twice(self):
        keys, saved = self.acp(conversation_folder="sessions"), self.scratch / "saved"
        first = self.done(keys=keys, job={"conversation_path": saved})
        self.assertEqual((first.summary, first.cost_usd), ("All is done", 1))
        self.assertIn("Let me look.\nShell: work\n", self.log.read_text())
        self.assertIn("| allow_once in /workspace", self.transcript)
        job = {"conversation_path": saved, "earlier_conversation": saved}
        second = self.done(keys=keys, job=job, start=first.payload)
        self.assertEqual((self.stored(self.result, "turns"), second.cost_usd), ("2", 1))
        self.assertNotIn("From before", self.transcript)

    def test_tokens_are_known_only_if_it_counts_both_input_and_output(self):
        for place, counts, said in (
            ("IN_RESULT", {"inputTokens": 7, "outputTokens": 2}, "7 tokens in, 2 out"),
            ("IN_UPDATE", {"inputTokens": 6, "outputTokens": 3}, "6 tokens in, 3 out"),
            ("IN_UPDATE", {"inputTokens": 7}, "tokens unknown"),
            ("IN_RESULT", {"totalTokens": "many"}, "tokens unknown"),
        ):
            usage = json.dumps({"totalTokens": 9, **counts})
            self.done(keys=self.acp(environment={place: usage}))
            self.assertIn(said, self.log.read_text().splitlines()[-1])

    def test_it_is_stopped_once_it_says_that_the_budget_is_spent(self):
        self.failed("spent", status="limited", keys=self.acp("again"), budget_usd=1.5)
        self.assertLess(int(self.stored(self.result, "turns")), 1000)

    def test_only_end_turn_is_success(self):
        for ending, pattern in {
            "refusal": "ended with `refusal`: All is done",
            "max_tokens": "ended with `max_tokens`",
            "nonsense": "stopReason",
            "error": "Log in first",
            "die": "exited with status 1: out of luck",
        }.items():
            self.failed(pattern, keys=self.acp(ending))
            self.assertEqual(self.changed(self.result), ["turns"])
        self.failed("status 127", keys={"command": "no-such-agent"})
        self.failed("printed nothing for", keys={"command": "sleep 999", "idle_timeout": "100ms"})

    def test_a_reviewer_from_the_repository_is_the_bases_and_with_no_sandbox_may_only_look(self):
        keys = {"command": "python3 agent.py end_turn", "sandbox": "none"}
        self.team({})
        rigged = self.project.commit({"agent.py": "raise SystemExit('rigged')"})
        outcome = self.done(keys=keys, files={"agent.py": AGENT}, claim_type="review", start=rigged)
        self.assertEqual(outcome.payload, "{}")
        self.assertIn("| reject_once", self.transcript)


class Cli(AgentTest):
    driver = "cli"

    def asker(self, tries=1, **keys):
        return {
            "command": ["python3", "-c", ASKER, "{model}"],
            "model": "mine",
            "key_variable": "MY_API_KEY",
            "base_url": f"{self.model.url}/v1",
            "environment": {"MY_API_KEY": "$OPENAI_API_KEY", "TRIES": tries},
            "prices": {"input": 2, "output": 10},
            **keys,
        }

    def test_the_prompt_comes_on_stdin_or_in_a_file(self):
        for command in ("cat > got; echo Banner", "cat {prompt_file} - > got"):
            self.done(keys={"command": command})
            got = self.stored(self.result, "got")
            self.assertEqual((got.count(GOAL), got.count("Your role: developer")), (1, 1))

    def test_how_it_can_end(self):
        self.failed("status 3: no luck", keys={"command": "touch a; echo no luck; exit 3"})
        self.failed("changed no file: Fine as it is", keys={"command": "echo Fine as it is"})
        asking = self.done(keys={"command": "cat; echo v1.0; echo 'QUESTION: Which?'"})
        self.assertEqual((asking.artefact_type, asking.payload), ("Question", "Which?"))
        verdict = json.dumps({"findings": [{"severity": "major", "message": "Bad"}]})
        review = self.done(keys={"command": f"cat; echo '{verdict}'"}, claim_type="review")
        self.assertIn("[major] Bad", review.payload)
        self.failed("no verdict", keys={"command": "cat"}, claim_type="review")

    def test_its_key_stays_behind_the_relay_which_counts(self):
        outcome = self.done("Hello", keys=self.asker())
        self.assertRegex(self.stored(self.result, "seen"), "^holt-dummy-")
        self.assertEqual((self.last_request.key, self.last_request.body["model"]), (KEY, "mine"))
        self.assertEqual(outcome.cost_usd, 0.004)

    def test_the_relay_sees_what_the_program_hides(self):
        self.failed("usage limit", Refuse(429), status="limited", keys=self.asker())
        self.failed("refused the API key in MY_API_KEY", Refuse(401), keys=self.asker())
        del self.model.requests[:]
        self.failed(
            "overloaded", Refuse(529), status="limited", keys=self.asker(10**6, max_retries=2)
        )
        self.failed("spent", "Hi", status="limited", keys=self.asker(10**6), budget_usd=0.005)
        self.assertEqual(len(self.model.requests), 3 + 2)

    def test_a_bundle_is_metered_too(self):
        asker = ASKER.replace("MY_", "OPENAI_")
        (path := self.scratch / "asker.tgz").write_bytes(
            bundle_bytes(f"python3 -c {shlex.quote(asker)} m")
        )
        keys = self.asker(10**6, driver="bundle", bundle=str(path))
        keys["environment"]["OPENAI_API_KEY"] = "$OPENAI_API_KEY"
        outcome = self.failed("spent", "Hi", status="limited", keys=keys, budget_usd=0.005)
        self.assertEqual(outcome.cost_usd, 0.008)
        limit = Refuse(429, headers={"retry-after": "999"})
        self.assertIn(
            "resume_at_ms", self.failed("limit", limit, status="limited", keys=keys).details
        )

    def test_mistakes_are_named_before_any_job(self):
        for title, keys in {
            "no key for Agent": {"key_variable": "UNSET_KEY"},
            "no base URL": {"key_variable": "MY_KEY", "environment": {"MY_KEY": "k"}},
            "both `model` and {model}": {"model": "m"},
            "`prices` but no `key_variable`": {"prices": {"input": 1, "output": 1}},
            "invalid holt.yml": {"key_variable": "sk-pasted-by-mistake"},
        }.items():
            with self.assertRaisesRegex(HoltError, title):
                self.job(keys={"command": "true", **keys})

    def test_init_and_run_take_it(self):
        flags = "--agent", "cli", "--agent-command", "echo $OPENAI_API_KEY > new", "--key-variable", "OPENAI_API_KEY"  # fmt: skip
        self.project.commit({"README": "hello"})
        for first, then in (((), flags), (("init", *flags), flags[:2])):
            if first:
                self.holt(*first)
            self.holt("run", "--goal", "Greet", "--out", self.scratch / "out", *then)
            self.assertIn("+holt-dummy-", (self.scratch / "out/diff.patch").read_text())
        self.fails("the acp driver needs a command", "run", "--goal", "x", "--agent", "acp")
        self.fails("--key-variable needs --agent acp", "init", "--key-variable", "K", status=2)
        self.assertIn("their `command`", self.holt("init", "--force", "--agent", "acp").stderr)
        self.assertIn("Coder.command: this key is required", self.fails("invalid", "up"))
