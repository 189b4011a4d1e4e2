"""What a run's agent is given: flags, specs, variables, context and prompts."""

import json
import unittest

import yaml

from holt.api import Agent, Config
from holt.oneshot import inputs
from holt.oneshot.choice import choose_agent
from holt.oneshot.request import RunRequest
from holt.parsing.spec import Spec, read_spec
from holt_plugins.commands.run_flags import parse_variables
from tests.jobs.servers import serve
from tests.oneshot.base import RunTest, contents, member
from tests.plugins.drivers.models import KEY, Run, Say
from tests.support import script

SPEC = """\
version: "v1"
kind: Holon
metadata: {name: café}
context:
  workspace: /workspace
  files: [a]
  env: {VERSION: 1.10, FLAG: yes, NOTHING: null, BOTH: spec, TEXT: "$HOME"}
goal:
  description: Mend {{ .WorkingDir }}
  issue_id: 123
constraints: {timeout: 10m, max_steps: 5}
custom: kept
"""
SHOW_VARIABLES = "env > /holon/output/env"


class InputTest(RunTest):
    def variables(self):
        return dict(line.partition("=")[::2] for line in self.output("env").splitlines())

    def test_the_layout_and_the_prompts(self):
        context = self.saved("context/github/issue.json", "{}").parents[1]
        (context / "outside").symlink_to(self.saved("private", "x"))
        manifest = self.run_script(
            """test "$PWD $0" = "/holon/workspace /holon/agent/bin/agent"
            if touch /holon/input/x || touch /holon/agent/x; then exit 1; fi
            cp -r /holon/input /holon/output/input""",
            *("-s", self.saved("task.yaml", SPEC), "-c", context, "-r", "architect"),
        )
        self.assertEqual(
            (manifest["metadata"]["name"], manifest["metadata"]["issue"]), ("café", "123")
        )
        spec = yaml.safe_load(self.output("input/spec.yaml"))
        self.assertEqual(spec["goal"], {"description": "Mend {{ .WorkingDir }}", "issue_id": "123"})
        self.assertEqual(spec["constraints"], {"timeout": "600s", "max_steps": 5})
        self.assertEqual((spec["custom"], spec["context"]["files"]), ("kept", ["a"]))
        self.assertEqual(set(contents(self.out / "input/context")), {"github", "github/issue.json"})
        for kind in ("system", "user"):
            saved = self.output(f"prompt.compiled.{kind}.md")
            self.assertEqual(saved, self.output(f"input/prompts/{kind}.md"))
        self.assertRegex(saved, r"(?s)Mend \{\{ \.WorkingDir \}\}.*github/issue\.json")
        self.assertIn("architect", self.output("prompt.compiled.system.md").lower())

    def test_the_variables(self):
        self.env.update(GITHUB_TOKEN="x" * 20, OWN="mine", HOLON_MODE="plan", HOLON_MODEL="big")
        flags = ("-s", self.saved("task.yaml", SPEC), "-e", "BOTH=flag,LIST=a,b", "-e", "OWN")
        self.run_script(SHOW_VARIABLES, *flags, "--log-level", "minimal")
        wanted = {
            **{"VERSION": "1.10", "FLAG": "yes", "NOTHING": "", "TEXT": "$HOME", "OWN": "mine"},
            **{"BOTH": "flag", "LIST": "a,b", "LOG_LEVEL": "minimal", "GIT_AUTHOR_NAME": "Test"},
            **{
                "HOLON_MODE": "solve",
                "HOLT_MODE": "solve",
                "HOLON_MODEL": "big",
                "HOLT_MODEL": "big",
            },
            **{"HOLON_MAX_STEPS": "5", "HOST_UID": "1000", "IS_SANDBOX": "1", "GITHUB_TOKEN": None},
        }
        self.assertEqual({name: self.variables().get(name) for name in wanted}, wanted)
        self.assertNotIn("Running", self.stderr)
        self.assertIn("cannot count this agent's steps", self.stderr)

    def test_the_model_settings_become_options(self):
        self.env.update(HOLT_FALLBACK_MODEL="host's", HOLON_QUERY_TIMEOUT_SECONDS="90")
        request = RunRequest(env={"HOLON_FALLBACK_MODEL": "flag's"})
        spec = Spec(goal="x", env={"HOLON_MODEL": "spec's", "HOLON_AGENT": "elsewhere"})
        with self.project.entered():
            environ = inputs.host_environment(request, spec)
        agent = inputs.instructed(Agent(name="A", driver="claude"), request, spec, environ)
        wanted = {"model": "spec's", "fallback_model": "flag's", "query_timeout": 90}
        self.assertEqual(agent.options, wanted)
        self.assertNotIn("HOLON_AGENT", environ)

    def test_a_secret_passed_on_is_redacted(self):
        self.env["GH_TOKEN"] = token = "ghp_0123456789abcdefghij"
        manifest = self.run_script(
            f"{SHOW_VARIABLES}; echo $GH_TOKEN | tee leak >&2",
            *("-e", "DEPLOY=d3pl0y-Zq8vN2xLw5,GREETING=hello-world"),
            *("-e", "GRANT=eyJhbGciOiJIUzI1NiJ9.e30.x,RUNTIME=python:3.12-slim-bookworm"),
            *("-e", "GH_TOKEN", "--log-level", "debug"),
            status=1,
        )
        self.assertIn("secret", manifest["error"])
        self.assertIn("\n[redacted:GH_TOKEN]\n", self.stderr)
        shown = [self.variables()[name] for name in ("DEPLOY", "GRANT", "GREETING", "RUNTIME")]
        self.assertEqual(
            shown,
            ["[redacted:DEPLOY]", "[redacted:GRANT]", "hello-world", "python:3.12-slim-bookworm"],
        )
        self.assertNotIn(token, str(contents(self.out)) + self.stderr)

    def test_a_bundles_key_stays_on_the_host(self):
        api = serve(self)
        ask = """#!/usr/bin/env python3
import os, urllib.request as web
url, key = os.environ["ANTHROPIC_API_URL"], os.environ["ANTHROPIC_API_KEY"]
web.urlopen(web.Request(url + "/v1/messages", headers={"x-api-key": key}))
url, key = os.environ["OPENAI_BASE_URL"], os.environ["OPENAI_API_KEY"]
web.urlopen(web.Request(url + "/responses", headers={"x-api-key": key}))
print(str(dict(os.environ))[::-1])
"""
        self.env.update(OPENAI_API_KEY=(other := "sk-another-0123456789"), OPENAI_BASE_URL=api.url)
        flag = f"ANTHROPIC_AUTH_TOKEN={KEY},ANTHROPIC_BASE_URL={api.url}"
        self.run_script(ask, "-e", flag, "-e", "OPENAI_API_KEY")
        self.assertEqual([request.headers["x-api-key"] for request in api.seen], [KEY, other])
        self.assertIn("ANTHROPIC_AUTH_TOKEN", self.stderr[::-1])
        self.assertNotRegex(self.stderr[::-1], f"{KEY}|{other}")
        self.run_script('test -z "$OPENAI_API_KEY"')

    def test_setup_gets_no_model_key(self):
        self.env.update(OPENAI_API_KEY="sk-another-0123456789", ANTHROPIC_API_KEY=KEY)
        self.team({"Own": script("true", {"*": "claim"})}, setup="env | cut -d= -f1 > names")
        flags = ("-e", "OPENAI_API_KEY,ANTHROPIC_API_KEY", "-e", "GREETING=hello")
        self.run_script("cp names $HOLT_OUTPUT_DIR", *flags)
        self.assertIn("GREETING", self.output("names"))
        self.assertNotIn("API_KEY", self.output("names"))

    def test_holt_yml_lends_its_settings_and_its_agents(self):
        tools = self.saved("tools/bin/lent", "#!/bin/sh\necho lent")
        tools.chmod(0o755)
        self.team(
            {"Own": script("""cat built .env > all; lent >> all; echo '#' >> holt.yml
                echo '{"artefact_type":"Note","summary":"did it"}'""", {"*": "claim"})},
            {".gitignore": ".env\n", ".env": "copied\n"},
            setup="echo built > built",
            copy=[".env"],
            mounts=[str(tools.parents[1])],
        )  # fmt: skip
        self.assertEqual(self.run_holt("--agent", "Own")["changed_files"], 2)
        self.assertIn("+built\n+copied\n+lent\n", self.output("diff.patch"))
        self.assertEqual(self.output("summary.md"), "did it")
        self.assertIn("do it", self.output("prompt.compiled.user.md"))
        self.team({"Own": script("true", {"*": "claim"})}, sandbox="none")
        self.assertEqual(self.run_script("true")["metadata"]["sandbox"], "none")

    def test_a_holt_yml_with_no_team_is_enough(self):
        self.project.commit({"holt.yml": "sandbox: none\nforge: {max_total: 2}\nsetup: make\n"})
        self.assertEqual(self.run_script("true")["metadata"]["sandbox"], "none")
        self.assertIn("no `agents`, so these are ignored: setup", self.stderr)

    def test_the_default_image_is_the_teams(self):
        team = {
            "A": Agent(name="A", image="read"),
            "B": Agent(name="B", image="write", writable=True),
        }
        for agents, image in [(team, "write"), ({}, "golang:1.22")]:
            chosen = choose_agent(
                "mock", Config(agents=agents, sandbox="docker"), self.root, environ={}
            )
            self.assertEqual((chosen.sandbox, chosen.image), ("docker", image))

    def test_a_bundle_of_holt_yml_is_found_from_any_folder(self):
        agent = {"driver": "bundle", "bundle": "a.tgz", "bids": {"*": "claim"}}
        self.team({"Own": agent}, {"a.tgz": self.bundle("touch made").read_bytes()})
        manifest = self.run_holt("--agent", "Own", "-w", self.root, cwd=self.scratch)
        self.assertEqual(manifest["changed_files"], 1)

    def test_the_default_agent_is_claude_code(self):
        self.assertEqual(self.json("agent", "info", "default")["source"], "PATH")
        self.fails("no key for Claude Code", "run", "-g", "x")
        self.env.update(ANTHROPIC_API_KEY=KEY, HOLON_MODEL="claude-sonnet-4-5")
        self.model.script(Run("pwd > where"), Say("Record the folder"))
        manifest = self.run_holt()
        self.assertIn("+/holon/workspace", self.output("diff.patch"))
        self.assertEqual(self.output("summary.md"), "Record the folder")
        self.assertEqual(manifest["usage"]["model"], "claude-sonnet-4-5")
        self.assertGreater(manifest["cost_usd"], 0)
        sent = json.dumps(self.model.requests[-1].body["system"])
        self.assertIn(json.dumps(self.output("prompt.compiled.system.md").strip())[1:-1], sent)
        self.model.script(Run("touch one"), Run("touch two"), Say("Too late"))
        spec = self.saved("task.yaml", "goal: x\nconstraints: {max_steps: 1}")
        self.assertIn("max_steps", self.run_holt("-s", spec, status=1)["error"])

    def test_a_bundle_built_on_claude_code_gets_it(self):
        bundle = self.bundle(
            "claude --version  # as its node code would",
            member("dist/agent.js"),
            member("bin/node", data=b"#!/bin/sh"),
            engine={"name": "claude-code"},
        )
        node = self.saved("tools/bin/node", "#!/bin/sh")
        node.chmod(0o755)
        self.team({"Own": script("true", {"*": "claim"})}, mounts=[str(node.parents[1])])
        self.run_holt("--agent", bundle)
        self.assertIn("(Claude Code)", self.stderr)
        (self.scratch / "programs/claude").unlink()
        self.fails("Claude Code is not installed", "run", "-g", "x", "--agent", bundle)

    def test_bad_flags(self):
        for title, status, *flags in [
            ("either --spec or --goal", 2),
            ("goal cannot be empty", 2, "-g", " "),
            ("invalid --env", 2, "-g", "x", "-e", "=1"),
            ("ABSENT is not set", 2, "-g", "x", "-e", "ABSENT"),
            ("--image needs Docker", 2, "-g", "x", "-i", "a", "--sandbox", "bwrap"),
            ("unknown sandbox", 1, "-g", "x", "--sandbox", "jail"),
            ("workspace not found", 1, "-g", "x", "-w", "absent"),
            ("context folder not found", 1, "-g", "x", "-c", "absent"),
            ("cannot read absent.yaml", 1, "-s", "absent.yaml"),
            ("the check driver needs a command", 1, "-g", "x", "--agent", "check"),
            ("no bundle was named", 1, "-g", "x", "--agent", "bundle"),
            ("agent bundle not found", 1, "-g", "x", "--agent-bundle", "./absent.tgz"),
            ("the run failed: unknown role", 1, "-g", "x", "--agent", "mock", "-r", "cook"),
        ]:
            self.fails(title, "run", *flags, status=status)

    def test_a_goal_replaces_the_spec(self):
        self.run_script("true", "-s", self.saved("task.yaml", SPEC), "-g", "the flag's goal")
        self.assertIn("--goal replaces the spec", self.stderr)
        self.assertNotIn("Mend", self.output("prompt.compiled.user.md"))

    def test_a_spec_reads_the_same_however_it_was_saved(self):
        def read(data):
            return read_spec(self.saved("task.yaml", data), lambda text: None)

        for encoding in ("utf-8-sig", "utf-16", "cp1252"):
            self.assertEqual(read(SPEC.replace("\n", "\r\n").encode(encoding)), read(SPEC))

    def test_every_problem_of_a_spec_is_named_with_its_line(self):
        text = """\
goal: {descripton: x}
constraints:
  timeout: soon
  max_steps: 1
  max_steps: 2
output:
  artifacts:
    - path: ../up
    - {path: a, required: maybe}
context: {env: {A: [1]}}
"""
        stderr = self.fails("invalid task.yaml", "run", "-s", self.saved("task.yaml", text))
        example = self.saved("example.yaml", stderr.partition("For example:")[2])
        self.assertEqual(read_spec(example, self.fail).required, ["report.md"])
        for problem in (
            ":1: goal.description: this key is required",
            "did you mean 'description'",
            ":3: constraints.timeout: 'soon' is not a duration",
            ":5: constraints.max_steps: duplicate key",
            ":8: output.artifacts[0].path: '../up' must be",
            ":9: output.artifacts[1].required",
            ":10: context.env.A: expected text",
        ):
            self.assertIn(problem, stderr)
        self.assertFalse(self.out.exists())


class VariableFlagTest(unittest.TestCase):
    def test_commas(self):
        flags = ["A=1,B=x=y", '"C=1,D=2"', 'E={"a":1,"b":2}', "F="]
        wanted = {"A": "1", "B": "x=y", "C": "1,D=2", "E": '{"a":1,"b":2}', "F": ""}
        self.assertEqual(parse_variables(flags), wanted)
