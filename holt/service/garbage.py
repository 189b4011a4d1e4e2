"""What `gc` can remove, apart from refs. Stores, journals and blackboards are never among it."""

import contextlib
import functools
import json
import os
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from holt import plugins
from holt.containers.built_images import unused_since
from holt.containers.engine import Unreachable
from holt.containers.orphans import orphans
from holt.errors import HoltError
from holt.files import holt_home, locked_if_free, remove
from holt.git.command import Git, bare_git
from holt.instances.instance import Instance
from holt.instances.pidfile import PidFile
from holt.jobs.sandbox import Site
from holt.jobs.setup import products
from holt.oneshot import scratch
from holt.parsing.spec import PATCH
from holt.settings import cache_dir

DAY = 86400


@dataclass(frozen=True)
class Garbage:
    """Something that `gc` found.

    `kept_because` says why it must stay. `remove` is only safe until the next is asked for.
    """

    kind: str
    name: str
    size: int | None
    remove: Callable[[], None]
    kept_because: str = ""


def _at(kind: str, path: Path, kept_because: str = "") -> Garbage:
    return Garbage(kind, str(path), size_of(path), functools.partial(remove, path), kept_because)


def size_of(path: Path) -> int:
    """The bytes at or under a path, following no symlink."""
    walked = () if path.is_symlink() else os.walk(path)
    files = [os.path.join(folder, name) for folder, _, names in walked for name in names]
    total = 0
    for file in files if path.is_dir() else [str(path)]:
        with contextlib.suppress(OSError):
            total += os.lstat(file).st_size
    return total


def _older(paths: Iterator[Path], cutoff: float) -> Iterator[Path]:
    for path in sorted(paths):
        try:
            is_old = path.lstat().st_mtime <= cutoff
        except FileNotFoundError:
            continue
        if is_old:
            yield path


def in_sandboxes() -> Iterator[Garbage]:
    site = Site(owner="", workspace=holt_home())
    for name in plugins.available(plugins.SANDBOXES):
        try:
            sandbox = plugins.load(plugins.SANDBOXES, name)(site)
            found = sandbox.orphans() if hasattr(sandbox, "orphans") else {}
        except HoltError:  # it is broken, as `holt plugins` says
            continue
        yield from (Garbage(name, each, None, remove_it) for each, remove_it in found.items())


def in_docker() -> Iterator[Garbage]:
    for it in orphans():
        why = f"holds an instance's blackboard; to delete it: docker volume rm {it.name}"
        yield Garbage(
            it.kind, it.name, it.size_bytes, it.remove, why if it.kind == "volume" else ""
        )


def built_images(cutoff: float) -> Iterator[Garbage]:
    with contextlib.suppress(Unreachable):
        for it in unused_since(cutoff):
            yield Garbage("image", it.name, it.size_bytes, it.remove, it.kept_because)


def of_instance(instance: Instance, cutoff: float) -> Iterator[Garbage]:
    """An instance's idle checkouts, and its old caches and logs.

    `cutoff` is the time after which a log or cache counts as recent.
    """
    folder = instance._folder
    is_up = any(PidFile(folder, name).is_alive() for name in ("supervisor", "pups"))
    for checkout in sorted(_in_checkouts(folder, "*/")):
        if is_up and checkout.name.startswith("bid-"):  # a warm container may have it mounted
            continue
        with locked_if_free(checkout.with_name(f"{checkout.name}.lock")) as is_free:
            if is_free:
                yield _at("checkout", checkout, _unsaved_work(instance, checkout.name))
    # Where an instance used to keep a cache of its own.
    yield from (_at("setup cache", it) for it in _older(folder.glob("setup/*/"), cutoff))
    yield from _products(products.cache_of(instance.workspace), cutoff)
    # A job that is running may have printed nothing for hours.
    quiet_since = time.time() - 2 * DAY if _is_working(folder) else cutoff
    yield from _job_logs(folder, min(cutoff, quiet_since))
    if not is_up:
        yield from (_at("log", path) for path in _older(folder.glob("logs/*.log*"), cutoff))


