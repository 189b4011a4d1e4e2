"""The two prompts of a job: standing rules in `system`, and the work at hand in `user`."""

import contextlib
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from holt.jobs.prompts.layers import system_prompt
from holt.jobs.prompts.request import user_prompt
from holt.jobs.prompts.source import PromptSource


@dataclass(frozen=True)
class Prompts:
    system: str
    user: str

    def save(self, folder: Path) -> None:
        """Write `system.md` and `user.md`. Drivers keep them in `input_dir / "prompts"`."""
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "system.md").write_bytes(self.system.encode(errors="replace"))
        (folder / "user.md").write_bytes(self.user.encode(errors="replace"))


def keep_prompts(folder: Path, stem: Path) -> None:
    """Copy what `Prompts.save` wrote, if it did. Like the log, this never fails a job."""
    for name in ("system.md", "user.md"):
        with contextlib.suppress(OSError):
            shutil.copyfile(folder / name, f"{stem}.{name}")


def compile_prompts(bench: PromptSource, note: Callable[[str], None]) -> Prompts:
    """Make a job's prompts. Raises `HoltError` for an unknown role."""
    return Prompts(system_prompt(bench, note), user_prompt(bench))
