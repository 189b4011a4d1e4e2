"""Finds each project of a repository that has tests, and the paths whose change can break it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from holt.globs import escape, matching
from holt_plugins.detection import detect, links, node
from holt_plugins.detection.project import ProjectFiles, Recipe

_MOST_SHARED = 20
_CANNOT_BREAK_TESTS = re.compile(
    r"(?i)(.*/)?([^/]*\.(md|rst)|(LICEN[CS]E|COPYING|README|AUTHORS)[^/]*|\.gitignore)"
    r"|docs?/.*|\.(github|holt|vscode|idea)/.*|holt\.ya?ml"
    r"|\.(editorconfig|dockerignore|mailmap|(pre-commit-config|readthedocs|gitlab-ci)\.ya?ml)"
)


@dataclass(frozen=True)
class Project:
    """`paths` is empty where any change in the repository concerns the project."""

    folder: str
    recipe: Recipe
    paths: Sequence[str] = ()
    title: str = "Tests"


def find_projects(repository: ProjectFiles, *, in_image: bool) -> list[Project]:
    """The projects with tests, or else the repository as one project with none."""
    candidates = links.projects(repository)[1:]
    folders: list[str] = []
    for it in reversed(candidates):  # the inner first, whose tests are not the outer's
        view = repository.within(it.folder, folders)
        if not _is_module(view) and _has_own_tests(view, detect(view, in_image=in_image)):
            folders.insert(0, it.folder)
    top = repository.within("", folders)
    recipe = detect(top, in_image=in_image)
    if not folders:
        return [Project("", recipe)]
    found = [Project("", recipe, _paths(top, folders))] if _has_own_tests(top, recipe) else []
    for folder in folders:
        view = repository.within(folder, folders)
        found.append(Project(folder, detect(view, in_image=in_image), _paths(view, folders)))
    return found


def _is_module(project: ProjectFiles) -> bool:
    """Whether it is only a part of a project above it, whose tool builds and tests them all."""
    for other in links.projects(project.repository):
        if other.folder and not project.folder.startswith(f"{other.folder}/"):
            continue
        is_crate = "workspace" in other.table("Cargo.toml") or other.has(
            "pyproject.toml", "setup.py"
        )
        is_jvm = other.has("pom.xml", "settings.gradle", "settings.gradle.kts")
        if is_crate and project.has("Cargo.toml") and not project.has("pyproject.toml"):
            return "workspace" in other.table("Cargo.toml") or _is_named_by(other, project)
        if is_jvm and project.has("pom.xml", "build.gradle", "build.gradle.kts"):
            return True
    return False


def _is_named_by(other: ProjectFiles, project: ProjectFiles) -> bool:
    manifest = f"{project.folder}/Cargo.toml".removeprefix(f"{other.folder}/")
    return manifest in other.text("pyproject.toml") + other.text("setup.py")


def _has_own_tests(project: ProjectFiles, recipe: Recipe) -> bool:
    """False for a command that would only run the tests of the projects or samples inside it."""
    if not project.nested or not recipe.test:
        return bool(recipe.test)
    inner = (project.within(f"{project.folder}/{it}".lstrip("/")) for it in project.nested)
    may_delegate = "make" in recipe.programs or ".py" in recipe.extensions
    if not (may_delegate or any(map(node.workspace_of, inner))):
        return True
    manifests = project.named(r".+/(pyproject\.toml|setup\.py|package\.json)")
    samples = tuple(it.rpartition("/")[0] + "/" for it in manifests)
    return any(not it.startswith(samples) for it in matching(project.paths, recipe.tests))


def _paths(project: ProjectFiles, folders: Sequence[str]) -> list[str]:
    """Its own folder, those of the projects that it needs, and what belongs to no project."""
    repository = project.repository
    own = [project.folder, *(it.folder for it in links.needed(project))]
    others = [it.folder for it in links.projects(repository)[1:] if it.folder not in own]
    shared = _shared(repository, [*own, *others])
    if "" not in own and len(shared) <= _MOST_SHARED:
        return [*(f"/{escape(it)}/" for it in own), *(f"/{escape(it)}" for it in shared)]
    apart = [it for it in folders if it not in own]
    apart = [it for it in apart if not any(mine.startswith(f"{it}/") for mine in own)]
    return ["*", *(f"!/{escape(it)}/" for it in apart)] if apart else []


def _shared(repository: ProjectFiles, folders: Sequence[str]) -> list[str]:
    """The fewest files and folders that cover all that lies outside `folders`."""
    prefixes = tuple(f"{it}/" for it in folders)
    found = set()
    for path in repository.paths:
        if not (path.startswith(prefixes) or _CANNOT_BREAK_TESTS.fullmatch(path)):
            above = (path[: slash.end()] for slash in re.finditer("/", path))
            free = (it for it in above if not any(each.startswith(it) for each in prefixes))
            found.add(next(free, path))
    return sorted(found)
