"""Python projects: which installer builds `.venv`, and which runner finds the tests."""

import posixpath
import re
import shlex
from collections.abc import Iterable

from holt_plugins.detection.project import ProjectFiles, Recipe

_TEST_FILE = re.compile(r"(^|/)(test_[^/]*|[^/]*_test|tests?)\.py$")
_REQUIREMENTS = re.compile(
    r"((dev|tests?)[-_])?requirements([-_./](dev|tests?|testing|base))?\.txt"
)
_TEST_GROUPS = ("test", "tests", "testing", "dev")
_PYTEST_SETTINGS = ("pyproject.toml", "setup.cfg", "tox.ini")
_SAMPLED_TESTS = 50


def recipe(project: ProjectFiles) -> Recipe | None:
    if not project.count((".py",)):
        return None
    runner = _runner(project)
    setup = _setup(project, wants_pytest=runner == "-m pytest")
    python = ".venv/bin/python" if setup else "python3"
    version = re.match(r"3\.\d+", project.text(".python-version").strip())
    return Recipe(
        image=f"python:{version[0] if version else '3.12'}",
        test=f"{python} {runner}" if runner else "",
        setup=setup,
        programs=["python3"],
        # Or running the tests would add __pycache__ to the result, where git does not ignore it.
        environment=["PYTHONDONTWRITEBYTECODE=1"],
        extensions=(".py",),
    )


def _runner(project: ProjectFiles) -> str:
    tests = sorted(path for path in project.paths if _TEST_FILE.search(path))
    settings = (*_PYTEST_SETTINGS, *_requirements(project))
    if not tests:
        return ""
    if project.has("pytest.ini") or any("pytest" in project.text(path) for path in settings):
        return "-m pytest"
    if "django" in project.text("manage.py"):
        return "manage.py test"
    texts = [project.text(path) for path in tests[:_SAMPLED_TESTS]]
    if all("unittest" in text and "TestCase" in text and "pytest" not in text for text in texts):
        # Where unittest finds no test it can still exit with 0, so it must be sure to find all.
        folders = {posixpath.dirname(path) for path in tests}
        if all(posixpath.basename(path).startswith("test") for path in tests):
            if all(_is_importable(project, folder) for folder in folders):
                return "-m unittest"
            if len(folders) == 1:
                return f"-m unittest discover -s {shlex.quote(folders.pop())}"
    return "-m pytest"


def _is_importable(project: ProjectFiles, folder: str) -> bool:
    return not folder or (
        project.has(f"{folder}/__init__.py") and _is_importable(project, posixpath.dirname(folder))
    )


def _requirements(project: ProjectFiles) -> list[str]:
    return sorted(filter(_REQUIREMENTS.fullmatch, project.paths))


def _setup(project: ProjectFiles, *, wants_pytest: bool) -> list[str]:
    extras = _for_tests(
        project.table("pyproject.toml", "project", "optional-dependencies")
        or re.findall(r"^(\w+)\s*=", _section(project, "options.extras_require"), re.MULTILINE)
        or re.findall(
            r"""['"](\w+)['"]\s*:""", project.text("setup.py").partition("extras_require")[2]
        )
    )
    groups = _for_tests(project.table("pyproject.toml", "dependency-groups"))
    if project.has("uv.lock"):
        flags = [*(f"--extra {it}" for it in extras), *(f"--group {it}" for it in groups)]
        sync = " ".join(["UV_PYTHON_INSTALL_DIR=$PWD/.uv-python ~/uv/bin/uv sync --frozen", *flags])
        lacks_pytest = wants_pytest and '"pytest"' not in project.text("uv.lock")
        return [_tool("uv"), sync, *(["~/uv/bin/uv pip install pytest"] if lacks_pytest else [])]
    if project.table("pyproject.toml", "tool", "poetry") or project.has("poetry.lock"):
        install = " ".join(["~/poetry/bin/poetry install", *(f"--extras {it}" for it in extras)])
        return [*_pip([], wants_pytest, always=True), _tool("poetry"), install]
    wanted = [f"-r {path}" for path in _requirements(project)]
    is_package = project.table("pyproject.toml", "project") or _section(project, "metadata")
    if is_package or "setup(" in project.text("setup.py"):
        wanted.append("-e " + shlex.quote(f".[{','.join(extras)}]" if extras else "."))
    steps = _pip([*wanted, *(f"--group {it}" for it in groups)], wants_pytest)
    if groups:  # the pip that comes with Python may predate --group
        steps.insert(1, ".venv/bin/pip install --upgrade pip")
    return steps


def _pip(wanted: list[str], wants_pytest: bool, *, always: bool = False) -> list[str]:
    wanted = [*wanted, "pytest"] if wants_pytest else wanted
    install = [f".venv/bin/pip install {' '.join(wanted)}"] if wanted else []
    return ["python3 -m venv .venv", *install] if install or always else []


def _tool(name: str) -> str:
    """The command that runs a tool.

    Setup's HOME is thrown away, so a tool installed there stays out of the checkout.
    """
    return f"python3 -m venv ~/{name} && ~/{name}/bin/pip install {name}"


def _for_tests(names: Iterable[str]) -> list[str]:
    return [name for name in _TEST_GROUPS if name in names][:1]


def _section(project: ProjectFiles, name: str) -> str:
    return project.text("setup.cfg").partition(f"[{name}]")[2].partition("\n[")[0]
