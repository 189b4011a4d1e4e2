"""One bug, given to one kind of team, and the delivered code judged by the hidden tests."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import yaml

from holt.testing import Project

BUGS = yaml.safe_load(Path(__file__).with_name("bugs.yml").read_text())
ARMS = {"one": "One try, no gate", "rework": "Gate, up to 3 tries", "best": "Gate, best of 3"}
AGENT = Path(__file__).parents[2] / "examples/local/agent/agent.py"
# A limit of 0 reworks means none at all, so a contender declines them itself.
_ONE_TRY = """job=$(cat); case $job in *'"structural_type":"Review"'*) exit 1;; esac
printf %s "$job" | python3 /app/agent.py lib.py"""


def passes(code: str, cases: dict[str, Any]) -> bool:
    """Whether code passes some cases. A model wrote it, so it runs in a sandbox."""
    checks = "".join(f"\nassert {call} == {answer!r}" for call, answer in cases.items())
    shown = ("/usr", "/lib", "/lib64", sys.base_prefix)
    binds = [word for path in shown for word in ("--ro-bind-try", path, path)]
    python = str(Path(sys.executable).resolve())
    argv = ["bwrap", "--unshare-all", "--die-with-parent", *binds, python, "-I", "-"]
    program = f"{code}{checks}\nprint('all passed')"
    try:
        done = subprocess.run(
            argv, input=program, env={}, capture_output=True, text=True, timeout=60
        )
    except subprocess.TimeoutExpired:
        return False
    return done.stdout.endswith("all passed\n")


def run(name: str, arm: str, seed: int, url: str) -> dict[str, Any]:
    bug = BUGS[name]
    with Project() as project:
        files = {
            "lib.py": bug["code"],
            "test_lib.py": _suite(bug["gate"]),
            ".gitignore": "__pycache__/\n",
            "agent/agent.py": AGENT.read_text(),
            "holt.yml": json.dumps(_team(arm, seed, url)),
        }
        board = project.up(files)
        contest = ["--best-of", "3"] if arm == "best" else []
        started = project.json("forage", "--goal", bug["goal"], *contest)
        for _ in board.events():
            if (workflow := board.workflow(started["artefact_id"])).state != "running":
                break
        code = project.git("show", f"{workflow.branch}:lib.py") if workflow.branch else ""
    verdict = "solved" if passes(code, bug["hidden"]) else "wrong" if code else "nothing"
    facts = {"verdict": verdict, "code": code, "reason": workflow.reason}
    return {"bug": name, "arm": arm, "seed": seed, **facts}


def _suite(cases: dict[str, Any]) -> str:
    tests = "".join(
        f"\n    def test_{number}(self):\n        self.assertEqual({call}, {answer!r})\n"
        for number, (call, answer) in enumerate(cases.items())
    )
    return f"import unittest\n\nfrom lib import *\n\n\nclass Lib(unittest.TestCase):{tests}"


def _team(arm: str, seed: int, url: str) -> dict[str, Any]:
    coder = {
        "build": {"context": "agent"},
        "command": ["sh", "-c", _ONE_TRY] if arm == "best" else "python3 /app/agent.py lib.py",
        "environment": {"MODEL_URL": url, "SEED": seed, "TEMPERATURE": 0.7, "MAX_TOKENS": 120},
        "network": [f"localhost:{urlsplit(url).port}"],
        "timeout": "1h",
        "bids": {"GoalDefined": "exclusive"},
        "workspace": {"mode": "rw"},
    }
    gate = {"driver": "check", "command": "python3 -m unittest", "bids": {"CodeCommit": "review"}}
    return {
        "version": "1.0",
        "sandbox": "bwrap",
        "mounts": [sys.base_prefix],
        "orchestrator": {"max_review_iterations": 2},
        "agents": {"Coder": coder, **({} if arm == "one" else {"Tests": gate})},
    }
