"""Makes a value safe for the place that each output format is going to."""

import functools
from collections.abc import Callable
from typing import Any

from holt.text import compact_json, printable

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@functools.cache
def cell_for(formatter: str, is_terminal: bool) -> Callable[[Any], Any]:
    if formatter in ("json", "yaml"):  # these escape for themselves
        return lambda value: list(value) if isinstance(value, tuple) else value

    def cell(value: Any) -> Any:
        if value is None:
            return ""
        if isinstance(value, list | tuple) and formatter == "table":
            value = "\n".join(it if isinstance(it, str) else compact_json(it) for it in value)
        elif isinstance(value, list | tuple | dict):
            value = compact_json(value)
        if not isinstance(value, str):
            return value
        if formatter == "csv" and value.lstrip(" ").startswith(_FORMULA_STARTS):
            value = "'" + value
        return printable(value) if is_terminal or formatter == "table" else value

    return cell
