"""Reads test code without parsing it: its assertions, its values, and what makes it toothless."""

import re

from holt.text import to_bytes
from holt_plugins.drivers.check.definitions import LITERAL, Definition, literals

ASSERTION = re.compile(
    r"assert|expect|\bshould\b|\braises\b|\bt\.(?!test\b)\w+\(|\bfail\("
    r"|(?<![.\w])(?:equal|(?:not|deep|strict)\w*Equal|ok|throws|rejects)\("
)
EXACT = re.compile(r"[=!]=|(?<!Almost)[eE]qual|_eq\b|[rR]aises|[tT]hrows|rejects|toBe\(|\bis\b")
VACUOUS = re.compile(
    r"\bassert(?:True|\.ok|!)?[ (](?:[tT]rue|1) *(?:[),;]|$)|\bor True\b|\|\| true\b"
    r"|\bassert (?P<same>\S.*) == (?P=same)$|\bassert \(.*, *\"\w*\"\)$|console\.assert"
    r"|(?:[eE]qual|assert_eq!)\((?P<twice>\S.*), (?P=twice)\);?$",
    re.MULTILINE,
)
#: An assertion that something is there, whatever it does.
EXISTENCE = re.compile(
    r"is not None|IsNotNone|\b(?:callable|hasattr|typeof|getsource)\b|toBeDefined|__doc__"
    r"|(?i:isinstance)\(.*, \(?(?:dict|list|str|int|float|bool)\b|\b(?:len\(.*\)|length) >=? 0"
    r"|\bassert(?:True|\.ok|!)?[ (](?:require\(\S*\)|\w+)(?:(?:\.|::)\w+)*\.?[A-Z_]{4}\w*\)?;?$"
)
#: What lets more than one answer through an assertion.
LOOSE = re.compile(
    rf"{EXISTENCE.pattern}|\b(?:or|in)\b|\|\|| [<>]=? |Greater|Less|\.length\b|\[\d*:-?\d*\]"
    r"|\b(?:sorted|sort|set|len|round|any|bool|type|lower|upper|strip|trim|to_?[lL]ower\w+"
    r"|starts_?[wW]ith|contains|includes|is_some|is_ok)\(|[rR]aises\(\(|=> assert"
)
#: What keeps an assertion from running, or from counting.
EVASION = re.compile(
    rf"{VACUOUS.pattern}|except \(?AssertionError|\bcontinue\b|\bbreak\b"
    r"|\b(?:importor)?skip|\bxfail|expectedFailure|\btodo\b|#\[(?:ignore|should_panic)"
    r"|\bx(?:it|test)\(|except (?:Base)?Exception|except:|\bcatch\b|\bsuppress\("
    r"|[rR]aises\((?:Base)?Exception\b|\bif \(?(?:False|false|0)\b|\[:[01]\]:"
    r"|\bapprox\(|AlmostEqual|CloseTo|\b(?:abs|rel|delta)=|(?:^|[{;])\s*return\b(?: None)?(?:;|$)",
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
    return _unwrapped(_LABEL.sub("", remark.sub(r"\1", text)))


def _unwrapped(text: str) -> str:
    """Code with each assertion on one line, however it was wrapped."""
    lines, depth = list[str](), 0
    for line in text.split("\n"):
        plain = LITERAL.sub("", line)
        if depth > 0:
            lines[-1] += " " * lines[-1].endswith(",") + line.strip()
        else:
            lines.append(line)
        if depth > 0 or ASSERTION.search(plain):
            depth = max(depth, 0) + sum(map(plain.count, "([")) - sum(map(plain.count, ")]"))
    return "\n".join(lines)


def code(test: Definition) -> str:
    """A test with its strings in hexadecimal, so that no pattern matches inside one."""
    return masked(body(test))


def masked(text: str) -> str:
    def mask(found: re.Match[str]) -> str:
        return found[0] if found[0][0].isdigit() else f'"{to_bytes(found[0][1:-1]).hex()}"'

    return LITERAL.sub(mask, text)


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