def _products(cache: Path, cutoff: float) -> Iterator[Garbage]:
    whole = set(products.newest_first(cache, "*"))
    abandoned = set(_older(cache.glob("*/"), time.time() - DAY))  # else it is still being written
    for entry in _older(iter(whole | abandoned), cutoff):
        with locked_if_free(entry) as is_free:
            if is_free:
                discard = functools.partial(products.discard, entry)
                yield Garbage("setup cache", str(entry), size_of(entry), discard)


def _job_logs(folder: Path, cutoff: float) -> Iterator[Garbage]:
    """One entry for each agent, since there may be thousands."""
    for role in sorted(folder.glob("logs/jobs/*/")):
        if logs := list(_older(role.glob("*"), cutoff)):
            name, size = f"{role} ({len(logs)} of its files)", sum(map(size_of, logs))
            yield Garbage("log", name, size, functools.partial(_remove_all, logs))


def _remove_all(paths: list[Path]) -> None:
    for path in paths:
        remove(path)


def _in_checkouts(folder: Path, pattern: str) -> list[Path]:
    return [*folder.glob(f"checkouts/{pattern}"), *folder.glob(f"contenders/*/checkouts/{pattern}")]


def _is_working(folder: Path) -> bool:
    for lock in _in_checkouts(folder, "*.lock"):
        with locked_if_free(lock) as is_free:
            if not is_free:
                return True
    return False


def _unsaved_work(instance: Instance, checkout: str) -> str:
    for entry in instance._folder.glob("journal/[!.]*"):
        try:
            if json.loads(entry.read_text()).get("checkout") == checkout:
                return f"holds a crashed job's work; `holt up --name {instance.name}` saves it"
        except FileNotFoundError:
            continue
        except (OSError, ValueError, AttributeError):
            return f"may hold a crashed job's work, since {entry} cannot be read"
    return ""


def of_runs(cutoff: float, listed: Iterable[Instance] = ()) -> Iterator[Garbage]:
    """What `run`, `solve`, `forge` and `doctor` leave, but for the caches of `listed` instances."""
    by_hand = "delete it yourself once you have what you need"
    for record in scratch.abandoned():
        folder = (record / record.name).resolve()
        why = f"holds a killed run's work, in {folder}; {by_hand}" if _has_work(folder) else ""
        discard = functools.partial(scratch.discard, record)
        yield Garbage("run", str(record), size_of(folder), discard, why)
    instances = {products.cache_of(it.workspace) for it in listed}
    for cache in sorted(set(holt_home().glob("setup/*/")) - instances):
        yield from _products(cache, cutoff)
    yield from (_at("history", it) for it in _older(holt_home().glob("packs/*/*/"), cutoff))
    for output in _older(holt_home().glob("earlier-output/*/"), cutoff):
        has_patch = size_of(output / PATCH) > 0
        yield _at("run output", output, f"holds a patch; {by_hand}" if has_patch else "")
    yield from (_at("bundle", path) for path in _older(cache_dir().glob("bundles/*/"), cutoff))
    yield from (
        _at("publish record", it) for it in _older(holt_home().glob("published/*/"), cutoff)
    )


def _has_work(folder: Path) -> bool:
    """Whether an agent changed or wrote anything. When git cannot tell, it did."""
    if any(folder.glob("output/*")) or any(folder.glob("checkouts/*/output/*")):
        return True
    if not (folder / "store.git" / "holt-ready").exists():
        return False
    store = bare_git(folder / "store.git")
    try:
        refs = store("for-each-ref", "--format=%(refname)").splitlines()
        if any(not ref.startswith(("refs/imported/", "refs/doctor/")) for ref in refs):
            return True
        for note in folder.glob("checkouts/*/laid.json"):
            tree, lent = note.with_name("tree"), json.loads(note.read_text())["lent"]
            git = Git(tree, store.env).with_env(
                GIT_INDEX_FILE=note.with_name("index"), GIT_WORK_TREE=tree
            )
            changed = git.paths("diff-files", "-z", "--name-only", "--ignore-submodules=all")
            added = git.paths("ls-files", "-zo", "--directory", "--exclude-standard")
            if changed or {path.rstrip("/") for path in added} - set(lent):
                return True
    except (HoltError, OSError, ValueError, KeyError):
        return True
    return False
