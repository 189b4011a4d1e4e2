"""Reads test code without parsing it: its assertions, its values, and what makes it toothless."""

import re

from holt_plugins.drivers.check.definitions import LITERAL, Definition, literals

ASSERTION = re.compile(r"assert|expect|\bshould\b|\braises\b|\bt\.(?!test\b)\w+\(|\bfail\(")
EXACT = re.compile(r"[=!]=|(?<!Almost)[eE]qual|_eq\b|[rR]aises|[tT]hrows|rejects|toBe\(|\bis\b")
_VACUOUS = (
    r"\bassert(?:True|\.ok|!)?[ (](?:[tT]rue|1) *(?:[),;]|$)|\bor True\b|\|\| true\b"
    r"|except \(?AssertionError|\bassert (?P<same>\S.*) == (?P=same)$|\bassert \(.*, *\"\"\)$"
    r"|(?:[eE]qual|assert_eq!)\((?P<twice>\S.*), (?P=twice)\);?$"
)
#: What keeps an assertion from running, or from counting.
EVASION = re.compile(
    rf"{_VACUOUS}|\bskip|\bxfail|expectedFailure|\btodo\b|#\[(?:ignore|should_panic)"
    r"|\bx(?:it|test)\(|except (?:Base)?Exception|except:|\bcatch\b|\bsuppress\("
    r"|[rR]aises\((?:Base)?Exception\b|\bif \(?(?:False|false|0)\b|\[:[01]\]:"
    r"|\bapprox\(|AlmostEqual|CloseTo|\b(?:abs|rel|delta)=|(?:^|[{;])\s*return\b(?: None)?(?:;|$)",
    re.MULTILINE,
)
#: The same for a new test, which may well be meant for one platform or catch an error.
HOLLOW = re.compile(
    rf"{_VACUOUS}|@\S*\b(?:skip|xfail|expectedFailure)\b|\.(?:skip|todo)\(\"\",|todo: true"
    r"|\):\s+pass\Z|=> \{\s*\}\);?\Z",
    re.MULTILINE,
)
_NUMBER = re.compile(r"[0-9]{1,15}(\.[0-9]+)?(e-?[0-9]+)?")
_DOCSTRING = re.compile(r'(?<=:\n)\s*("""|\'\'\')[\s\S]*?\1')
_LABEL = re.compile(  # and the condition of a skip, since the run shows whether that holds
    r"""(?:parametrize\(\s*|\b(?:id|reason|msg)=)(["']).*?\1|(?<=\.skip[iI]f)\(\s*.*"""
)
_PYTHON_REMARK = re.compile(r""" # [^"'\n]*$|^( *assert .*), f?(["']).*\2$""", re.MULTILINE)
_REMARK = re.compile(r"""() // [^"'\n]*$""", re.MULTILINE)


def body(test: Definition) -> str:
    """A test without its name, docstring, remarks, failure messages and labels."""
    text = _DOCSTRING.sub("", test.text.replace(test.name, "", 1), count=1)
    remark = _PYTHON_REMARK if test.path.endswith(".py") else _REMARK
    return _LABEL.sub("", remark.sub(r"\1", text))


def code(test: Definition) -> str:
    """A test with its strings emptied, so that no pattern matches inside one."""
    return LITERAL.sub(lambda it: it[0] if it[0][0].isdigit() else '""', body(test))


def count(pattern: re.Pattern[str], test: Definition) -> int:
    return len(pattern.findall(code(test)))


def statements(test: Definition) -> list[str]:
    return [line.strip() for line in body(test).split("\n")]


def guarded(text: str) -> set[str]:
    """The lines that come right after an `if`."""
    return set(re.findall(r"(?m)^[ \t]*if\b.*[:{)]\n(?=[ \t]*(.*))", text))


def checks(test: Definition) -> list[str]:
    """A test's assertions, or all of it if it has none that holt knows."""
    lines = statements(test)
    return [line for line in lines if ASSERTION.search(line)] or lines


def values(text: str) -> set[str]:
    """The strings and numbers in some code, however they are spelt."""
    return {repr(float(it)) if _NUMBER.fullmatch(it) else it for it in literals(text)} - {""}


def words(text: str) -> set[str]:
    """The values in some code and the functions that it calls, other than assertions."""
    called = re.findall(r"(?<!assert\.)\b([A-Za-z_]\w*)!?\(", LITERAL.sub("", text))
    own = {name for name in called if not (ASSERTION.search(name) or EXACT.search(name))}
    return values(text) | (own - {"test", "it"})
