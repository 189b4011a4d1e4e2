"""The jobs of GitHub Actions and GitLab CI that run in a project's folder."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import Any

from holt_plugins.detection.project import ProjectFiles, items, table, texts
from holt_plugins.detection.scripts import makefile
from holt_plugins.detection.scripts.script import Command, Script, split

_ASIDE = re.compile(
    r"(?i)release|publish|deploy|nightly|cron|downstream|bench|codspeed|fuzz|integration|e2e|docs"
)
_OTHER_SYSTEM = re.compile(r"(?i)(==|contains|startswith).*(windows|macos)")
_MOST_FILES = 50


def scripts(project: ProjectFiles) -> Iterator[Script]:
    repository = project.repository
    for origin in repository.named(r"\.github/workflows/[^/]+\.ya?ml")[:_MOST_FILES]:
        workflow = repository.table(origin)
        for name, job in table(workflow, "jobs").items():
            if not _ASIDE.search(f"{origin} {name}"):
                yield _github(project, origin, workflow, table(job))
    pipeline = repository.table(".gitlab-ci.yml")
    for name, written in pipeline.items():
        job = {**pipeline, **table(pipeline, "default"), **table(written)}
        if "script" in table(written) and not _ASIDE.search(name):
            shell = "\n".join([*texts(job.get("before_script")), *texts(job["script"])])
            commands = list(_in_project(project, "", shell))
            services = [it.partition(":")[0] for it in texts(job.get("services"))]
            yield Script(".gitlab-ci.yml", commands, _env([job], "variables"), services=services)


def _github(project: ProjectFiles, origin: str, workflow: Any, job: dict[str, Any]) -> Script:
    defaults = {**table(workflow, "defaults", "run"), **table(job, "defaults", "run")}
    steps = [table(it) for it in items(job.get("steps"))]
    steps = [it for it in steps if "run" in it and not _OTHER_SYSTEM.search(str(it.get("if")))]
    commands: list[Command] = []
    for step in steps:
        folder = str({**defaults, **step}.get("working-directory") or "")
        commands += _in_project(project, folder, re.sub(r"\$\{\{.*?\}\}", "{}", str(step["run"])))
    env = _env([workflow, job, *steps], "env")
    return Script(origin, commands, env, services=list(table(job, "services")))


def _env(levels: Iterable[Any], key: str) -> dict[str, str]:
    return {name: str(text or "") for it in levels for name, text in table(it, key).items()}


def _in_project(project: ProjectFiles, folder: str, shell: str) -> Iterator[Command]:
    """The commands that run in the project's folder, with `make` replaced by what it runs."""
    for command in split(shell):
        if command[0] == "cd":
            folder = posixpath.join(folder, *command[1:])
        elif posixpath.normpath(folder) != posixpath.normpath(project.folder):
            continue
        elif command[0] == "make":
            for target in command[1:]:
                yield from makefile.commands(project, target)
        else:
            yield command
