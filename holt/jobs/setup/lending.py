"""Puts products and the files of `copy` into a laid checkout, and takes new products out of it."""

import contextlib
import os
import shutil
from collections.abc import Collection, Iterator
from pathlib import Path

from holt.files import is_plain_path, remove
from holt.jobs.context import JobContext
from holt.jobs.setup import copies, outdating
from holt.jobs.setup.products import Products

# Up to this much is copied even where it could be mounted: a folder that comes from a mounted
# layer cannot be renamed, and neither can its parents.
_COPIED_FILES, _COPIED_BYTES = 300, 4 << 20


def lend(context: JobContext, products: Products | None) -> list[str]:
    """Add products and the files of `copy`, and open the checkout. Return the latter's paths."""
    checkout, lent = context.checkout, []
    tree = checkout.tree
    if products:
        for path in _places(tree, products.folder / "copied", products.copied):
            source = products.folder / "copied" / path
            copies.copy_over(source, tree / path, checkout.spare_for(path))
            lent.append(path)
        lent += _places(tree, products.folder / "layered", products.layered)
        outdating.touch_changes(context, products)
        os.utime(products.folder)  # the cache goes by when it was last used
    context.layers = products.layers if products else []
    for path in lent if context.layers else ():
        _uncover(tree, path)
    roots = [tree, *context.layers]
    folders = (f"{path}/{name}" for path in lent for name in ("bin", ".bin"))
    programs = (it for it in folders if any((root / it).is_dir() for root in roots))
    context.path = [f"{context.workdir}/{name}" for name in programs]
    checkout.drop_spares()
    copied = _copy_ignored_files(context)
    context.open_checkout(lent + copied)
    return copied


def take(
    context: JobContext,
    folder: Path,
    below: Products | None,
    not_made: Collection[str],
    is_layered: bool,
) -> tuple[list[str], list[str]]:
    """Move what a build left in the checkout to `folder`. Return what to copy, and to layer."""
    checkout = context.checkout
    tree, mounted = checkout.tree, tuple(f"{it}/" for it in (below.layered if below else ()))
    layered = [
        path
        for path in checkout.laid().lent
        if f"{path}/".startswith(mounted) and path not in not_made
    ]
    (folder / "layered").mkdir(parents=True)
    # What the build wrote there, with the marks of what it deleted, is a layer as it stands.
    for path in (it for it in layered if _is_there(tree, it)):
        _move(tree / path, folder / "layered" / path)
    for path in (it for it in not_made if _is_there(tree, it)):
        remove(tree / path)
    made = [it for it in checkout.untracked() if os.path.basename(it) != "__pycache__"]
    large = _beyond_budget(tree, made) if is_layered else set()
    large = {it for it in large if not any(path.startswith(f"{it}/") for path in layered)}
    for path in made:
        place = folder / ("layered" if path in large else "copied") / path
        if below and not is_layered:  # what stays in the checkout is the next job's spare
            place.parent.mkdir(parents=True, exist_ok=True)
            copies.copy_linking(tree / path, place, below.folder / "copied" / path)
        else:
            _move(tree / path, place)
    return [it for it in made if it not in large], [*layered, *sorted(large)]


def _places(tree: Path, source: Path, paths: Collection[str]) -> Iterator[str]:
    """The paths that are free. Where the commit has a folder too, the product's entries are."""
    for path in paths:
        if _make_room(tree, path):
            yield path
        elif all(is_plain_path(it, path) and (it / path).is_dir() for it in (tree, source)):
            yield from _places(tree, source, [f"{path}/{it}" for it in os.listdir(source / path)])


def _uncover(tree: Path, path: str) -> None:
    """A folder that an earlier job removed and made again is marked as hiding the layers."""
    for parent in Path(path).parents:
        with contextlib.suppress(OSError, AttributeError):
            os.removexattr(tree / parent, "user.overlay.opaque")


def _beyond_budget(tree: Path, paths: Collection[str]) -> set[str]:
    """The largest paths, which leave the others small enough to copy."""
    files, size, large = 0, 0, set()
    for (more_files, more_size), path in sorted((_extent(tree / it), it) for it in paths):
        if files + more_files > _COPIED_FILES or size + more_size > _COPIED_BYTES:
            large.add(path)
        else:
            files, size = files + more_files, size + more_size
    return large


def _extent(path: Path) -> tuple[int, int]:
    """Its entries and bytes, counted until there are too many."""
    count, size = 1, path.lstat().st_size
    for folder, folders, files in () if path.is_symlink() else os.walk(path):
        count += len(folders) + len(files)
        if count > _COPIED_FILES:
            break
        size += sum(os.lstat(f"{folder}/{name}").st_size for name in files)
    return count, size


def _copy_ignored_files(context: JobContext) -> list[str]:
    """Add the files of `copy` to the checkout, and list them. Patterns are globs."""
    root, tree, copied = context.store.workspace.root, context.checkout.tree, []
    for pattern in context.job.config.copy:
        found = sorted(root.glob(pattern)) if pattern != "." else []
        if not found:
            context.log.note(f"copy: nothing matches {pattern}")
        for source in found:
            path = str(source.relative_to(root))
            if ".git" not in source.relative_to(root).parts and _make_room(tree, path):
                copies.copy(source.resolve(), tree / path)
                copied.append(path)
    return copied


def _make_room(tree: Path, path: str) -> bool:
    """Whether `path` is free, and safe to write to: a commit may have put a symlink in the way."""
    if not is_plain_path(tree, path) or os.path.lexists(tree / path):
        return False
    try:
        (tree / path).parent.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError):
        return False
    return True


def _is_there(tree: Path, path: str) -> bool:
    parent = os.path.dirname(path)
    return (not parent or is_plain_path(tree, parent)) and os.path.lexists(tree / path)


def _move(source: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(source, destination)
