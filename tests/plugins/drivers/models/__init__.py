"""The real Claude Code and Codex, as PyPI ships them, talking to a scripted server.

class MyTest(HoltTest):
    def test_it(self):
        model = use_models(self)
        model.script(Run("echo hi > a.txt"), Say("Add a.txt"))
"""

import importlib.util
import os
from pathlib import Path

from tests.plugins.drivers.models.server import KEY, ModelServer
from tests.plugins.drivers.models.steps import Call, Hang, Refuse, Run, Say, Verdict

__all__ = ["KEY", "Call", "Hang", "ModelServer", "Refuse", "Run", "Say", "Verdict", "use_models"]
_PROGRAMS = {
    "claude": ("claude_agent_sdk", "_bundled/claude"),
    "codex": ("codex_cli_bin", "bin/codex"),
}
_KEPT = ("HOLT_", "GIT_", "DOCKER_", "COVERAGE_", "PYTHON", "LANG", "LC_", "TMPDIR")


def installed(name):
    package, path = _PROGRAMS[name]
    return Path(importlib.util.find_spec(package).origin).parent / path


def use_models(test, programs=("claude", "codex")):
    """Start a server, and cut `test.env` off from this machine's own agents, keys and HOME."""
    server = test.enterContext(ModelServer())
    folder, home = test.scratch / "programs", test.scratch / "home"
    folder.mkdir()
    home.mkdir()
    for name in programs:
        (folder / name).symlink_to(installed(name))
    tools = [_without_agents(Path(it), test.scratch) for it in test.env["PATH"].split(os.pathsep)]
    for name in [name for name in test.env if not name.startswith(_KEPT)]:
        del test.env[name]
    test.env.update(
        PATH=os.pathsep.join(map(str, [folder, *tools])),
        HOME=str(home),
        HOLT_CACHE_DIR=str(test.scratch / "cache"),
        HOLT_NO_AUTO_INSTALL="1",
        ANTHROPIC_BASE_URL=server.url,
        ANTHROPIC_API_KEY=KEY,
        OPENAI_BASE_URL=f"{server.url}/v1",
        OPENAI_API_KEY=KEY,
    )
    return server


def _without_agents(folder, scratch):
    """The folder itself, or a stand-in with links to all its other programs."""
    if not any(os.path.lexists(folder / name) for name in _PROGRAMS):
        return folder
    stand_in = scratch / "tools" / str(folder).replace("/", "-")
    if not stand_in.exists():
        stand_in.mkdir(parents=True)
        for name in set(os.listdir(folder)) - set(_PROGRAMS):
            (stand_in / name).symlink_to(folder / name)
    return stand_in
