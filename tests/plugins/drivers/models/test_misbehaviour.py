"""What the real programs cannot be made to do: a script prints their events instead."""

import json
import unittest

from holt.jobs.models.verdict import judge
from tests.plugins.drivers.models.base import AgentTest

RESULT = json.dumps(
    {"type": "result", "subtype": "success", "is_error": False, "result": "Greet", "modelUsage": {}}
)


class Programs(AgentTest):
    def program(self, text, **keys):
        self.project.write({"../claude": f"#!/bin/sh\n{text}\n"})
        return {"program": str(self.scratch / "claude"), "sandbox": "none", **keys}

    def test_one_that_lingers_after_its_result_is_ended_and_its_work_counts(self):
        text = f"cat > prompt; echo '[not an event'; echo 7; echo '{RESULT}'; sleep 1000"
        outcome = self.done(keys=self.program(text, after_result_timeout="100ms"))
        self.assertEqual((self.changed(self.result), outcome.cost_usd), (["prompt"], None))
        self.assertIn("[not an event", self.said)

    def test_exit_status_0_without_a_result_is_a_failure(self):
        self.failed("ended without a result", keys=self.program("touch work"))

    def test_one_that_is_too_old_says_what_to_do(self):
        text = "echo \"error: unknown option '--tools'\" >&2; exit 1"
        self.failed("unknown option '--tools'.*program: pinned", keys=self.program(text))


class Verdicts(unittest.TestCase):
    def test_only_a_clear_verdict_without_serious_findings_approves(self):
        def of(*severities):
            return json.dumps({"findings": [{"severity": it, "message": "m"} for it in severities]})

        cases = {
            "approved": [of(), of("Minor", "nit"), f"Here it is:\n```json\n{of()}\n```"],
            "rejected": [of("minor", "MAJOR"), of("critical"), of("catastrophic")],
            "failed": [
                *("", "{}", "[]", "LGTM", '{"findings": null}', '{"findings": ["bad"]}', of("")),
                f"```\n{of()}\n```\n```\n{of('major')}\n```",
                "[" * 100_000,
            ],
        }
        for expected, messages in cases.items():
            for message in messages:
                outcome = judge(message)
                found = "approved" if outcome.payload == "{}" else "rejected"
                self.assertEqual(
                    found if outcome.status == "done" else "failed", expected, message[:80]
                )
