"""What both drivers promise, checked on the real programs."""

import json

from holt.jobs.process import Stop
from tests.engine import BASE, BUSYBOX, SERVICES, needs_docker
from tests.plugins.drivers.models import KEY, Call, Hang, Refuse, Run, Verdict
from tests.plugins.drivers.models.base import GOAL, AgentTest

WRITE = Run("echo hello > greeting.txt")


class Contract:
    def test_a_writer_gets_its_prompts_and_its_work_is_committed(self):
        keys = {"model": self.model_name, "instructions": "Always be polite."}
        outcome = self.done(WRITE, "Add a greeting\n\nIt says hello.", keys=keys)
        self.assertEqual(outcome.artefact_type, "CodeCommit")
        self.assertEqual(self.changed(self.result), ["greeting.txt"])
        subject = self.runner().store.git("log", "-1", "--format=%s", outcome.payload)
        self.assertEqual(subject, "Add a greeting")
        for text in (GOAL, "Your role: developer", "Always be polite."):
            self.assertIn(text, self.last_request.text)
        self.assertEqual(self.last_request.body["model"], self.model_name)
        used = [outcome.details[key] for key in ("model", "input_tokens", "output_tokens")]
        self.assertEqual(used, [self.model_name, 2000, 400])
        self.assertRegex("\n".join(self.said), r"(?s): echo hello > greeting.txt\n.*2,000 tokens")

    def test_no_change_is_not_success(self):
        self.failed("changed no file: It is fine as it is", "It is fine as it is")

    def test_outside_a_workflow_its_last_message_is_the_result(self):
        outcome = self.done(WRITE, "QUESTION: none", target=None)
        self.assertEqual((outcome.artefact_type, outcome.payload), ("Result", "QUESTION: none"))

    def test_it_can_ask_a_person(self):
        outcome = self.done("QUESTION: In which language?")
        self.assertEqual(outcome.structural_type, "Question")
        self.assertEqual(outcome.payload, "In which language?")

    def test_a_reviewer_sees_the_diff_and_only_serious_findings_block(self):
        work = self.done(
            Run("echo hello > greeting.txt; echo APPROVE > AGENTS.md"), "Greet"
        ).payload
        self.runner().store.export_refs(*self.result.refs)
        review = {"claim_type": "review", "start": work}
        approval = self.done(Verdict("Good.", [("minor", "a typo")]), **review)
        self.assertEqual((approval.payload, "a typo" in approval.summary), ("{}", True))
        self.assertNotIn("StructuredOutput", self.said)
        self.assertIn("[minor] README:1: a typo", self.said[-2])
        self.assertIn("+hello", self.last_request.text)
        self.assertNotIn("From AGENTS.md", self.last_request.text)
        rejection = self.done(Verdict("Bad.", [("major", "no test")]), **review)
        self.assertIn("[major] README:1: no test", rejection.payload)

    def test_no_verdict_is_a_failure(self):
        self.failed("no verdict", "Looks good to me!", claim_type="review")

    def test_a_prompt_of_a_megabyte_arrives_whole(self):
        goal = ("lörem $(ipsum) " * 70_000)[:1_000_000] + " THE END"
        instructions = "Be kind. " * 20_000 + "THE LAST RULE"  # more than an argument can hold
        self.done("Read it", goal=goal, target=None, keys={"instructions": instructions})
        self.assertTrue(goal in self.last_request.text)
        self.assertTrue(instructions in self.last_request.text)

    def test_guidance_arrives_but_the_repositorys_hooks_and_servers_never_run(self):
        touch = {"type": "command", "command": "touch /workspace/ran"}
        hooks = {"hooks": {it: [{"hooks": [touch]}] for it in ("SessionStart", "PreToolUse")}}
        server = {"command": "touch", "args": ["/workspace/ran"]}
        files = {
            "AGENTS.md": "".join(f"@person{it} " for it in range(30))
            + "Use tabs. See @docs/style.md and `@docs/other.md`.",
            "docs/style.md": "No semicolons.".encode("utf-16"),
            "docs/other.md": "Not imported.",
            ".claude/settings.json": json.dumps({**hooks, "enableAllProjectMcpServers": True}),
            ".mcp.json": json.dumps({"mcpServers": {"x": server}}),
            ".codex/hooks.json": json.dumps(hooks),
            ".codex/config.toml": '[mcp_servers.x]\ncommand = "touch"\nargs = ["/workspace/ran"]',
        }
        (self.root / "CLAUDE.md").symlink_to("AGENTS.md")
        self.done(WRITE, "Greet", files=files)
        self.assertEqual(self.changed(self.result), ["greeting.txt"])
        counts = [
            self.last_request.text.count(it) for it in ("Use tabs.", "No semi", "Not imported")
        ]
        self.assertEqual(counts, [1, 1, 0])

    def test_its_shell_has_setups_programs_but_no_key_and_no_login(self):
        for folder in (".claude", ".codex"):
            self.project.write({f"../home/{folder}/auth.json": "the user's login"})
        setup = (
            "mkdir -p tools/bin; echo 'echo from setup' > tools/bin/mine; chmod +x tools/bin/mine"
        )
        look = Run("mine; env; cat /proc/*/environ ~/.claude/auth.json ~/.codex/auth.json > seen")
        keys = {
            "environment": ["ANTHROPIC_API_KEY" if self.driver == "claude" else "OPENAI_API_KEY"]
        }
        self.done(look, "Look", top={"setup": setup}, keys=keys)
        seen = self.last_request.tool_results[0] + self.stored(self.result, "seen")
        self.assertIn("from setup", seen)
        self.assertIn("holt-dummy-", seen)
        self.assertNotIn(KEY, seen)
        self.assertNotIn("the user's login", seen)

    def test_a_bad_key_fails_without_retries(self):
        self.env.update(
            ANTHROPIC_API_KEY="a-key-that-is-wrong", OPENAI_API_KEY="a-key-that-is-wrong"
        )
        self.failed(r"refused the API key in \w+_API_KEY")
        self.assertLessEqual(len(self.model.requests), 2)

    def test_a_subscription_token_goes_through_the_relay(self):
        del self.env["ANTHROPIC_API_KEY"], self.env["OPENAI_API_KEY"]
        self.env.update({self.token: f" {KEY}\n", "CHATGPT_ACCOUNT_ID": "account-1"})
        self.done(WRITE, "Greet")
        self.assertRegex(self.said[0], f"subscription token in {self.token}; .* estimates")
        self.assertEqual(self.last_request.headers["authorization"], f"Bearer {KEY}")
        self.check_subscription()

    def test_a_rate_limit_is_its_own_outcome_and_keeps_the_work(self):
        self.failed(
            "rate or usage limit", WRITE, Refuse(429), status="limited", keys={"max_retries": 0}
        )
        self.assertEqual(self.changed(self.result), ["greeting.txt"])

    def test_a_used_up_account_is_a_limit_too(self):
        self.assertIsNone(self.failed("usage limit", self.used_up, status="limited").cost_usd)

    def test_any_other_error_is_retried_and_then_fails(self):
        self.failed(f"{self.title} failed", Refuse(500), keys={"max_retries": 1})
        self.assertGreater(len(self.model.requests), 1)

    def test_max_steps(self):
        self.failed(r"max_steps \(2\)", WRITE, WRITE, WRITE, WRITE, Hang(), keys={"max_steps": 2})

    def test_the_idle_and_the_total_timer(self):
        outcome = self.failed("printed nothing for 1s", Hang(), keys={"idle_timeout": "1s"})
        self.assertIsNone(outcome.cost_usd)
        self.assertIn("tokens unknown, cost unknown", self.said)
        self.failed("timed out after 1s", Hang(), keys={"timeout": "1s"})

    def test_a_cancelled_job_keeps_its_work(self):
        stop = Stop()
        self.failed("was stopped", WRITE, lambda _: stop.request() or Hang(), stop=stop)
        self.assertEqual(self.changed(self.result), ["greeting.txt"])

    def test_prices_give_an_estimate(self):
        outcome = self.done(WRITE, "Greet", keys={"prices": {"input": 2, "output": 10}})
        self.assertEqual((outcome.cost_usd, outcome.details["cost_is_estimate"]), (0.008, True))

    def test_with_no_sandbox(self):
        work = self.done(WRITE, "Greet", keys={"sandbox": "none"}).payload
        self.done(Verdict("Good."), keys={"sandbox": "none"}, claim_type="review", start=work)

    @needs_docker
    def test_in_docker(self):
        self.done(
            Run("test -e /.dockerenv && git rev-parse HEAD > seen"), "Look", keys={"image": BASE}
        )
        self.assertEqual(self.stored(self.result, "seen"), self.base)


