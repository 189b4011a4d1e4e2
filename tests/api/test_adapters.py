"""Drivers, sandboxes and publishers from other packages: the manual's own, and older ones."""

import json
import sys

from tests.api.base import PluginTest, example
from tests.support import check, writer

SCRIBE = """#!/bin/sh
grep -q . "$2" && cat > request.md && echo "$SCRIBE_KEY" > key
echo '{"type": "step", "text": "wrote it down"}'
echo '{"type": "done", "text": "Note the request", "tokens_in": 2000000, "tokens_out": 5}'
"""
# As the first release asked for them, and inheriting nothing.
OLD = """
import os
from holt.api import HostProcess, Outcome

class Box:
    def __init__(self, site): pass
    def prepare(self, agent, say): return {}
    def fingerprint(self, agent): return ""
    def locate(self, share): return str(share.source)
    def explain_missing(self, programs, toolchains): return ""
    def reap(self): pass
    def start(self, launch):
        env = {"PATH": os.defpath, **launch.env}
        return HostProcess(launch.argv, env=env, stdin=launch.stdin, cwd=launch.cwd)

class Hand:
    options, needs_command, review_stage, default_network = {}, False, 0, "full"
    needs_scratch, credentials = False, ()
    def prepare(self, agent, environ, say): return ""
    def run(self, bench):
        bench.execute(["touch", "made"])
        return Outcome.commit("Make it")
"""
FLAKY = """
import os, pathlib
from holt.api import SandboxUnavailable
from nice import Nice

class Flaky(Nice):
    options = {"outages": str}
    def __init__(self, site):
        super().__init__(site)
        self.outages = pathlib.Path(site.options["outages"])
    def session(self, agent):
        if (outage := self.outages / agent.name).exists():
            outage.unlink()
            raise SandboxUnavailable("the node is gone")
        return super().session(agent)
"""


class Adapters(PluginTest):
    def up(self, agents, **top):
        return self.project.up(
            {"holt.yml": json.dumps({"version": "1.0", **top, "agents": agents})}
        )

    def forage(self):
        return self.project.json("forage", "--wait", "--goal", "Do the thing")

    def test_the_guides_sandbox_passes_the_contract_tests_and_gets_its_own_keys(self):
        self.install({"nice": example("class Nice(")}, "[holt.sandboxes]\nnice = nice:Nice\n")
        (self.site / "test_nice.py").write_text(example("class NiceContract"))
        # It follows no process that leaves its group, so that one test would fail.
        chosen = ("-k", "stdin", "-k", "written_to", "-k", "comes_back", "-k", "each_others")
        done = self.project._run([sys.executable, "-m", "unittest", *chosen, "test_nice"])
        self.assertRegex(done.stderr, r"Ran 4 tests.*\n\nOK")
        settings = {"sandbox": "nice", "sandboxes": {"nice": {"level": 7, "levle": 1}}}
        self.up({"Coder": writer("nice > level")}, **settings)
        self.assertEqual(self.project.git("show", f"{self.forage()['branch']}:level"), "7")
        self.assertIn("did you mean 'level'", self.project.holt("doctor", status=None).stdout)

    def test_the_guides_model_driver_works_and_never_holds_the_key(self):
        self.install(
            {"scribe": example("class Scribe")}, "[holt.drivers]\nscribe = scribe:Scribe\n"
        )
        self.project.write({"../bin/scribe": SCRIBE})
        self.project.env["PATH"] += f":{self.project.root.parent}/bin"
        self.project.env["SCRIBE_KEY"] = "real-0123456789abcdef"
        coder = {
            "driver": "scribe",
            "prices": {"input": 1, "output": 0},
            "workspace": {"mode": "rw"},
        }
        self.up({"Coder": {**coder, "bids": {"GoalDefined": "exclusive"}}})
        result = self.forage()
        self.assertIn("Do the thing", self.project.git("show", f"{result['branch']}:request.md"))
        self.assertIn("holt-dummy", self.project.git("show", f"{result['branch']}:key"))
        self.assertEqual(self.project.json("status")[0]["cost_usd"], 2)

    def test_the_guides_publisher_saves_a_patch_once(self):
        self.install(
            {"saver": example("class Folder")}, "[holt.publishers]\nfolder = saver:Folder\n"
        )
        self.up({"Coder": writer("echo new > x")})
        result = self.forage()
        flags = (
            "publish",
            "-p",
            "folder",
            "--target",
            str(self.site),
            "--workflow",
            result["branch"],
        )
        actions = [self.project.json(*flags)["actions"] for _ in range(2)]
        self.assertEqual(actions, [["saved_patch"], []])
        self.assertIn("+new", (self.site / f"{result['commit']}.patch").read_text())

    def test_a_driver_and_a_sandbox_written_for_the_first_release_still_work(self):
        self.install(
            {"old": OLD}, "[holt.sandboxes]\nbox = old:Box\n[holt.drivers]\nhand = old:Hand\n"
        )
        coder = {
            "driver": "hand",
            "bids": {"GoalDefined": "exclusive"},
            "workspace": {"mode": "rw"},
        }
        self.up({"Coder": coder, "Tests": check("test -e made")}, sandbox="box")
        self.assertEqual(self.project.json("verify", self.forage()["branch"])["gates"], ["Tests"])

    def test_an_unavailable_sandbox_is_tried_again_and_nobody_is_blamed(self):
        modules = {"nice": example("class Nice("), "flaky": FLAKY}
        self.install(modules, "[holt.sandboxes]\nflaky = flaky:Flaky\n")
        self.project.write({"../outages/Coder": "", "../outages/Tests": ""})
        options = {"flaky": {"outages": str(self.project.root.with_name("outages"))}}
        team = {"Coder": writer("echo x > x"), "Tests": check("test -e x")}
        board = self.up(team, sandbox="flaky", sandboxes=options)
        done = self.project.holt("forage", "--wait", "--goal", "go")
        self.assertIn("Tests: the flaky sandbox is unavailable: the node is gone", done.stderr)
        kinds = [artefact.type for artefact in board.artefacts()]
        self.assertEqual(kinds, ["GoalDefined", "CodeCommit", "Review"])
        self.project.write({"../outages/Coder": ""})
        ran = self.project.holt("run", "--agent", "Coder", "--goal", "go")
        self.assertIn("trying again in 1s", ran.stderr)
