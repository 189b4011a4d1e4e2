"""What a Python project's tests need installed: as it declares, or else by convention."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from holt_plugins.detection.project import ProjectFiles, table, texts
from holt_plugins.detection.python import runners
from holt_plugins.detection.python.declared import Declared
from holt_plugins.detection.scripts.script import Command

SETTINGS = ("pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini", "setup.py", "Pipfile")
_FOR_TESTS = r"(unit[-_]?)?test(s|ing)?([-_](core|base))?"
_FOR_DEVELOPING = r"dev(el(op(ment)?)?)?"
_FILE = (
    r"({0})[-_]requirements\.txt|requirements[-_./]({0})\.txt|({0})/requirements\.txt"
    r"|requirements/requirements[-_]({0})\.txt"
)
# What the settings or the tests show, and the package that provides it.
_IN_SETTINGS = {
    r"addopts[^=]*=[^=]*--cov\b": "pytest-cov",
    r"addopts[^=]*=[^=]*(-n ?auto|--numprocesses)": "pytest-xdist",
    r"(?m)^asyncio_mode": "pytest-asyncio",
    r"(?m)^timeout *=": "pytest-timeout",
    r"(?m)^DJANGO_SETTINGS_MODULE": "pytest-django",
}
_IN_TESTS = {
    r"\bmocker\b": "pytest-mock",
    r"mark\.asyncio": "pytest-asyncio",
    r"mark\.django_db": "pytest-django",
    **{
        rf"(?m)^(import|from) {name}\b": name
        for name in ("hypothesis", "freezegun", "mock", "pretend", "responses", "parameterized")
    },
}
_SAMPLED_TESTS = 100


@dataclass(frozen=True)
class Needs:
    """`requirements` are arguments for pip. `is_exact` if the project itself listed all this."""

    requirements: list[Command]
    extras: list[str]
    groups: list[str]
    is_exact: bool


def requirements_files(project: ProjectFiles) -> list[str]:
    return project.named(r"(.*[-_])?requirements([-_./].*)?\.txt")


def find(project: ProjectFiles, declared: Declared) -> Needs:
    all_extras, all_groups = _extras(project), _groups(project)
    extras = [it for it in all_extras if it in declared.extras or re.fullmatch(_FOR_TESTS, it)]
    groups = [it for it in all_groups if it in declared.groups or re.fullmatch(_FOR_TESTS, it)]
    listed = list(declared.requirements)
    files = project.named(r"requirements(/base)?\.txt")
    files += [] if listed else project.named(_FILE.format(_FOR_TESTS))
    has_list = bool(listed or extras or groups or project.named(_FILE.format(_FOR_TESTS)))
    is_exact = bool(set(declared.groups) & set(groups))
    if not has_list:
        extras, groups = _likeliest(all_extras), _likeliest(all_groups)
        files += (developing := project.named(_FILE.format(_FOR_DEVELOPING)))
        if not (extras or groups or developing):
            listed = [[it] for it in _implied(project)]
    # pip knows only the standard groups, and Poetry its own too.
    for name in groups:
        listed += [[it] for it in texts(_pdm_groups(project).get(name)) if not it.startswith("-")]
    groups = [it for it in groups if it not in _pdm_groups(project)]
    listed = [*(["-r", it] for it in files if ["-r", it] not in listed), *listed]
    return Needs(listed, extras, groups, is_exact)


def _likeliest(sets: Mapping[str, Any]) -> list[str]:
    """The set of dependencies for tests, where none is named for them."""
    with_runner = [name for name in sets if re.search(r"\bpytest\b(?!-)", str(sets[name]))]
    named = [name for name in sets if re.fullmatch(_FOR_DEVELOPING, name)]
    best = [name for name in named if name in with_runner]
    return (best or with_runner or [name for name in sets if "test" in name] or named)[:1]


def _extras(project: ProjectFiles) -> dict[str, Any]:
    in_script = project.text("setup.py").partition("extras_require")[2]
    return (
        project.table("pyproject.toml", "project", "optional-dependencies")
        or project.table("pyproject.toml", "tool", "poetry", "extras")
        or project.table("pyproject.toml", "tool", "setuptools", "dynamic", "optional-dependencies")
        or project.table("setup.cfg", "options.extras_require")
        or dict(re.findall(r"""['"]([\w-]+)['"]\s*:\s*(\[[^\]]*|\w+)""", in_script))
    )


def _groups(project: ProjectFiles) -> dict[str, Any]:
    settings = project.table("pyproject.toml")
    standard, poetry = (
        table(settings, "dependency-groups"),
        table(settings, "tool", "poetry", "group"),
    )
    return {**standard, **poetry, **_pdm_groups(project)}


def _pdm_groups(project: ProjectFiles) -> dict[str, Any]:
    return project.table("pyproject.toml", "tool", "pdm", "dev-dependencies")


def _implied(project: ProjectFiles) -> list[str]:
    """The well-known testing packages that a project uses without listing them."""
    settings = "\n".join(map(project.text, SETTINGS))
    files = [*project.named(r"(.*/)?conftest\.py"), *runners.test_files(project)]
    tests = "\n".join(map(project.text, files[:_SAMPLED_TESTS]))
    found = [name for sign, name in _IN_SETTINGS.items() if re.search(sign, settings)]
    found += [name for sign, name in _IN_TESTS.items() if re.search(sign, tests)]
    old_style = re.search(r"tests_require\s*=\s*\[([^\]]*)", project.text("setup.py"))
    found += re.findall(r"""['"](\w[\w.<>=!~, -]*)['"]""", old_style[1] if old_style else "")
    return list(dict.fromkeys(found))
