"""The `bundle` driver: an agent shipped as a .tar.gz, which reads and writes under /holon."""

import dataclasses
import posixpath
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from voluptuous import Required

from holt import untrusted
from holt.api import (
    Agent,
    Capabilities,
    Completed,
    Driver,
    HoltError,
    ModelDriver,
    Outcome,
    Share,
    Workbench,
    Workspace,
)
from holt.parsing import values as v
from holt.parsing.spec import MANIFEST, SUMMARY, Spec
from holt.references import reference
from holt.settings import PREFIXES, setting
from holt.text import first_line, readable, tail
from holt_plugins.bundles import archive, runtime, variables
from holt_plugins.bundles.cache import Cache, sha256_of
from holt_plugins.drivers import mock
from holt_plugins.drivers.pins import CLAUDE_CODE

_WORKSPACE = "/holon/workspace"
_NEEDS_HUMAN = 2
_OUTPUT_LIMIT = 1 << 30
# Bundles chown their output to HOST_UID. Whoever they run as is the one ID that always works.
_LAUNCHER = """
cd "$1" || exit 1
export PATH="${2:+$2:}$PATH" HOST_UID="$(id -u)" HOST_GID="$(id -g)"
exec "$3"
"""


class BundleDriver(Driver):
    options = {
        Required("bundle"): v.text,
        "model": v.text,
        "fallback_model": v.text,
        "instructions": v.text,
        "prompt_mode": v.text,
        "prompt_role": v.text,
        "max_steps": v.count,
        "idle_timeout": v.duration,
        "prices": ModelDriver.options["prices"],
    }
    review_stage = 1
    needs_scratch = True  # bundles stage their changes even when they only review
    credentials = variables.CREDENTIALS

    def prepare(self, agent: Agent, environ: Mapping[str, str], say: Callable[[str], None]) -> str:
        if "bundle" not in agent.options:
            raise HoltError(
                "no bundle was named", "", "Give --agent the bundle's path, URL or alias instead."
            )
        found = reference.resolve(agent.options["bundle"], _project_folder(), environ)
        path = _fetched(found, environ, say)
        bundle = archive.inspect(path)
        if bundle.uses_claude_code and not _is_mocked(environ):
            CLAUDE_CODE.locate(agent, environ, say)
        if isinstance(found, reference.Remote) and not found.sha256:
            say(f"Warning: the bundle's URL is not pinned. Add #sha256={sha256_of(path)}")
        if not Capabilities.of(agent.sandbox).isolates:
            say("Warning: with no sandbox there is no /holon; the bundle must use HOLT_INPUT_DIR.")
        return " ".join(filter(None, ("bundle", bundle.field("name"), bundle.field("version"))))

    def run(self, bench: Workbench) -> Outcome:
        found = reference.resolve(bench.agent.options["bundle"], bench.project_dir, bench.environ)
        path = _fetched(found, bench.environ, bench.progress)
        _write_input(bench)
        # Unpacked anew for each job, so that what runs is what was just hashed.
        with tempfile.TemporaryDirectory(prefix="bundle-", dir=bench.input_dir.parent) as folder:
            bundle = archive.inspect(path, unpack_to=Path(folder))
            done = _execute(bench, bundle, Path(folder))
        try:
            manifest = untrusted.read_object(bench.output_dir, MANIFEST) or {}
        except untrusted.UnreadableFile:
            why = f"its {MANIFEST} is not a JSON object in a plain file"
            manifest = {"outcome": "failure", "error": why}
        labels = {"agent": bundle.field("name"), "version": bundle.field("version")}
        facts = {key: text for key, text in labels.items() if text} | {"sha256": sha256_of(path)}
        outcome = _outcome(bench, done, manifest)
        return dataclasses.replace(outcome, cost_usd=_cost(manifest), details={"bundle": facts})


def _project_folder() -> Path:
    """Where a bundle's relative path starts, before there is a job to say."""
    try:
        return Workspace.find().root
    except HoltError:
        return Path.cwd()


def _fetched(
    found: Path | reference.Remote, environ: Mapping[str, str], say: Callable[[str], None]
) -> Path:
    return found if isinstance(found, Path) else Cache(environ).fetch(found, say)


