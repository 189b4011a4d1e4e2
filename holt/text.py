"""Text from files, users and agents: decoding it, cutting it and showing it safely."""

import codecs
import json
import re

# Controls, lone surrogates and the bidirectional overrides that reorder a line.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]")
_PLAIN_MARKS = str.maketrans(
    {"✓": "+", "✗": "x", "•": "*", "■": "#", "·": "-", "⏳": "~", "⚠": "!", "→": "->", "…": "..."}
)
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def decode(data: bytes) -> str:
    """Read a text file as editors save it: UTF-8, -16 or -32, or else Windows-1252."""
    for mark, encoding in _BYTE_ORDER_MARKS:
        if data.startswith(mark):
            return data.decode(encoding, "replace")
    if len(data) > 1 and len(data) % 2 == 0 and data[:2].count(0) == 1:
        return data.decode("utf-16-be" if data[0] == 0 else "utf-16-le", "replace")
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace")


def from_bytes(data: bytes) -> str:
    """Hold any bytes in a string, such that `to_bytes` gives them back exactly."""
    return data.decode("utf-8", "surrogateescape")


def to_bytes(text: str) -> bytes:
    try:
        return text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:  # half a surrogate pair, which JSON can spell
        return text.encode("utf-8", "replace")


def readable(stored: str) -> str:
    """Turn text that was stored byte for byte into valid Unicode."""
    if "\0" in stored[:2] and stored[2:4].count("\0") == 1:  # UTF-16 with no byte order mark
        return decode(to_bytes(stored))
    if stored.isascii():
        return stored
    try:
        stored.encode()
    except UnicodeEncodeError:
        return decode(to_bytes(stored))
    return stored.removeprefix("\ufeff")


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
