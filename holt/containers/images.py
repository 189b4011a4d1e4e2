"""Finding, pulling and building images."""

import hashlib
import io
import os
import re
import tarfile
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from holt.containers import built_images, labels
from holt.containers.engine import Engine, Record, Refused
from holt.errors import HoltError
from holt.text import decode, printable

Say = Callable[[str], None]
Files = Mapping[str, Path | bytes]
LARGEST_CONTEXT = 4 << 30
_PROGRESS_EVERY = 2.0
_DOCKERFILE = ".holt.Dockerfile"
_FROM = re.compile(r"^\s*FROM\s+(?:--\S+\s+)*([\w][\w.:/@-]*)\s", re.IGNORECASE | re.MULTILINE)


class BuildFailed(HoltError):
    """An image did not build. Its explanation is the end of the build's output."""


@dataclass(frozen=True)
class Image:
    name: str
    id: str
    digest: str  # what a registry knows it by, else its ID
    env: Mapping[str, str]
    labels: Mapping[str, str]


def find(engine: Engine, name: str) -> Image | None:
    if not re.fullmatch(r"\w[\w.:/@-]*", name) or ".." in name:
        raise HoltError(f"invalid image name '{name}'", "", "Write it as NAME or NAME:TAG.")
    if not (found := engine.inspect("image", name)):
        return None
    built_images.note_used(found["Id"])
    config = found.get("Config") or {}
    return Image(
        name=name,
        id=found["Id"],
        digest=(found.get("RepoDigests") or [found["Id"]])[0],
        env=dict(each.partition("=")[::2] for each in config.get("Env") or ()),
        labels=config.get("Labels") or {},
    )


def obtain(engine: Engine, name: str, say: Say, alternatives: str = "") -> Image:
    """The image, pulled if it is missing. `alternatives` are further ways out of a failed pull."""
    if image := find(engine, name):
        return image
    say(f"Pulling {name}")
    try:
        with engine.trying(f"pull {name}") as api:
            problem = _follow_pull(name, api.pull(name, stream=True, decode=True), say)
    except Refused as refused:
        problem = refused.explanation
    if image := find(engine, name):
        return image
    raise HoltError(
        f"could not pull the image {name}",
        printable(problem),
        f"Check the name, the network and `docker login`, or bring it in with `docker load`.\n"
        f"{alternatives}",
    )


def _follow_pull(name: str, events: Iterable[Record], say: Say) -> str:
    layers: dict[str, bool] = {}
    received: dict[str, int] = {}
    said_at = time.monotonic()

    def report() -> None:
        done, megabytes = sum(layers.values()), sum(received.values()) / 1e6
        say(f"  {name}: {done} of {len(layers)} layers, {megabytes:.0f} MB")

    for event in events:
        if error := _error_in(event):
            return error
        status, layer = event.get("status", ""), event.get("id", "")
        if status in ("Pulling fs layer", "Pull complete", "Already exists"):
            layers[layer] = status != "Pulling fs layer"
        elif status == "Downloading":
            received[layer] = event.get("progressDetail", {}).get("current", 0)
        if time.monotonic() - said_at > _PROGRESS_EVERY:
            said_at = time.monotonic()
            report()
    report()
    return ""


def _error_in(event: Record) -> str:
    """Newer engines give only `errorDetail`."""
    return str(event.get("error") or (event.get("errorDetail") or {}).get("message") or "")


def compose(
    engine: Engine,
    repository: str,
    base: Image,
    files: Files,
    steps: Iterable[str],
    say: Say,
    *,
    network: bool = False,
) -> Image:
    """Build an image on top of another.

    `base` plus Dockerfile `steps`, which may COPY from `files`: bytes, files or folders. It is
    tagged with the digest of all that, and built only if that tag is missing.
    """
    dockerfile = "\n".join([f"FROM {base.id}", *steps, ""])
    entries = dict(_with_descendants(files), **{_DOCKERFILE: dockerfile.encode()})
    content = _digest(entries)
    tag = f"{repository}:{content[:16]}"
    return find(engine, tag) or _build(engine, tag, entries, content, say, network=network)