def _is_mocked(environ: Mapping[str, str]) -> bool:
    return setting("CLAUDE_DRIVER", environ).lower() == "mock"


def _write_input(bench: Workbench) -> None:
    agent = bench.agent
    if not (path := bench.input_dir / "spec.yaml").exists():
        steps = agent.options.get("max_steps")
        goal = readable(bench.task.goal)
        spec = Spec(goal=goal, name=agent.name, timeout=agent.timeout, max_steps=steps)
        path.write_bytes(spec.to_yaml().encode(errors="replace"))
    bench.prompts().save(bench.input_dir / "prompts")


def _execute(bench: Workbench, bundle: archive.Bundle, folder: Path) -> Completed:
    image = runtime.image_for(bundle, bench)
    unpacked = Share(folder, "/holon/agent")
    workspace = Share(bench.checkout_dir, _WORKSPACE, writable=True)
    shares = [unpacked] if bench.locate(workspace) == bench.workdir else [unpacked, workspace]
    env = {"IS_SANDBOX": "1", **variables.settings_for(bench), **variables.model_access(bench)}
    tools = ""
    if _is_mocked(bench.environ):
        env |= _lend_fixture(bench)
    elif bundle.uses_claude_code:
        claude = CLAUDE_CODE.locate(bench.agent, bench.environ, bench.progress)
        share, inside = CLAUDE_CODE.share(claude)
        shares.append(share)
        tools = posixpath.dirname(bench.locate(share) + inside)
    entry = f"{bench.locate(unpacked)}/{archive.ENTRY}"
    return bench.execute(
        ["sh", "-c", _LAUNCHER, "sh", bench.locate(workspace), tools, entry],
        env=env,
        shares=shares,
        image=image,
        idle_timeout=bench.agent.options.get("idle_timeout"),
        output_limit=_OUTPUT_LIMIT,
        on_line=bench.progress,
    )


def _lend_fixture(bench: Workbench) -> dict[str, str]:
    """Copy the mock's fixture to the input, since a bundle cannot read a path on the host."""
    if not (name := mock.fixture_name(bench)) or name.startswith("/holon/"):
        return {}
    (bench.input_dir / "fixture.json").write_bytes(mock.read_fixture(bench, name))
    return {f"{it}CLAUDE_MOCK_FIXTURE": f"{bench.input_path}/fixture.json" for it in PREFIXES}


def _outcome(bench: Workbench, done: Completed, manifest: Mapping[str, Any]) -> Outcome:
    """A failure in either its exit status or its manifest is a failure."""
    claimed = str(manifest.get("outcome") or "success").strip().lower()
    summary = untrusted.read_start(bench.output_dir, SUMMARY)
    last_words = tail(done.stderr, 300).strip().rpartition("\n")[2]
    reason = first_line(str(manifest.get("error") or last_words), 500)
    has_crashed = done.stopped or done.exit_code not in (0, _NEEDS_HUMAN)
    if has_crashed or claimed not in ("success", "needs_human"):
        what = done.problem if has_crashed else f"reported the outcome '{claimed[:50]}'"
        said = f": {reason}" if reason and not done.stopped else ""
        evidence = {"exit_code": done.exit_code, "stderr": tail(done.stderr, 5000)}
        return Outcome.failure(f"the bundle {what}{said}", evidence=evidence)
    if done.exit_code == _NEEDS_HUMAN or claimed == "needs_human":
        question = summary or reason or "The agent needs a person, and did not say why."
        return Outcome(
            artefact_type="Question",
            structural_type="Question",
            payload=question,
            summary=first_line(question),
        )
    if bench.task.claim_type == "review":
        return ModelDriver.judge(summary)
    if bench.task.target and bench.is_writer:
        return Outcome.commit(summary.lstrip("# \n"))
    return Outcome(artefact_type="Result", payload=summary, summary=first_line(summary))


def _cost(manifest: Mapping[str, Any]) -> float | None:
    cost = manifest.get("cost_usd")
    return float(cost) if isinstance(cost, int | float) and 0 <= cost < 1e9 else None
