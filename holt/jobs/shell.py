"""The settings of the user's shell that test suites lean on, and that tell nothing private."""

import re
from collections.abc import Mapping

_USUAL = {"LANG": "C.UTF-8", "TERM": "xterm"}
_FORMATS = re.compile(r"LC_(COLLATE|MONETARY|NUMERIC|TIME)")
_IS_UTF8 = re.compile(r"(?i)[a-z]{2,3}_\w+\.utf-?8(@\w+)?")


def variables(environ: Mapping[str, str], *, on_host: bool) -> dict[str, str]:
    """A job's first variables. Only `on_host` are the user's locales and time zones installed."""
    found = dict(_USUAL)
    if not on_host:
        return found
    if overriding := environ.get("LC_ALL"):
        locales = {"LANG": overriding}
    else:
        locales = {it: environ[it] for it in environ if it == "LANG" or _FORMATS.fullmatch(it)}
    if locales := {name: it for name, it in locales.items() if _IS_UTF8.fullmatch(it)}:
        found |= {**locales, "LC_MESSAGES": "C"}  # holt reads what tools print
    return found | ({"TZ": environ["TZ"]} if "TZ" in environ else {})
