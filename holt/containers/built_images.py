"""Which images this HOLT_HOME has built, and when each was last used, so that `gc` can remove them.

Each has a file, named after its ID, that holds its tag. A label would not do: the user's own images
inherit the labels of those that they are built on.
"""

import contextlib
import functools
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from holt.containers.engine import Engine, Record
from holt.files import holt_home, private_folder


@dataclass(frozen=True)
class Unused:
    """A built image that no job has asked for lately. `kept_because` says why it must stay."""

    name: str
    size_bytes: int
    remove: Callable[[], None]
    kept_because: str


def note_built(image_id: str, tag: str) -> None:
    with contextlib.suppress(OSError):
        private_folder(_note(image_id).parent)
        _note(image_id).write_text(tag)


def note_used(image_id: str) -> None:
    with contextlib.suppress(OSError):  # most images are not ours
        os.utime(_note(image_id))


def unused_since(cutoff: float) -> Iterator[Unused]:
    """Those on the present engine that no container or other image needs."""
    notes = {it.name: it for it in holt_home().glob("images/*") if it.stat().st_mtime <= cutoff}
    if not notes:
        return
    engine = Engine()
    with engine.trying("list images") as api:
        images = {it["Id"]: it for it in api.images(all=True)}
    needed = {it["ImageID"] for it in engine.containers()}
    needed |= {it.get("ParentId") for it in images.values()}
    for image_id, image in images.items():
        if (note := notes.get(_note(image_id).name)) and image_id not in needed:
            tag, names = note.read_text(), _tags(image)
            others = " ".join(it for it in names if it != tag)
            why = f"it has another name; to delete it: docker rmi {' '.join(names)}" * bool(others)
            name = tag if tag in names else f"{tag} (an earlier build, {note.name[:12]})"
            remove = functools.partial(_remove, engine, image_id)
            yield Unused(name, _own_size(image, images), remove, why)


def _remove(engine: Engine, image_id: str) -> None:
    engine.remove("image", image_id)
    _note(image_id).unlink(missing_ok=True)


def _tags(image: Record) -> list[str]:
    return [it for it in image.get("RepoTags") or () if it != "<none>:<none>"]


def _own_size(image: Record, images: Mapping[str, Record]) -> int:
    """Its size, less that of the named image that it was built on."""
    base = images.get(image.get("ParentId", ""))
    while base and not _tags(base):
        base = images.get(base.get("ParentId", ""))
    return max(int(image["Size"]) - int(base["Size"] if base else 0), 0)


def _note(image_id: str) -> Path:
    return holt_home() / "images" / image_id.rpartition(":")[2]
