"""Remembers where each owner has made pods, so that clearing up asks no other cluster."""

import contextlib
import dataclasses
import functools
import hashlib
import json
import logging
from collections.abc import Callable, Iterator
from pathlib import Path

from holt import holder
from holt.api import HoltError
from holt.files import holt_home, private_folder, write_atomically
from holt_plugins.sandboxes.kubernetes.kubectl import Kubectl
from holt_plugins.sandboxes.kubernetes.manifests import HOLDER, OWNER

LOG = logging.getLogger(__name__)


def label(owner: str) -> str:
    """An owner as a label's value."""
    return _digest(owner)


def note(owner: str, kubectl: Kubectl) -> None:
    text = json.dumps(dataclasses.asdict(kubectl))
    name = f"{label(owner)}-{_digest(text)}-{holder.this_process()}"
    if not (path := private_folder(_folder()) / name).exists():
        write_atomically(path, text.encode())


def reap(owner: str) -> None:
    for kubectl, notes in _places(label(owner)):
        with _leaving_pods(kubectl):
            kubectl.delete_pods(f"--selector={OWNER}={label(owner)}")
            for path in notes:
                path.unlink(missing_ok=True)


def orphans() -> dict[str, Callable[[], None]]:
    """The pods whose process is dead."""
    found: dict[str, Callable[[], None]] = {}
    for kubectl, notes in _places("*"):
        owners = ",".join({path.name.partition("-")[0] for path in notes})
        with _leaving_pods(kubectl):
            marks = [it["metadata"] for it in kubectl.get("pods", f"-l{OWNER} in ({owners})")]
            holders = {it["name"]: it.get("annotations", {}).get(HOLDER, "") for it in marks}
            for name in (name for name, it in holders.items() if not holder.is_alive(it)):
                remove = functools.partial(kubectl.delete_pods, name)
                found[f"pod {kubectl.namespace}/{name}"] = remove
            for path in notes:
                its_holder = path.name.rpartition("-")[2]
                if its_holder not in holders.values() and not holder.is_alive(its_holder):
                    path.unlink(missing_ok=True)
    return found


def _places(owner_label: str) -> Iterator[tuple[Kubectl, list[Path]]]:
    places: dict[Kubectl, list[Path]] = {}
    for path in sorted(_folder().glob(f"{owner_label}-*")):
        with contextlib.suppress(OSError, ValueError, TypeError):
            places.setdefault(Kubectl(**json.loads(path.read_text())), []).append(path)
    yield from places.items()


@contextlib.contextmanager
def _leaving_pods(kubectl: Kubectl) -> Iterator[None]:
    try:
        yield
    except HoltError as error:
        LOG.warning("Pods may be left in %s, since %s: %s", kubectl, error.title, error.explanation)


def _folder() -> Path:
    return holt_home() / "kubernetes" / "places"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:20]
