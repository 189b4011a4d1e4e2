"""All of `doctor`'s checks, in order."""

import contextlib
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from holt.config.loader import load_config
from holt.config.model import Config
from holt.errors import HoltError
from holt.instances.team import check_paths
from holt.jobs.runner import JobRunner
from holt.oneshot.scratch import scratch_folder
from holt.service.base import Service
from holt.service.doctor import machine, repository
from holt.service.doctor.findings import FAILED, OK, WARNING, Finding, from_error
from holt.service.doctor.jobs import JobChecks
from holt.workspace.repository import Workspace


def examine(
    service: Service, plugins: Sequence[tuple[str, str]], *, unconfined: bool = False
) -> Iterator[Finding]:
    """Yield each finding as it is made. `plugins` pairs each one's name with why it is broken.

    With `unconfined`, a `setup` or check that fails is run again with no sandbox, to compare.
    """
    yield (git := machine.check_git())
    yield machine.check_redis()
    yield _check_plugins(plugins)
    if git.status == FAILED:
        return
    with contextlib.ExitStack() as held:
        config = Config()
        try:
            workspace = service.workspace
            yield repository.check_changes(workspace)
        except HoltError as error:
            yield from_error("repository", error)
            workspace = Workspace(Path(held.enter_context(tempfile.TemporaryDirectory())))
            workspace._git("init", "--quiet")  # the sandboxes can be tried all the same
        else:
            config, finding = _check_config(workspace.root)
            yield finding
            yield repository.check_fidelity(workspace)
            yield from repository.check_hooks(workspace, config)
            yield from repository.check_patterns(workspace, config)
            yield from machine.check_instances(service.resolver, workspace.root)
        try:
            yield from _try_jobs(service, workspace, config, unconfined)
        except HoltError as error:
            yield from_error("jobs", error)


def _check_plugins(plugins: Sequence[tuple[str, str]]) -> Finding:
    if broken := [name for name, problem in plugins if problem]:
        fix = "See why, then repair or uninstall their packages:\n  holt plugins"
        return Finding("plugins", WARNING, f"cannot use {', '.join(broken)}", fix)
    return Finding("plugins", OK, f"all {len(plugins)} load")


def _try_jobs(
    service: Service, workspace: Workspace, config: Config, unconfined: bool
) -> Iterator[Finding]:
    with scratch_folder(workspace.root) as folder:
        runner = JobRunner(workspace, folder, folder.name)
        try:
            yield from JobChecks(runner, config, service.say, unconfined=unconfined).run()
        finally:
            with contextlib.suppress(HoltError):  # one that cannot run has started nothing
                runner.reap()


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
