"""Short names for bundles, kept in one JSON file in the cache."""

import contextlib
import json
from collections.abc import Iterator, Mapping
from pathlib import Path

from holt.errors import HoltError
from holt.files import locked, write_atomically
from holt.settings import cache_dir
from holt.text import decode


def _path(environ: Mapping[str, str]) -> Path:
    return cache_dir(environ) / "aliases" / "aliases.json"


def read(environ: Mapping[str, str]) -> dict[str, str]:
    path = _path(environ)
    try:
        found = json.loads(decode(path.read_bytes()).strip() or "{}")
    except FileNotFoundError:
        return {}
    except (ValueError, RecursionError):
        found = None
    if not isinstance(found, dict) or not all(isinstance(it, str) for it in found.values()):
        raise HoltError(
            "the list of aliases is damaged",
            f"{path} is not a JSON object of names and URLs.",
            "Correct it, or delete it and install the aliases again.",
        )
    return found


@contextlib.contextmanager
def editing(environ: Mapping[str, str]) -> Iterator[dict[str, str]]:
    path = _path(environ)
    with locked(path.with_suffix(".lock")):
        known = read(environ)
        yield known
        write_atomically(path, json.dumps(known, indent=2, sort_keys=True).encode() + b"\n")
