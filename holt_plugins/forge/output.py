"""The folder that a forge writes: choosing it, holding it, and the files in it."""

import contextlib
import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from holt.api import HoltError, NotFoundError, UsageError
from holt.files import is_plain_path, own_folder, write_atomically
from holt.service.records import now_ms
from holt_plugins.forge.checkpoint import FILE_NAME, ID, Checkpoint

ARCS = "tmp/arc"
ENRICHED = "enriched-plan.md"
_SUBFOLDERS = ("research", "logs")
_MAX_RESULT_BYTES = 4 * 1024 * 1024


@dataclass(frozen=True)
class Output:
    folder: Path
    checkpoint: Checkpoint

    def save(self) -> None:
        self.checkpoint.save(self.folder)

    def write(self, name: str, data: bytes) -> str:
        """Write a file, and return its SHA-256."""
        write_atomically(self.folder / name, data, 0o666)
        return hashlib.sha256(data).hexdigest()

    def read_intact(self, name: str, sha256: str) -> str | None:
        """The file's text, unless it is missing or has changed."""
        if not (path := self.folder / name).is_file():
            return None
        with open(path, "rb") as file:
            data = file.read(_MAX_RESULT_BYTES)
        return data.decode(errors="replace") if hashlib.sha256(data).hexdigest() == sha256 else None


def plan_name(root: Path, plan: Path) -> str:
    """How a checkpoint names its plan: from the project's root, if it lies within it."""
    path = plan.resolve()
    return str(path.relative_to(root) if path.is_relative_to(root) else path)


def find_output(root: Path, plan: Path, out: Path | None) -> Output:
    """The forge to resume: the one in `out`, or else the newest of this plan."""
    if out and (out / FILE_NAME).is_file():
        return Output(out, Checkpoint.load(out))
    found = [] if out else [it.parent for it in _arcs(root).glob(f"*/{FILE_NAME}") if it.is_file()]
    damaged = None
    for folder in sorted(found, reverse=True):
        if ID.match(folder.name) and not folder.is_symlink():
            try:
                checkpoint = Checkpoint.load(folder)
            except HoltError as error:  # it may be another plan's
                damaged = damaged or error
                continue
            if checkpoint.plan_file == plan_name(root, plan):
                return Output(folder, checkpoint)
    raise damaged or NotFoundError(
        "nothing to resume",
        f"{out or root / ARCS} holds no checkpoint of {plan}.",
        "Start without --resume, or name the earlier run's folder with --out.",
    )


def new_output(root: Path, out: Path | None) -> Output:
    number = now_ms()
    while out is None:
        try:
            (_arcs(root) / f"arc-{number}").mkdir(parents=True)
            out = _arcs(root) / f"arc-{number}"
        except FileExistsError:
            number += 1
    return Output(out, Checkpoint(id=f"arc-{number}"))


@contextlib.contextmanager
def holding(folder: Path, plan: Path) -> Iterator[None]:
    """Make the folder ready, and keep other forges out of it."""
    _check(folder, plan)
    in_use = HoltError(
        "another forge is running",
        f"It is writing to {folder}.",
        "Wait for it, or choose another folder with --out.",
    )
    with own_folder(folder, in_use):
        if not os.listdir(folder):  # a folder that holds the user's files must not hide them
            (folder / ".gitignore").write_text("*\n")
        for name in _SUBFOLDERS:
            (folder / name).mkdir(exist_ok=True)
        yield


def _check(folder: Path, plan: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise UsageError("--out is not a folder", f"{folder} is a file.", "Name a folder.")
    ours = [folder.resolve() / name for name in (ENRICHED, FILE_NAME)]
    if plan.resolve() in ours:
        raise UsageError(
            "the output would overwrite the plan",
            f"{plan} is one of the files that forge writes to {folder}.",
            "Choose another folder with --out.",
        )
    for name in _SUBFOLDERS:
        if (folder / name).is_symlink():
            raise _linked(folder / name)


def _arcs(root: Path) -> Path:
    if not is_plain_path(root, ARCS):
        raise _linked(root / ARCS)
    return root / ARCS


def _linked(path: Path) -> HoltError:
    return HoltError(
        "the output folder is behind a link",
        f"{path} leads elsewhere, and forge writes only where it says it does.",
        "Choose a folder with --out.",
    )
