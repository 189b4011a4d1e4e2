import json
import os
import subprocess
import sys
from pathlib import Path

from tests.jobs.servers import serve
from tests.plugins.drivers.models import Run, Verdict, use_models
from tests.support import HoltTest

DEMO = Path(__file__).parents[2] / "examples/demo/run.sh"


class Demo(HoltTest):
    def demo(self, agent=""):
        path = f"{Path(sys.executable).parent}{os.pathsep}{self.env['PATH']}"
        env = {**self.env, "PATH": path, "TMPDIR": str(self.scratch), "AGENT": agent}
        done = subprocess.run(
            [DEMO], env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        self.assertEqual(done.returncode, 0, done.stdout)
        return done.stdout

    def test_the_gate_rejects_the_first_attempt_and_passes_the_second(self):
        output = self.demo()
        self.assertRegex(output, r"(?s)not a model.*Tests rejected.*Tests approved.*\+ .*~middle")
        self.assertEqual(list(self.scratch.glob("holt-demo.*/state/instances/*")), [])

    def test_the_local_agent_reworks_on_the_gates_feedback(self):
        def answer(request):
            is_rework = b"AssertionError" in request.body
            fix = "import statistics\nmedian = statistics.median" if is_rework else "median = max"
            choice = {"message": {"content": f"```python\n{fix}\n```\nThat is all."}}
            request.reply(json.dumps({"choices": [choice]}).encode())

        self.env["MODEL_URL"] = f"{serve(self, answer).url}/v1"
        self.assertRegex(self.demo("local"), r"(?s)Tests rejected.*Tests approved.*\+import stat")

    def test_with_claude_the_team_is_the_one_that_init_writes(self):
        model = use_models(self)
        fix = "sed -i 's|ordered.middle.|(& + ordered[~middle]) / 2|' stats.py"
        model.script(Run(f"{fix}; python3 -m unittest"), "Fix median")
        model.script(Verdict("Right."), when="# Your verdict")
        expected = r"(?s)init --agent claude.*Tests approved.*Reviewer approved.*\+ .*~middle"
        self.assertRegex(self.demo("claude"), expected)
