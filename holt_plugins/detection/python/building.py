"""What installing a Python project makes from its sources, and how to make that again."""

import re
import shlex
from dataclasses import dataclass

from holt_plugins.detection.project import ProjectFiles, table, texts

# The backends that can build offline, with what each would otherwise fetch as it goes.
_OFFLINE = {
    "setuptools": ("setuptools", "wheel"),
    "mesonpy": ("ninja",),
    "scikit_build_core": ("cmake", "ninja"),
}
_CUSTOM_SETUP = re.compile(r"ext_modules|Extension|cmdclass|cffi_modules|cythonize|mypycify|build_")
_HARMLESS_HOOKS = {"vcs", "version"}
INSTALL_OFFLINE = ".venv/bin/python -m pip install --no-index --no-deps --no-build-isolation -e ."
# Where an extension is optional, one that no longer compiles would leave the old one in use.
REMOVE_EXTENSIONS = "git clean -fqx -e .venv -e .uv-python '*.so'"


@dataclass(frozen=True)
class Build:
    """`tools` are the requirements with which it builds offline, if it can."""

    makes_files: bool = False
    tools: tuple[str, ...] = ()

    def rebuild(self) -> list[str] | None:
        if not self.makes_files:
            return []  # an editable install reads the checkout's own files
        return [REMOVE_EXTENSIONS, INSTALL_OFFLINE] if self.tools else None

    def quoted_tools(self) -> str:
        return shlex.join(self.tools)


def is_package(project: ProjectFiles) -> bool:
    settings = project.table("pyproject.toml")
    if table(settings, "tool", "uv").get("package") is False:
        return False
    described = table(settings, "project") or table(settings, "build-system")
    return bool(described or project.table("setup.cfg", "metadata") or _has_script(project))


def _has_script(project: ProjectFiles) -> bool:
    return "setup(" in project.text("setup.py")


def find(project: ProjectFiles) -> Build:
    system = project.table("pyproject.toml", "build-system")
    backend = str(system.get("build-backend") or "setuptools").partition(".")[0]
    if not is_package(project) or not _makes_files(project, backend):
        return Build()
    fetches = project.count(("Cargo.toml",)) or "setup_requires" in project.text("setup.py")
    if backend not in _OFFLINE or fetches:
        return Build(makes_files=True)
    return Build(True, tuple(dict.fromkeys([*texts(system.get("requires")), *_OFFLINE[backend]])))


def _makes_files(project: ProjectFiles, backend: str) -> bool:
    """Whether an editable install holds more than a pointer. For an unknown backend it may."""
    tools = project.table("pyproject.toml", "tool")
    if backend == "setuptools":
        declared = table(tools, "setuptools").keys() & {"ext-modules", "cmdclass"}
        is_custom = _CUSTOM_SETUP.search(project.text("setup.py"))
        return bool(declared or is_custom or "setuptools-rust" in tools)
    if backend == "hatchling":
        build = table(tools, "hatch", "build") or project.table("hatch.toml", "build")
        wheel = table(build, "targets", "wheel")
        hooks = {*table(build, "hooks"), *table(wheel, "hooks")} - _HARMLESS_HOOKS
        return bool(hooks or "force-include" in {**build, **wheel})
    if backend == "poetry":
        return "build" in table(tools, "poetry")
    if backend == "pdm":
        return project.has("pdm_build.py", "build.py", "setup.py")
    return backend not in ("flit_core", "flit_scm", "flit", "uv_build")
