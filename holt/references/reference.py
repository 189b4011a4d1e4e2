"""How a bundle is named: a path, a URL with an optional hash, or an alias for either."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from holt.errors import HoltError, NotFoundError
from holt.references import aliases
from holt.text import suggestion

DEFAULT = "default"


@dataclass(frozen=True)
class Remote:
    """A bundle's URL. `sha256` is empty if the URL is not pinned."""

    url: str
    sha256: str


def is_location(reference: str) -> bool:
    """Whether it is written as a path or URL, which no alias can be."""
    return "/" in reference


def resolve(reference: str, folder: Path, environ: Mapping[str, str]) -> Path | Remote:
    """Find the bundle that a path, URL or alias names. A relative path starts from `folder`."""
    if not (is_location(reference) or (folder / reference).is_file()):
        known = aliases.read(environ)
        if reference not in known:
            raise NotFoundError(
                f"unknown bundle '{reference}'",
                f"It is no file, URL or alias{suggestion(reference, known)}.",
                "See the aliases:\n  holt agent list",
            )
        reference = known[reference]
    if "://" in reference:
        return _remote(reference)
    path = folder / Path(reference).expanduser()
    if not path.is_file():
        raise NotFoundError(
            "agent bundle not found",
            f"{path} is {'a folder, not a .tar.gz' if path.is_dir() else 'not a file'}.",
            "Check the path. To make a bundle of a folder:\n  tar -czf agent.tar.gz -C FOLDER .",
        )
    return path


def _remote(reference: str) -> Remote:
    url, _, fragment = reference.strip().partition("#")
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid:
        raise HoltError(
            "invalid bundle URL",
            "It must begin with http:// or https:// and a host.",
            "Correct it.",
        )
    if fragment and not re.fullmatch(r"sha256=[0-9a-f]{64}", fragment.lower()):
        raise HoltError(
            "invalid bundle hash",
            f"'#{fragment}' is not #sha256= followed by 64 hexadecimal digits.",
            "Copy it again from:\n  sha256sum agent.tar.gz",
        )
    return Remote(url, fragment.lower().removeprefix("sha256="))
