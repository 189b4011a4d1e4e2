"""The work of `agents` without Holt: by Claude Code alone, or by Zeroshot.

As a program, it does that work once in a folder of its own, and prints the seconds that it took.
"""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from benchmarks.harness import SMALL_PROJECT, timed
from holt.jobs.models.verdict import SCHEMA
from tests.plugins.drivers.models import KEY, Call, ModelServer, Run, Verdict, use_models

GOAL = "Greet the world"
REQUESTS = 4  # two of the writer's, and one of each reviewer's
_WRITE = Run("echo hello > greeting")
_NOBODY = 65534


class Setting(contextlib.ExitStack):
    """A scripted model, and an environment that has our Claude Code and nothing of the user's."""

    def __init__(self, scratch: Path, env: dict[str, str]) -> None:
        super().__init__()
        self.scratch, self.env, self.enterContext = scratch, env, self.enter_context
        self.model: ModelServer = use_models(self, ["claude"])
        self.model.script(_WRITE, "Add a greeting")
        self.model.script(Verdict("It greets."), when="Your verdict")


def seconds_for(*how: str) -> float:
    """Run this program where there is no network but loopback, and where no process outlives it."""
    apart = ["bwrap", "--dev-bind", "/", "/", "--unshare-net", "--unshare-pid", "--proc", "/proc"]
    argv = [*apart, "--die-with-parent", sys.executable, "-m", __name__, *how]
    return float(subprocess.check_output(argv, cwd=Path(__file__).parents[1]))


class _Place:
    """A repository and a HOME, whose programs never run as root."""

    def __init__(self, setting: Setting) -> None:
        self.setting, self.root = setting, setting.scratch / "project"
        self._as: dict[str, Any] = {}
        (self.root / "src").mkdir(parents=True)
        for name, text in SMALL_PROJECT.items():
            (self.root / name).write_text(text)
        if os.getuid() == 0:
            self._as = {"user": _NOBODY, "group": _NOBODY, "extra_groups": []}
            for path in [setting.scratch, *setting.scratch.rglob("*")]:
                os.lchown(path, _NOBODY, _NOBODY)
        setting.env.update(
            TMPDIR=str(setting.scratch),
            CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC="1",
            DISABLE_AUTOUPDATER="1",
        )
        for key, value in (("name", "Test"), ("email", "test@example.invalid")):
            self.run("git", "config", "--global", f"user.{key}", value)
        self.run("git", "init", "--quiet", "--initial-branch=main")
        self.run("git", "add", "--all")
        self.run("git", "commit", "--quiet", "--message=Begin")

    def run(self, *argv: str) -> None:
        self.run_together(list(argv))

    def run_together(self, *commands: list[str]) -> None:
        pipes = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.STDOUT,
        }
        how = {"cwd": self.root, "env": self.setting.env, "text": True, **pipes, **self._as}
        for process in [subprocess.Popen(argv, **how) for argv in commands]:
            output = process.communicate()[0]
            assert process.returncode == 0, output


def _alone(place: _Place) -> float:
    """The writer, then both reviewers at once, with the tools that Holt gives them."""
    claude = ["claude", "--print", "--output-format=stream-json", "--verbose"]
    claude += ["--permission-mode=bypassPermissions", "--setting-sources=", "--strict-mcp-config"]
    write = [*claude, "--tools=Read,Grep,Glob,Bash,Edit,Write,NotebookEdit,Task", "--", GOAL]
    review = [*claude, "--tools=Read,Grep,Glob", f"--json-schema={SCHEMA}", "Your verdict"]
    return timed(lambda: place.run(*write)) + timed(lambda: place.run_together(review, review))


def _zeroshot(place: _Place, program: str) -> float:
    setting = place.setting
    setting.model.script(_WRITE, _answer)
    setting.model.script(_answer, when='"kind":"verifier"')
    setting.env.update(GATEWAY_BASE_URL=setting.model.url, GATEWAY_API_KEY=KEY)
    runtime = {"harness": "claude", "provider": "gateway", "model": "sonnet"}
    runtime |= {"globalAgents": {"postmortem": {"enabled": False}}}
    (task := setting.scratch / "task.json").write_text(json.dumps({"task": GOAL}))
    (config := setting.scratch / "runtime.json").write_text(json.dumps(runtime))
    argv = [program, "run", "--title", "Greet", "--template", "software-change"]
    argv += ["--delivery", "none", "--input", str(task), "--uniform-runtime-config", str(config)]
    return timed(lambda: place.run(*argv))


def _answer(request: Any) -> Any:
    tools = {it["name"]: it for it in request.body.get("tools", ())}
    return Call("StructuredOutput", _fitting(tools["StructuredOutput"]["input_schema"]))


def _fitting(schema: Mapping[str, Any]) -> Any:
    """The least value that fits a JSON schema, and accepts where there is a choice."""
    if choices := schema.get("enum"):
        return next((it for it in choices if str(it).startswith("accept")), choices[0])
    if schema.get("type") == "object":
        return {key: _fitting(schema["properties"][key]) for key in schema.get("required", ())}
    return {"string": "Done.", "array": [], "boolean": True, "null": None}[schema["type"]]


def _main(program: str = "") -> None:
    with (
        tempfile.TemporaryDirectory(prefix="holt-bench-") as scratch,
        Setting(Path(scratch), {"PATH": "/usr/local/bin:/usr/bin:/bin"}) as setting,
    ):
        place = _Place(setting)
        seconds = _zeroshot(place, program) if program else _alone(place)
        assert (place.root / "greeting").exists()
        assert len(setting.model.requests) == REQUESTS, len(setting.model.requests)
    print(seconds)


if __name__ == "__main__":
    _main(*sys.argv[1:])