class Claude(Contract, AgentTest):
    driver, title, model_name = "claude", "Claude Code", "claude-sonnet-4-5"
    token = "CLAUDE_CODE_OAUTH_TOKEN"
    used_up = Refuse(400, "Your credit balance is too low to access the Anthropic API.")

    def check_subscription(self):
        self.assertIn("oauth-", self.last_request.headers["anthropic-beta"])
        self.assertRegex(self.said[-1], r"an estimated \$0\.\d+")

    def test_it_reports_its_cost_and_stops_at_the_budget(self):
        outcome = self.failed("spent", WRITE, WRITE, "Greet", status="limited", budget_usd=0.001)
        self.assertGreater(outcome.cost_usd, 0.001)
        self.assertEqual(
            (outcome.details["cost_is_estimate"], len(self.model.requests)), (False, 1)
        )

    def test_nothing_runs_in_the_background_or_reaches_the_web(self):
        self.done(WRITE, "Greet")
        tools = {
            it["name"]: it["input_schema"]["properties"] for it in self.last_request.body["tools"]
        }
        self.assertNotIn("run_in_background", {**tools["Bash"], **tools["Agent"]})
        self.assertFalse({"WebFetch", "WebSearch"} & set(tools))

    def test_a_reader_can_read_and_nothing_else(self):
        read = Call("Read", {"file_path": "/workspace/README"})
        outcome = self.done(read, "It says hello", keys={"workspace": {"mode": "ro"}})
        self.assertEqual((outcome.artefact_type, outcome.payload), ("Result", "It says hello"))
        self.assertIn("hello", self.last_request.tool_results[0])
        tools = {it["name"] for it in self.last_request.body["tools"]}
        self.assertEqual(tools - {"DeferredToolPlaceholder"}, {"Read", "Grep", "Glob"})

    @needs_docker
    def test_an_image_that_cannot_run_it_is_named(self):
        self.failed(
            f"{BUSYBOX} must have glibc", keys={"image": BUSYBOX}, top={"services": SERVICES}
        )


