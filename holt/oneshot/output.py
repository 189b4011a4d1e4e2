"""The output folder. It holds one run, and only holt writes to it: the agent has a stand-in."""

import contextlib
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from holt import untrusted
from holt.errors import HoltError
from holt.files import holt_home, own_folder, private_folder, write_atomically
from holt.parsing.spec import MANIFEST, PATCH, SUMMARY

LOG = "evidence/execution.log"
PROMPTS_STEM = "prompt.compiled"
SIDE_WORK = "side-work.bundle"
_PROMPTS = (f"{PROMPTS_STEM}.system.md", f"{PROMPTS_STEM}.user.md")
_IGNORE_FILE = ".gitignore"
_IGNORE_ALL = "# The output of `holt run`.\n*\n"
_HOLTS_OWN = (_IGNORE_FILE, MANIFEST, PATCH, SUMMARY, SIDE_WORK, *_PROMPTS, "publish-result.json")


class OutputFolder:
    """A run's output folder. `kept` is the name of the context folder, where that lies inside."""

    def __init__(self, path: Path, kept: str) -> None:
        self.path = path
        self._kept = kept

    def write(self, name: str, text: str) -> None:
        write_atomically(self.path / name, text.encode(errors="replace"), 0o666)

    def take_in(self, agents_output: Path) -> list[str]:
        """Copy the agent's files, but for those that holt writes. Return what to warn of."""

        def rename(path: str) -> str | None:
            if path.lower() in (*_HOLTS_OWN, self._kept.lower()):
                return None
            is_ours = path.lower() in (LOG, LOG.replace(".log", ".full"))  # and its transcript
            return f"evidence/agent{Path(path).suffix.lower()}" if is_ours else path

        agents_output.chmod(0o755)
        left_out = untrusted.copy_files(agents_output, self.path, rename)
        return [f"{path} was left out: {why}" for path, why in left_out.items()]

    def artifacts(self) -> list[str]:
        files = (path for path in self.path.rglob("*") if path.is_file())
        names = (path.relative_to(self.path) for path in files)
        return sorted(
            str(name) for name in names if name.parts[0] not in (_IGNORE_FILE, self._kept)
        )

    def _make_way(self, say: Callable[[str], None]) -> None:
        names = set(os.listdir(self.path)) - {self._kept, ".DS_Store"}
        if untrusted.read_start(self.path, _IGNORE_FILE) in (_IGNORE_ALL, "*\n"):
            names.discard(_IGNORE_FILE)
        if not names:
            return
        if not self._holds_a_run(names):
            raise HoltError(
                "the output folder holds other files",
                f"{self.path} has {min(names)}, and is not the output of an earlier run.",
                "Name a new or empty folder with --out.",
            )
        shelf = private_folder(holt_home() / "earlier-output")
        moved = tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=shelf)
        for name in sorted(names, key=lambda name: name == MANIFEST):  # the proof goes last
            shutil.move(self.path / name, moved)
        say(f"Moved the earlier run's output to {moved}")

    def _holds_a_run(self, names: set[str]) -> bool:
        if untrusted.read_start(self.path, _IGNORE_FILE) == _IGNORE_ALL:
            return True
        has_results = bool(names & {PATCH, *_PROMPTS})
        return MANIFEST in names and has_results and ".git" not in names


@contextlib.contextmanager
def claim(
    out: Path, workspace: Path, context: Path | None, say: Callable[[str], None]
) -> Iterator[OutputFolder]:
    """Empty the folder of any earlier run, and keep other runs out of it."""
    path = out.expanduser().resolve()
    if workspace.is_relative_to(path) or path == context or (path.exists() and not path.is_dir()):
        raise HoltError(
            f"cannot use {out} as the output folder",
            "It must be a folder of its own: not a file, the workspace or the context folder.",
            "Name a new or empty folder with --out.",
        )
    in_use = HoltError(
        "the output folder is in use",
        f"Another run is writing to {path}.",
        "Wait for it, or give this run a folder of its own with --out.",
    )
    with own_folder(path, in_use):
        is_inside = context is not None and context.is_relative_to(path)
        kept = context.relative_to(path).parts[0] if context and is_inside else ""
        folder = OutputFolder(path, kept)
        folder._make_way(say)
        folder.write(_IGNORE_FILE, _IGNORE_ALL)
        (path / LOG).parent.mkdir(exist_ok=True)
        yield folder
