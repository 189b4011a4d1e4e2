"""Fetching one large file, with progress, limits and its hash."""

import hashlib
import time
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlsplit

from holt.api import HoltError

MAX_REDIRECTS = 10
TIMEOUT = 300
_SILENCE = 30
_CHUNK = 1 << 16
_SAY_EVERY = 2


def shown(url: str) -> str:
    """The URL less the parts that may hold a password or a token."""
    parts = urlsplit(url)
    query = "?..." if parts.query else ""
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}{query}"


def download(
    url: str, destination: Path, say: Callable[[str], None], *, limit: int, timeout: float = TIMEOUT
) -> str:
    """Write at most `limit` bytes to `destination`, and return their SHA-256."""
    import requests
    import urllib3

    say(f"Downloading {shown(url)}")
    digest, size = hashlib.sha256(), 0
    started = last_said = time.monotonic()
    try:
        with requests.Session() as session, open(destination, "wb") as file:
            session.max_redirects = MAX_REDIRECTS
            # Undecoded: some servers label a .tar.gz as gzip-encoded.
            as_stored = {"Accept-Encoding": "identity"}
            reply = session.get(url, stream=True, timeout=_SILENCE, headers=as_stored)
            if reply.status_code != 200:
                raise _failed(url, f"the server answered {reply.status_code} {reply.reason}")
            total = reply.raw.length_remaining or 0
            while max(size, total) <= limit and (chunk := reply.raw.read1(_CHUNK, False)):
                file.write(chunk)
                digest.update(chunk)
                size += len(chunk)
                if (now := time.monotonic()) - started > timeout:
                    raise _failed(url, f"it took more than {timeout:g} seconds")
                if now - last_said >= _SAY_EVERY:
                    last_said = now
                    say(f"  {_amount(size)}" + (f" of {_amount(total)}" if total else ""))
    except requests.TooManyRedirects as error:
        raise _failed(url, f"it redirects more than {MAX_REDIRECTS} times") from error
    except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
        raise _failed(url, _root_cause(error)) from error
    if max(size, total) > limit:
        raise HoltError(
            "download is too large",
            f"{shown(url)} has more than the {_amount(limit)} allowed.",
            "Check the URL.",
        )
    if size < total:
        raise _failed(url, f"the connection closed after {_amount(size)} of {_amount(total)}")
    say(f"Downloaded {_amount(size)}")
    return digest.hexdigest()


def _amount(size: int) -> str:
    return f"{size / (1 << 20):.1f} MiB" if size >= 1 << 20 else f"{size / 1024:.1f} KiB"


def _root_cause(error: BaseException) -> str:
    """The outer messages repeat the whole URL, tokens and all."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    if isinstance(error, OSError) and error.strerror:
        return error.strerror.lower()
    return f"the connection failed ({type(error).__name__})"


def _failed(url: str, why: str) -> HoltError:
    return HoltError(
        "download failed",
        f"{shown(url)}: {why}.",
        "Check the URL and your network, then try again.",
    )
