"""An agent's `skills`: folders with a SKILL.md, which it reads when a task calls for one."""

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from holt import untrusted
from holt.errors import HoltError
from holt.jobs.models.trusted import TrustedFiles
from holt.text import first_line

_MAIN = "SKILL.md"
_MOST_BYTES = 64 << 20
_DESCRIPTION = re.compile(r"^description:[ \t]*[>|]?-?(.*(?:\n[ \t]+.*)*)", re.MULTILINE)


def lay(files: TrustedFiles, written: Sequence[str]) -> tuple[str, str]:
    """Copy skills into the sandbox. Return the folder that holds `skills`, and a prompt for them.

    Each path is one skill, or a folder of them. Of two with one name, the later wins.
    """
    found: dict[str, Path] = {}
    for path in written:
        folder = files.find("skills", path)
        names = [""] if (folder / _MAIN).is_file() else sorted(it.name for it in folder.glob("*/"))
        if not (names := [name for name in names if (folder / name / _MAIN).exists()]):
            raise HoltError(
                f"no skill in {path}", f"A skill is a folder with a {_MAIN}.", "Add one."
            )
        found |= {it or folder.name: files.find("skills", os.path.join(path, it)) for it in names}
    on_host, inside = files.folder("user")
    lines = ["# Skills\n\nWhen one of these fits your task, read its file first and follow it.\n"]
    for name, source in found.items():
        _check_size(source)
        shutil.copytree(source, on_host / "skills" / name, symlinks=True, ignore=_git_folders)
        text = untrusted.read_start(on_host / "skills", f"{name}/{_MAIN}").replace("\r\n", "\n")
        about = " ".join(said[1].split()) if (said := _DESCRIPTION.search(text)) else ""
        lines.append(f"- {inside}/skills/{name}/{_MAIN}: {first_line(about, 1024)}")
    return inside, "\n" + "\n".join(lines) + "\n"


def _git_folders(folder: str, names: list[str]) -> list[str]:
    return [".git"]


def _check_size(skill: Path) -> None:
    if sum(path.lstat().st_size for path in skill.rglob("*")) > _MOST_BYTES:
        raise HoltError(
            f"the skill {skill.name} is too large",
            f"A skill holds at most {_MOST_BYTES >> 20} MiB.",
            "Put its data in `mounts`.",
        )
