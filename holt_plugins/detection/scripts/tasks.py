"""The test tasks that Hatch, PDM and Poe keep in pyproject.toml."""

import re
from collections.abc import Iterator
from typing import Any

from holt_plugins.detection.project import ProjectFiles, table, texts
from holt_plugins.detection.scripts.script import Command, Script, installing, split


def scripts(project: ProjectFiles) -> Iterator[Script]:
    tools = project.table("pyproject.toml", "tool")
    yield from _hatch("hatch.toml", project.table("hatch.toml", "envs"))
    yield from _hatch("pyproject.toml", table(tools, "hatch", "envs"))
    for tasks in (table(tools, "pdm", "scripts"), table(tools, "poe", "tasks")):
        if task := tasks.get("test"):
            yield Script("pyproject.toml", _commands(table(task).get("cmd", task)))


def _hatch(origin: str, environments: dict[str, Any]) -> Iterator[Script]:
    for name in ("hatch-test", "test", "tests", "default"):
        if not (own := table(environments, name)):
            continue
        if name != "hatch-test":  # the others inherit
            own = {**table(environments, "default"), **own}
        wanted = installing(
            [*texts(own.get("dependencies")), *texts(own.get("extra-dependencies"))],
            texts(own.get("features")),
            texts(own.get("dependency-groups")),
        )
        tasks = table(own, "scripts")
        task = next((tasks[it] for it in ("test", "run", "cov") if it in tasks), None)
        env = {key: str(value) for key, value in table(own, "env-vars").items()}
        yield Script(origin, [wanted, *_commands(task or "pytest" * (name != "default"))], env)


def _commands(task: Any) -> list[Command]:
    return split(re.sub(r"\{args:?([^{}]*)\}", r"\1", "\n".join(texts(task))))
