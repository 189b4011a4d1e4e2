"""The projects of a repository, and which of them depend on which."""

import functools
import posixpath
import re
from collections.abc import Sequence
from typing import Any

from holt_plugins.detection.project import ProjectFiles, table, texts
from holt_plugins.detection.scripts import makefile

MANIFESTS = (
    *("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile", "package.json"),
    *("Cargo.toml", "go.mod", "Gemfile", "pom.xml", "build.gradle", "build.gradle.kts"),
)
# A manifest in one of these is a sample, a test's input, or someone else's code.
_ASIDE = re.compile(
    r"(?i)(^|/)([._].*|(.*[-_])?(examples?|samples?|demos?|fixtures?|templates?|tests?|testing)"
    r"|testdata|docs?|documentation|bench(es|marks?)?|fuzz|vendor(ed)?|third[-_]?party|extern(al)?"
    r"|node_modules|.*\{\{.*)(/|$)"
)
_MOST_PROJECTS = 500


@functools.lru_cache(maxsize=1)
def projects(repository: ProjectFiles) -> list[ProjectFiles]:
    """The top of the repository, and each folder below it that has a manifest."""
    found = {posixpath.dirname(it) for it in repository.paths if it.endswith(MANIFESTS)}
    folders = [it for it in sorted(found) if it and not _ASIDE.search(it)][:_MOST_PROJECTS]
    views = [repository.within(it) for it in folders]
    below = [it for it in views if it.has(*MANIFESTS)]
    by_make = _made_by_make(repository, [it.folder for it in below])
    return [repository, *sorted([*below, *by_make], key=lambda it: it.folder)]


def _made_by_make(repository: ProjectFiles, others: Sequence[str]) -> list[ProjectFiles]:
    """The C and C++ projects with tests that have only a Makefile, and are part of no other."""
    is_one_project = repository.has(*set(MANIFESTS) - {"package.json"})
    if is_one_project or (not others and makefile.test_targets(repository)):
        return []
    found: list[ProjectFiles] = []
    folders = sorted({posixpath.dirname(it) for it in repository.named(r".+/Makefile")})
    for folder in folders[:_MOST_PROJECTS]:
        taken = tuple(f"{it}/" for it in [*others, *(it.folder for it in found)])
        if not (_ASIDE.search(folder) or f"{folder}/".startswith(taken)):
            view = repository.within(folder)
            if view.count((".c", ".cc", ".cpp")) and makefile.test_targets(view):
                found.append(view)
    return found


def needed(project: ProjectFiles) -> list[ProjectFiles]:
    """The repository's other projects that this one depends on, at any remove."""
    found = [project]
    for each in found:
        known = {it.folder for it in found}
        found += [it for it in _needed_directly(each) if it.folder not in known]
    return found[1:]


@functools.lru_cache(maxsize=_MOST_PROJECTS)
def _needed_directly(project: ProjectFiles) -> list[ProjectFiles]:
    wanted = {_normal(it) for it in _dependencies(project)}
    text = "\n".join(map(project.text, (*MANIFESTS, "tsconfig.json", "Makefile")))
    paths = re.findall(r"(?<![\w.])\.\.?/[\w./-]+", text)
    places = [posixpath.normpath(posixpath.join(project.folder, it)) + "/" for it in paths]
    return [
        other
        for other in projects(project.repository)
        if wanted.intersection(map(_normal, names(other)))
        or any(place.startswith(f"{other.folder}/") for place in places)
    ]


@functools.lru_cache(maxsize=_MOST_PROJECTS)
def names(project: ProjectFiles) -> list[str]:
    """What other projects would call this one."""
    described = (
        project.table("pyproject.toml", "project"),
        project.table("pyproject.toml", "tool", "poetry"),
        project.table("setup.cfg", "metadata"),
        project.table("package.json"),
        project.table("Cargo.toml", "package"),
    )
    return [
        *(name for it in described for name in texts(it.get("name"))),
        *re.findall(r"""\bname\s*=\s*['"](.+?)['"]""", project.text("setup.py"))[:1],
        *re.findall(r"(?m)^module (\S+)", project.text("go.mod")),
    ]


def requirements_of(described: dict[str, Any], extras: Sequence[str]) -> list[str]:
    """The requirements in the `project` table of a pyproject.toml, with those of some extras."""
    optional = table(described, "optional-dependencies")
    lists = [described.get("dependencies"), *map(optional.get, extras)]
    return [line for it in lists for line in texts(it)]


def _dependencies(project: ProjectFiles) -> list[str]:
    settings, package = project.table("pyproject.toml"), project.table("package.json")
    described = table(settings, "project")
    lines = requirements_of(described, list(table(described, "optional-dependencies")))
    lines += [line for it in table(settings, "dependency-groups").values() for line in texts(it)]
    lines += project.table("setup.cfg", "options").get("install_requires", "").split()
    lines += project.text("requirements.txt").splitlines()
    for listed in re.findall(r"install_requires\s*=\s*\[([^\]]*)", project.text("setup.py")):
        lines += re.findall(r"""['"](.+?)['"]""", listed)
    return [
        *(found[0] for line in lines if (found := re.match(r"[\w.-]+", line))),
        *table(settings, "tool", "poetry", "dependencies"),
        *(name for key in package if key.endswith("ependencies") for name in table(package, key)),
        *project.text("go.mod").split(),
    ]


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()
