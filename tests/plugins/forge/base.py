"""A project with a plan, and specialists written as shell scripts."""

import json

from tests.plugins.drivers.models import use_models
from tests.support import HoltTest, emit, script

PLAN = """\
# Shop

## Login

Passwords are checked on each attempt over TLS, against brute force, and an attacker is locked out.

## Speed

Caching should halve the latency.
"""
SOURCES = {"PLAN.md": PLAN, "src/auth.py": "def check(password):\n    return True\n"}
REPORT = r"### Best Practices\n- Hash it in src/auth.py:2"


def specialist(before=":", report=REPORT, **keys):
    """`asked NAME` succeeds when it is that specialist's turn."""
    asked = 'asked() { case $input in *"You are the $1 specialist"*) ;; *) return 1 ;; esac; }'
    return script(f"{asked}; {before}; {emit('Result', report)}", {"Never": "claim"}, **keys)


class ForgeTest(HoltTest):
    """No agent program is on PATH but those in `programs`, so no oracle joins by accident."""

    programs = ()

    def setUp(self):
        super().setUp()
        self.model = use_models(self, self.programs)
        self.out = self.root / "out"

    def hire(self, agent, files=None, forge=None, **top):
        forge = {"agent": "Expert", **(forge or {})}
        self.team({"Expert": agent}, {**SOURCES, **(files or {})}, forge=forge, **top)

    def forge(self, *flags, plan="PLAN.md", status=0):
        """Return each specialist's status, and keep what was said in `self.said`."""
        done = self.holt("forge", plan, *flags, "-f", "json", status=status)
        self.said, self.rows = done.stderr, json.loads(done.stdout)
        return {row["specialist"]: row["status"] for row in self.rows}

    def enriched(self):
        return (self.out / "enriched-plan.md").read_text()

    def checkpoint(self):
        return json.loads((self.out / "checkpoint.json").read_text())
