"""The holt.yml that `init --agent` writes: a coder, the project's tests and a reviewer."""

import os
import re
import shutil
import string
import textwrap
from collections.abc import Sequence
from pathlib import Path

import yaml

from holt_plugins.detection.project import Recipe
from holt_plugins.sandboxes.host_view import unseen_folders, with_tilde

_NO_GATE = """\
  # No tests were found. Put your project's test command here, and remove the `#` signs.
  # Tests:
  #   driver: check
  #   command: make test
  #   bids: {CodeCommit: review}
"""


def render(template: str, recipe: Recipe, *, driver: str, sandbox: str, root: Path) -> str:
    mounts = _mounts(recipe.programs, root) if sandbox == "bwrap" else []
    fields = {
        "sandbox": sandbox,
        "driver": driver,
        "image": _flow(recipe.image) if sandbox == "docker" else "",
        "mounts": _flow(mounts),
        "setup": _block(recipe.setup),
        "test": _flow(recipe.test),
        "instructions": _flow(recipe.test and f"Run the tests with `{recipe.test}`."),
        "environment": _flow(list(recipe.environment)),
        "network": "full  # its build tool downloads as it goes" * recipe.test_needs_network,
    }
    if not recipe.test:
        template = re.sub(r"  # A gate.*?\n\n", f"{_NO_GATE}\n", template, flags=re.DOTALL)
    for name in (name for name, value in fields.items() if not value):
        # A key with nothing to say goes, and at the top level so does the comment above it.
        template = re.sub(rf"(?m)^#.*\n\w+: \${name}\n\n|^ +\w+: \${name}\n", "", template)
    return string.Template(template).substitute(fields)


def _flow(value: str | list[str]) -> str:
    """YAML on one line, quoted only if it must be."""
    if not value:
        return ""
    text = yaml.safe_dump(value, default_flow_style=True, width=1 << 30, allow_unicode=True)
    return text.removesuffix("...\n").strip()


def _block(lines: Sequence[str]) -> str:
    if len(lines) < 2:
        return _flow("".join(lines))
    return "|\n" + textwrap.indent("\n".join(lines), "  ")


def _mounts(programs: Sequence[str], root: Path) -> list[str]:
    # An activated virtualenv is the user's own, not the toolchain: jobs build theirs in `setup`.
    search_path = os.pathsep.join(
        folder
        for folder in os.get_exec_path()
        if os.path.isabs(folder)
        and not Path(folder).resolve().is_relative_to(root)
        and not os.path.exists(f"{folder}/../pyvenv.cfg")
    )
    folders: list[Path] = []
    for name in programs:
        if found := shutil.which(name, path=search_path):
            folders += _toolchain_of(Path(found))
    return [with_tilde(folder) for folder in dict.fromkeys(folders)]


def _toolchain_of(program: Path) -> list[Path]:
    unseen, manager = unseen_folders(program), program.parent.parent
    if unseen and program.parent.name == "shims" and manager != Path.home():
        return [manager]  # a shim is no use without the versions beside it
    if not (program.parent / "rustup").exists():
        return unseen
    # Only cargo's programs, since the folder above them holds the token for publishing crates.
    toolchains = Path(os.environ.get("RUSTUP_HOME") or Path.home() / ".rustup")
    own = [program.parent] if unseen else []
    return [*own, toolchains] if toolchains.is_dir() else own
