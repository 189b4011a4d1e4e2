"""pytest."""

import re
import shlex
from pathlib import PurePosixPath

from holt_plugins.drivers.check.results import Run
from holt_plugins.drivers.check.runners.base import Invocation, with_old_sections
from holt_plugins.drivers.check.runners.python import LOADED_UNASKED, Python

_SHARED_FILES = ("pyproject.toml", "setup.cfg", "tox.ini")
_SECTIONS = r"(tool[.:])?(pytest|coverage|tox|testenv|ruff|flake8|pycodestyle|pylint|mypy)"


class Pytest(Python):
    settings = (
        *("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "noxfile.py"),
        *("/pytest.py", "/pytest/", "/_pytest/", "/pluggy.py", "/pluggy/", "entry_points.txt"),
        *(".coveragerc", ".flake8", "ruff.toml", ".ruff.toml", "mypy.ini", ".pylintrc"),
        *LOADED_UNASKED,
    )

    def is_used(self) -> bool:
        # Any script may start it, and the variable that turns its report on harms nothing else.
        return "pytest" in self.script or not re.search(r"-m ?unittest|\bcargo\b", self.script)

    def turn_on_report(self, invocation: Invocation) -> None:
        own = self.variable("PYTEST_ADDOPTS")
        report = shlex.quote(f"{self.bench.output_path}/junit.xml")
        added = f"--junitxml={report} --continue-on-collection-errors"
        invocation.env["PYTEST_ADDOPTS"] = f"{added} {own}".strip()

    def restore(self, path: str, base: Run) -> str | None:
        if PurePosixPath(path).name in _SHARED_FILES:
            return with_old_sections(self.change.before(path), self.change.after(path), _SECTIONS)
        return super().restore(path, base)
