"""All of `doctor`'s checks, in order."""

import contextlib
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from holt.config.loader import load_config
from holt.config.model import Config
from holt.errors import HoltError
from holt.instances.lifecycle import check_paths
from holt.jobs.runner import JobRunner
from holt.oneshot.scratch import scratch_folder
from holt.service.base import Service
from holt.service.doctor import machine
from holt.service.doctor.findings import FAILED, OK, WARNING, Finding, from_error
from holt.service.doctor.jobs import JobChecks
from holt.service.scaffold import split_changes
from holt.workspace.repository import Workspace


def examine(service: Service, plugins: Sequence[tuple[str, str]]) -> Iterator[Finding]:
    """Yield each finding as it is made. `plugins` pairs each one's name with why it is broken."""
    yield (git := machine.check_git())
    yield machine.check_redis()
    yield _check_plugins(plugins)
    if git.status == FAILED:
        return
    with contextlib.ExitStack() as held:
        config = Config()
        try:
            workspace = service.workspace
            yield _check_repository(workspace)
        except HoltError as error:
            yield from_error("repository", error)
            workspace = Workspace(Path(held.enter_context(tempfile.TemporaryDirectory())))
            workspace._git("init", "--quiet")  # the sandboxes can be tried all the same
        else:
            config, finding = _check_config(workspace.root)
            yield finding
            yield from machine.check_instances(service.resolver, workspace.root)
        try:
            yield from _try_jobs(service, workspace, config)
        except HoltError as error:
            yield from_error("jobs", error)


def _check_plugins(plugins: Sequence[tuple[str, str]]) -> Finding:
    if broken := [name for name, problem in plugins if problem]:
        fix = "See why, then repair or uninstall their packages:\n  holt plugins"
        return Finding("plugins", WARNING, f"cannot use {', '.join(broken)}", fix)
    return Finding("plugins", OK, f"all {len(plugins)} load")


def _try_jobs(service: Service, workspace: Workspace, config: Config) -> Iterator[Finding]:
    with scratch_folder(workspace.root) as folder:
        runner = JobRunner(workspace, folder, folder.name)
        try:
            yield from JobChecks(runner, config, service.say).run()
        finally:
            with contextlib.suppress(HoltError):  # one that cannot run has started nothing
                runner.reap()


def _check_repository(workspace: Workspace) -> Finding:
    workspace._git("rev-parse", "--git-dir")  # git may refuse a folder that looks fine to us
    changes, from_init = split_changes(workspace)  # as `forage` sees them
    if changes:
        detail = f"{len(changes)} uncommitted, such as {changes[0][1]}; jobs are tried on HEAD"
        return Finding("repository", WARNING, detail, "Commit, or use `holt forage --allow-dirty`.")
    excuse = ", but for what `holt init` wrote" if from_init else ""
    return Finding("repository", OK, f"{workspace.root} is clean{excuse}")


def _check_config(root: Path) -> tuple[Config, Finding]:

    warnings: list[str] = []
    try:
        config = load_config(root, warnings.append)
        check_paths(root, config)
    except HoltError as error:
        return Config(), from_error("config", error)
    if warnings:
        return config, Finding("config", WARNING, "\n".join(warnings), "Correct those lines.")
    return config, Finding("config", OK, f"the team is {', '.join(config.agents)}")
