"""Text from files, users and agents: decoding it, cutting it and showing it safely."""

import difflib
import json
import re
from collections.abc import Iterable

# Controls, lone surrogates and the bidirectional overrides that reorder a line.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]")
_PLAIN_MARKS = str.maketrans(
    {"✓": "+", "✗": "x", "•": "*", "■": "#", "·": "-", "⏳": "~", "⚠": "!", "→": "->", "…": "..."}
)
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "cp1252"),
    *("utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
)
_UNDECODED = re.compile("[\0\ufeff\ud800-\udfff]")  # what `from_bytes` makes of other encodings


def encoding_of(data: bytes) -> str:
    """The codec that a text file was saved in: UTF-8, -16 or -32, or Windows-1252."""
    import chardet

    found = chardet.detect(data, include_encodings=_ENCODINGS, compat_names=False)["encoding"]
    return "utf-8" if found in (None, "ascii") else str(found)


def decode(data: bytes) -> str:
    """Read a text file as editors save it."""
    return data.decode(encoding_of(data), "replace")


def from_bytes(data: bytes) -> str:
    """Hold any bytes in a string, such that `to_bytes` gives them back exactly."""
    return data.decode("utf-8", "surrogateescape")


def to_bytes(text: str) -> bytes:
    try:
        return text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:  # half a surrogate pair, which JSON can spell
        return text.encode("utf-8", "replace")


def readable(stored: str) -> str:
    """Turn a payload that was stored byte for byte into valid Unicode."""
    return decode(to_bytes(stored)) if _UNDECODED.search(stored) else stored


def printable(text: str) -> str:
    """Spell out whatever a terminal would act on. Newlines and tabs stay."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def for_stream(text: str, stream: object) -> str:
    """`printable`, with holt's marks in ASCII if the stream's encoding may lack them."""
    is_unicode = (getattr(stream, "encoding", None) or "utf").lower().startswith("utf")
    return printable(text if is_unicode else text.translate(_PLAIN_MARKS))


def first_line(text: str, width: int = 72) -> str:
    line = text.lstrip()[: width + 1].partition("\n")[0].rstrip()
    return line if len(line) <= width else line[: width - 3] + "..."


def tail(data: bytes, size: int) -> str:
    """The last `size` bytes as text, marked if there was more."""
    return ("..." if len(data) > size else "") + data[-size:].decode("utf-8", "replace")


def compact_json(value: object) -> str:
    return _COMPACT.encode(value)


_COMPACT = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False)


def suggestion(word: str, choices: Iterable[str]) -> str:
    by_lower = {choice.lower(): choice for choice in choices}
    nearest = difflib.get_close_matches(word[:100].lower(), by_lower, n=1)
    return f" (did you mean '{by_lower[nearest[0]]}'?)" if nearest else ""