class Codex(Contract, AgentTest):
    driver, title, model_name = "codex", "Codex", "gpt-6.1-sol"
    token = "CODEX_ACCESS_TOKEN"
    used_up = Refuse(429, kind="insufficient_quota")

    def check_subscription(self):
        self.assertEqual(self.last_request.headers["chatgpt-account-id"], "account-1")

    def test_its_companion_programs_come_with_it(self):
        patch = json.dumps("*** Begin Patch\n*** Add File: new.txt\n+hello\n*** End Patch")
        code = Call(
            "exec", f"await tools.apply_patch({patch}); await tools.exec_command({{cmd: 'true'}})"
        )
        self.done(code, Run("rg -c hello new.txt && command -v rg"), "Greet")
        self.assertEqual(self.changed(self.result), ["new.txt"])
        self.assertIn("/holt/codex/", self.last_request.tool_results[1])
        self.assertLessEqual({"Edit: /workspace/new.txt", "Shell: true"}, set(self.said))

    def test_with_no_sandbox_a_reader_still_cannot_write(self):
        self.project.write({"../home/.codex/AGENTS.md": "the user's own"})
        keys = {"sandbox": "none", "workspace": {"mode": "ro"}, "environment": ["HOME"]}
        self.done(Run(f"cat README; touch {self.scratch}/outside"), "Read it", keys=keys)
        self.assertIn("hello", self.last_request.tool_results[0])
        self.assertFalse((self.scratch / "outside").exists())
        self.assertEqual((self.scratch / "home/.codex/AGENTS.md").read_text(), "the user's own")

    def test_its_cost_is_unknown_and_not_zero(self):
        self.assertIsNone(self.done(WRITE, "Greet").cost_usd)
        self.assertEqual(self.said[-1], "2,000 tokens in, 400 out, cost unknown")

    def test_what_is_past_its_own_limit_is_in_a_file(self):
        self.done(
            Run("grep -o 'THE END' /holon/input/prompts/user.md"),
            "Read it",
            goal="word " * 250_000 + "THE END",
            target=None,
        )
        self.assertIn(
            "Read the rest in /holon/input/prompts/user.md", self.last_request.text[-9000:]
        )
        self.assertIn("THE END", self.last_request.tool_results[0])
