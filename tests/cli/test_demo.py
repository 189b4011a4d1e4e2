import os
import subprocess
import sys
from pathlib import Path

from tests.support import HoltTest

DEMO = Path(__file__).parents[2] / "examples/demo/run.sh"


class Demo(HoltTest):
    def test_the_gate_rejects_the_first_attempt_and_passes_the_second(self):
        path = f"{Path(sys.executable).parent}{os.pathsep}{self.env['PATH']}"
        env = {**self.env, "PATH": path, "TMPDIR": str(self.scratch), "AGENT": ""}
        output = subprocess.check_output([DEMO], env=env, stderr=subprocess.STDOUT, text=True)
        self.assertRegex(output, r"(?s)not a model.*Tests rejected.*Tests approved.*\+ .*~middle")
        self.assertEqual(list(self.scratch.glob("holt-demo.*/state/instances/*")), [])
