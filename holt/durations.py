"""Durations as users write them: `90s`, `1h30m`, `1.5h`."""

import re

_SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_PART = r"(\d+(?:\.\d*)?|\.\d+)\s*(ns|us|ms|s|m|h)\s*"
_SPELT_OUT = re.compile(r"(?:(s)ec(?:ond)?|(m)in(?:ute)?|(h)(?:ou)?r)s?")


def parse_duration(text: str) -> float:
    """Read a duration, in seconds. A bare number is seconds already."""
    cleaned = _SPELT_OUT.sub(r"\1\2\3", re.sub("[µμ]", "u", text.strip().lower()))
    if re.fullmatch(r"\d+(\.\d+)?", cleaned):
        return float(cleaned)
    if not re.fullmatch(f"(?:{_PART})+", cleaned):
        raise ValueError(f"'{text}' is not a duration such as 90s, 30m or 1h30m")
    return sum(float(number) * _SECONDS[unit] for number, unit in re.findall(_PART, cleaned))


def format_duration(seconds: float) -> str:
    if seconds < 10:
        return f"{round(seconds, 1):g}s"
    minutes, whole_seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    parts = [(hours, "h"), (minutes, "m")] if hours else [(minutes, "m"), (whole_seconds, "s")]
    return "".join(f"{count}{unit}" for count, unit in parts if count)


def format_age(seconds: float) -> str:
    """A duration in its largest unit alone, such as `3d`."""
    units = ((86400, "d"), (3600, "h"), (60, "m"))
    size, unit = next((it for it in units if seconds >= it[0]), (1, "s"))
    return f"{int(max(seconds, 0) // size)}{unit}"
