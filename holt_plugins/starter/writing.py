"""Writes a team that works on this machine at once."""

import contextlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from importlib import resources
from typing import Any

from holt.api import HoltError, Workspace
from holt.files import is_plain_path
from holt.git.command import users_git
from holt.parsing.location import CONFIG_NAMES
from holt.service.base import Service
from holt.service.doctor import apparmor
from holt.service.scaffold import remember_written, split_changes, written_by_init
from holt.text import printable
from holt_plugins.detection.monorepo import Project, find_projects
from holt_plugins.detection.project import ProjectFiles
from holt_plugins.sandboxes.bwrap import why_unusable
from holt_plugins.starter import hooks
from holt_plugins.starter.real_team import IN_IMAGE, Team

_MOST_GATES = 100


@dataclass(frozen=True)
class Written:
    """What happened to each path, and those that the user must commit before setting a goal."""

    actions: list[tuple[str, str]]
    to_commit: list[str]


def write_team(
    service: Service,
    *,
    driver: str = "",
    sandbox: str = "",
    image: str = "",
    keys: Mapping[str, Any] | None = None,
    force: bool = False,
    pre_commit: bool = False,
) -> Written:
    """Write holt.yml: for a team of `driver`, or with none, for an example script."""
    workspace = service.workspace
    existing = [name for name in CONFIG_NAMES if os.path.lexists(workspace.root / name)]
    if existing and not force:
        raise HoltError(
            f"{existing[0]} already exists",
            f"{workspace.root} has a team already, and nothing was changed.",
            "Start it with `holt up`. To replace it, run the same command with --force.",
        )
    config_name = (existing or CONFIG_NAMES)[0]
    if driver:
        files = {
            config_name: _real_team(
                service, driver, sandbox, image, keys or {}, pre_commit=pre_commit
            )
        }
    else:
        files = _example_team(service, config_name)
    actions = _write(workspace, files)
    users_changes, scaffold = split_changes(workspace)
    if driver:
        actions += _remove_example(workspace, scaffold)
    # `forage` excuses only those that git does not know yet.
    return Written(actions, [path for _, path in users_changes if path in files])


def _real_team(
    service: Service,
    driver: str,
    chosen_sandbox: str,
    image: str,
    keys: Mapping[str, Any],
    *,
    pre_commit: bool,
) -> str:
    root = service.workspace.root
    paths = users_git(root).paths("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    repository = ProjectFiles(root, paths)
    if pre_commit and not repository.has(hooks.CONFIG):
        raise HoltError(
            f"there is no {hooks.CONFIG}",
            f"--pre-commit makes a gate of that file, and {root} has none.",
            "Leave out --pre-commit.",
        )
    why = "" if chosen_sandbox or image else why_unusable()
    sandbox = chosen_sandbox or ("docker" if image or why else "bwrap")
    projects = _projects(service, repository, in_image=sandbox in IN_IMAGE)
    projects += [hooks.PRE_COMMIT] if pre_commit else []
    if image:
        projects = [replace(it, recipe=replace(it.recipe, image=image)) for it in projects]
    if why:
        images = ", ".join(dict.fromkeys(it.recipe.image for it in projects))
        service.say(f"Agents will run in Docker, in {images}, because {_explained(why)}")
    team = Team(projects, sandbox)
    tested = [it.recipe for it in projects if it.recipe.test]
    for gate, recipe in zip(team.gates, tested, strict=True):
        who = "The gate" if len(tested) == 1 else gate.name
        origin = f", going by {recipe.origin}" if recipe.origin else ""
        service.say(printable(f"{who} runs{origin}: {gate.command}"))
    if offers_hooks := repository.has(hooks.CONFIG) and not pre_commit:
        service.say(
            f"Holt runs no git hooks. To make a gate of {hooks.CONFIG}:\n"
            f"  holt init --force --agent {driver} --pre-commit"
        )
    return team.render(
        _template("team.yml"), driver=driver, keys=keys, root=root, offers_hooks=offers_hooks
    )


def _projects(service: Service, repository: ProjectFiles, *, in_image: bool) -> list[Project]:
    """The projects to write gates for. The user is told what to look out for."""
    projects = find_projects(repository, in_image=in_image)
    if len(projects) > _MOST_GATES:
        service.warn(
            f"only {_MOST_GATES} of the {len(projects)} projects get a gate. Add the others' to "
            "holt.yml."
        )
    if not projects[0].recipe.test:
        service.warn(
            "no tests were found, so the only gate is the reviewer. Add yours to holt.yml."
        )
    for project in projects[:_MOST_GATES]:
        for note in project.recipe.notes:
            service.warn(printable(f"{project.folder}: {note}" if project.folder else note))
    return projects[:_MOST_GATES]


def _explained(why: str) -> str:
    return f"{why}.\n{apparmor.advice(why)}".strip()


def _example_team(service: Service, config_name: str) -> dict[str, str]:
    sandbox = "bwrap"
    if why := why_unusable():
        sandbox = "none  # bubblewrap could not run here; agents are not confined"
        service.warn(f"the example runs with `sandbox: none`, because {_explained(why)}")
    script = _template("run.sh")
    folder = _free_folder(service.workspace, script)
    config = _template("example.yml").replace("@SANDBOX@", sandbox)
    return {
        config_name: config.replace("agents/example-agent", folder),
        f"{folder}/run.sh": script,
    }


def _template(name: str) -> str:
    return resources.files(__package__).joinpath("templates", name).read_text()


def _free_folder(workspace: Workspace, script: str) -> str:
    """Where the example can go without replacing anything of the user's."""
    root, ours = workspace.root, written_by_init(workspace)
    for folder in ("agents/example-agent", "agents/holt-example", "holt-agents/example-agent"):
        path = root / folder / "run.sh"
        parents_fit = all(
            it.is_dir() or not it.exists() for it in (path.parent, path.parent.parent)
        )
        if not (parents_fit and is_plain_path(root, f"{folder}/run.sh")):
            continue
        if not path.exists() or f"{folder}/run.sh" in ours or path.read_bytes() == script.encode():
            return folder
    raise HoltError(
        "no room for the example agent",
        "Each folder that init would use holds a file of yours.",
        "Move agents/example-agent aside, or write a team that needs no folder:\n"
        "  holt init --agent claude",
    )


def _write(workspace: Workspace, files: Mapping[str, str]) -> list[tuple[str, str]]:
    remember_written(workspace, files)
    rows = []
    for name, text in files.items():
        path = workspace.root / name
        rows.append((name, "replaced" if os.path.lexists(path) else "created"))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)  # never write through a link, into some other file
        path.write_text(text)
        if text.startswith("#!"):
            path.chmod(0o755)
    return rows


def _remove_example(workspace: Workspace, scaffold: Sequence[str]) -> list[tuple[str, str]]:
    """Remove the example agent, unless the user has edited or committed it."""
    rows = []
    for name in scaffold:
        path = workspace.root / name
        if (
            is_plain_path(workspace.root, name)
            and path.read_bytes() == _template("run.sh").encode()
        ):
            path.unlink()
            rows.append((name, "removed"))
            with contextlib.suppress(OSError):  # as far up as the folders are empty
                os.removedirs(path.parent)
    return rows
