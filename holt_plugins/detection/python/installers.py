"""The `setup` that builds a Python project's `.venv`, with the installer that the project uses."""

import posixpath
import re
import shlex

from holt_plugins.detection import links
from holt_plugins.detection.project import ProjectFiles, table
from holt_plugins.detection.python import building
from holt_plugins.detection.python.interpreter import Interpreter
from holt_plugins.detection.python.needs import Needs

_UV = "UV_PYTHON_INSTALL_DIR=$PWD/.uv-python ~/uv/bin/uv"
_NOT_A_PACKAGE = re.compile(r"tests?|docs?|examples?|scripts|tools|conftest|noxfile|manage")
_PIP = ".venv/bin/pip install"


class Installer:
    def __init__(
        self, project: ProjectFiles, python: Interpreter, needs: Needs, *, wants_pytest: bool
    ) -> None:
        self._project = project
        self._python = python
        self._needs = needs
        self._build = building.find(project)
        self._listed = [shlex.join(it) for it in needs.requirements]
        is_listed = any(re.match(r"'?pytest(?![\w-])", it) for it in self._listed)
        self._pytest = ["pytest"] if wants_pytest and not is_listed else []

    def steps(self) -> list[str]:
        """Nothing, if the host's Python will do as it is."""
        project = self._project
        if (lock := self._uv_lock()) is not None:
            steps = self._uv(lock)
        elif project.has("poetry.lock") or self._only_poetry_can_install():
            steps = self._poetry()
        elif project.has("Pipfile") and not self._listed:
            install = "PIPENV_VENV_IN_PROJECT=1 ~/pipenv/bin/pipenv install --dev"
            steps = [*self._venv(self._pytest), self._tool("pipenv"), install]
        else:
            steps = self._pip()
        is_set_up_again = self._build.rebuild() is None
        return [building.REMOVE_EXTENSIONS, *steps] if is_set_up_again else steps

    def _only_poetry_can_install(self) -> bool:
        settings = self._project.table("pyproject.toml")
        poetry = table(settings, "tool", "poetry")
        has_own_keys = poetry.keys() & {"group", "dev-dependencies", "package-mode"}
        return bool(has_own_keys or (poetry and "build-system" not in settings))

    def _pip(self) -> list[str]:
        project, needs = self._project, self._needs
        wanted = [*self._listed, *self._neighbours()]
        if building.is_package(project) and not self._is_application():
            extras = f"[{','.join(needs.extras)}]" if needs.extras else ""
            wanted.append(f"-e {shlex.quote(f'.{extras}')}")
        elif described := project.table("pyproject.toml", "project"):
            wanted += map(shlex.quote, links.requirements_of(described, needs.extras))
        wanted += [*_flags("--group", needs.groups), *self._pytest]
        if not wanted and self._python.program == "python3" and not self._python.prefix:
            return []
        steps = self._venv([])
        if needs.groups:  # the pip that comes with Python may predate --group
            steps.append(f"{_PIP} --upgrade pip")
        if self._build.tools:
            steps.append(f"{_PIP} {self._build.quoted_tools()}")
        # Meson's editable install goes on using the tools that it was built with.
        flags = ["--no-build-isolation"] if "ninja" in self._build.tools else []
        return [*steps, " ".join([_PIP, *flags, *wanted])] if wanted else steps

    def _is_application(self) -> bool:
        """Whether it lists its dependencies in pyproject.toml, but is not one package to build."""
        project = self._project
        settings = project.table("pyproject.toml")
        if "build-system" in settings or project.has("setup.py", "setup.cfg"):
            return False
        if table(settings, "tool", "setuptools") or project.holds("src"):
            return False
        tops = {it.partition("/")[0] for it in project.named(r"\w+(/.*)?\.py")}
        tops = {it for it in tops if not _NOT_A_PACKAGE.fullmatch(it.removesuffix(".py"))}
        return len({it for it in tops if not it.endswith(".py")} or tops) > 1

    def _neighbours(self) -> list[str]:
        """The repository's other packages that it depends on, which no index need have."""
        own = self._project.folder or "."
        folders = [it.folder for it in links.needed(self._project) if building.is_package(it)]
        return [f"-e {shlex.quote('./' + posixpath.relpath(it or '.', own))}" for it in folders]

    def _uv_lock(self) -> str | None:
        """The text of the project's uv.lock, which a member of a workspace shares."""
        project, repository = self._project, self._project.repository
        shared = repository.text("uv.lock")
        is_member = re.search(rf'(editable|virtual) = "{re.escape(project.folder)}"', shared)
        if project.has("uv.lock"):
            return project.text("uv.lock")
        return shared if is_member else None

    def _uv(self, lock: str) -> list[str]:
        python, needs = self._python, self._needs
        flags = [f"--python {python.program or python.version}"]
        flags += ["--no-default-groups"] if needs.is_exact else []
        flags += [*_flags("--extra", needs.extras), *_flags("--group", needs.groups)]
        if self._build.rebuild() is None:  # uv would not see that the sources changed
            flags += _flags("--reinstall-package", links.names(self._project)[:1])
        place = "" if self._project.has("uv.lock") else "UV_PROJECT_ENVIRONMENT=$PWD/.venv "
        steps = [self._tool("uv"), f"{python.prefix}{place}{_UV} sync --frozen {' '.join(flags)}"]
        more = [*self._listed, *([] if '"pytest"' in lock else self._pytest)]
        more += ["pip", self._build.quoted_tools()] if self._build.tools else []
        return [*steps, f"~/uv/bin/uv pip install {' '.join(more)}"] if more else steps

    def _poetry(self) -> list[str]:
        flags = [*_flags("--extras", self._needs.extras), *_flags("--with", self._needs.groups)]
        tools = [self._build.quoted_tools()] if self._build.tools else []
        install = " ".join(["~/poetry/bin/poetry install", *flags])
        return [*self._venv([*self._listed, *self._pytest, *tools]), self._tool("poetry"), install]

    def _venv(self, wanted: list[str]) -> list[str]:
        python = self._python
        steps = [f"{python.prefix}{python.program} -m venv .venv"]
        if not python.program:
            fetch = f"{_UV} venv --seed --allow-existing --python {python.version}"
            steps = [self._tool("uv"), fetch]
        return [*steps, f"{_PIP} {' '.join(wanted)}"] if wanted else steps

    def _tool(self, name: str) -> str:
        """Install a tool in setup's HOME, which is thrown away, to keep it out of the checkout."""
        python = f"{self._python.prefix}{self._python.program or 'python3'}"
        return f"{python} -m venv ~/{name} && ~/{name}/bin/pip install {name}"


def _flags(option: str, values: list[str]) -> list[str]:
    return [f"{option} {shlex.quote(it)}" for it in values]
