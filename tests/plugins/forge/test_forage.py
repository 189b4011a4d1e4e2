"""`holt forage --plan`, on a real instance."""

import json

from tests.plugins.forge.base import PLAN, SOURCES, ForgeTest, specialist
from tests.support import writer


class ForagingWithAPlan(ForgeTest):
    def received(self, *flags):
        """Run a workflow, and return its goal and the plans that its writer was given."""
        done = self.holt("forage", "--wait", "--plan", "PLAN.md", *flags, "-f", "json")
        self.said = done.stderr
        request = json.loads(self.show(json.loads(done.stdout), "request.json"))
        plans = {
            it["type"]: it["payload"] for it in request["context_chain"] if "Plan" in it["type"]
        }
        return request["target_artefact"]["payload"], plans

    def test_the_writer_gets_the_plan_and_whatever_forge_made_of_it(self):
        coder = writer('printf %s "$input" >request.json')
        expert = specialist("test ! -e broken")
        self.up({"Coder": coder, "Expert": expert}, SOURCES, forge={"agent": "Expert"})

        goal, plans = self.received("--no-forge", "--goal", "Only the login")
        self.assertEqual((goal, plans), ("Only the login", {"Plan": PLAN}))
        self.assertFalse((self.root / "tmp").exists())

        goal, plans = self.received()
        (self.out,) = (self.root / "tmp/arc").iterdir()
        self.assertIn("PLAN.md", goal)
        self.assertEqual(plans, {"Plan": PLAN, "EnrichedPlan": self.enriched()})
        self.assertIn("**Forge: security**", plans["EnrichedPlan"])

        self.project.commit({"broken": ""})
        self.assertEqual(self.received()[1], {"Plan": PLAN, "EnrichedPlan": PLAN})
        self.assertIn("--no-forge", self.said)
