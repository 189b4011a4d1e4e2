"""Fits a table to the terminal."""

import sys
from typing import Any


def fit(table: Any, max_width: int, min_width: int = 0, fit_width: bool = False) -> None:
    """Narrow a table's columns to the terminal.

    It replaces cliff's `_assign_max_widths`, which overlooks that a heading cannot wrap.
    """
    room = room_for(max_width, fit_width)
    border = table.get_string().partition("\n")[0] if room else ""
    if len(border) <= room:
        return
    names = table.field_names
    widths = {name: len(it) - 2 for name, it in zip(names, border.split("+")[1:-1], strict=True)}
    usable = room - (len(border) - sum(widths.values()))

    def capped(cap: int) -> dict[str, int]:
        return {name: min(width, max(cap, len(name), min_width)) for name, width in widths.items()}

    cap = next((it for it in range(usable, 0, -1) if sum(capped(it).values()) <= usable), 0)
    table.max_width.update(capped(cap))


def room_for(max_width: int, fit_width: int) -> int:
    """The width that the flags or the terminal ask for, or 0 if there is none."""
    from cliff.utils import terminal_width

    if max_width > 0:
        return max_width
    return (terminal_width() or 0) if fit_width or sys.stdout.isatty() else 0