def build_folder(engine: Engine, tag: str, folder: Path, dockerfile: Path, say: Say) -> Image:
    """What `docker build` would make, unless `tag` was built from the same files and bases."""
    from docker.utils.build import exclude_paths

    ignore = folder / ".dockerignore"
    lines = decode(ignore.read_bytes()).splitlines() if ignore.is_file() else []
    patterns = [line.strip() for line in lines if line.strip() and not line.startswith("#")]
    recipe = decode(dockerfile.read_bytes()) + "\n"
    entries: dict[str, Path | bytes] = {
        name: folder / name for name in exclude_paths(str(folder), patterns)
    }
    entries[_DOCKERFILE] = recipe.encode()
    if ".dockerignore" not in entries:  # so that `COPY .` leaves out the copy of the Dockerfile
        entries[".dockerignore"] = f"{_DOCKERFILE}\n.dockerignore\n".encode()
    else:
        entries[".dockerignore"] = "\n".join([*lines, _DOCKERFILE, ""]).encode()
    bases = [base.id for name in _FROM.findall(recipe) if (base := find(engine, name.lower()))]
    content = _digest(entries, *bases)
    if (image := find(engine, tag)) and image.labels.get(labels.CONTENT) == content:
        return image
    return _build(engine, tag, entries, content, say, network=True)


def _with_descendants(files: Files) -> Iterable[tuple[str, Path | bytes]]:
    for name, source in files.items():
        yield name, source
        if isinstance(source, Path) and source.is_dir():
            yield from ((f"{name}/{it.relative_to(source)}", it) for it in source.rglob("*"))


def _digest(entries: Files, *more: str) -> str:
    paths = (source for source in entries.values() if isinstance(source, Path))
    if sum(path.lstat().st_size for path in paths) > LARGEST_CONTEXT:
        raise HoltError(
            "the build context is too large",
            f"It holds more than {LARGEST_CONTEXT >> 30} GiB.",
            "List what the image does not need in .dockerignore.",
        )
    digest = hashlib.sha256(" ".join(more).encode())
    for name, source in sorted(entries.items()):
        if isinstance(source, bytes):
            facts = hashlib.sha256(source).hexdigest()
        elif source.is_symlink():
            facts = f"link {os.readlink(source)}"
        elif source.is_file():
            with open(source, "rb") as file:
                facts = f"{_mode(source)} {hashlib.file_digest(file, 'sha256').hexdigest()}"
        else:
            facts = "other"
        digest.update(os.fsencode(f"\0{name}\0{facts}"))
    return digest.hexdigest()


def _mode(source: Path) -> int:
    """A file's mode as git sees it, so that the container's user can read it under any umask."""
    return 0o755 if source.lstat().st_mode & 0o100 else 0o644


def _pack(entries: Files, into: IO[bytes]) -> None:
    with tarfile.open(fileobj=into, mode="w") as archive:
        for name, source in sorted(entries.items()):
            member = tarfile.TarInfo(name)
            if isinstance(source, bytes):
                member.size, member.mode = len(source), 0o755 if source[:2] == b"#!" else 0o644
                archive.addfile(member, io.BytesIO(source))
                continue
            member.mode = _mode(source)
            if source.is_symlink():
                member.type, member.linkname = tarfile.SYMTYPE, os.readlink(source)
                archive.addfile(member)
            elif source.is_dir():
                member.type = tarfile.DIRTYPE
                archive.addfile(member)
            elif source.is_file():
                member.size = source.stat().st_size
                with open(source, "rb") as file:
                    archive.addfile(member, file)
    into.seek(0)


def _build(
    engine: Engine, tag: str, entries: Files, content: str, say: Say, *, network: bool
) -> Image:
    say(f"Building {tag}")
    output: deque[str] = deque(maxlen=20)
    with tempfile.TemporaryFile() as context:
        _pack(entries, context)
        try:
            with engine.trying(f"build {tag}") as api:
                for event in api.build(
                    fileobj=context,
                    custom_context=True,
                    dockerfile=_DOCKERFILE,
                    tag=tag,
                    labels={labels.CONTENT: content},
                    network_mode=None if network else "none",
                    rm=True,
                    forcerm=True,
                    decode=True,
                ):
                    text = str(event.get("stream") or _error_in(event))
                    output.extend(filter(str.strip, _without_colour(text).splitlines()))
                    if network and text.startswith("Step ") and labels.CONTENT not in text:
                        say(f"  {printable(text.strip())}")
        except Refused as refused:
            output.append(refused.explanation)
    if (image := find(engine, tag)) and image.labels.get(labels.CONTENT) == content:
        built_images.note_built(image.id, tag)
        return image
    raise BuildFailed(
        f"could not build the image {tag}",
        printable("\n".join(output)),
        "Remove the cause, then try again. If it needs BuildKit, build it with `docker build`\n"
        "and name it as `image`.",
    )


def _without_colour(text: str) -> str:
    return re.sub(r"\x1b\[[0-9;]*m", "", text)
