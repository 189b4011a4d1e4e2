"""YAML as text: undoing what pasting does to it, and saying why it does not parse."""

import re

import yaml

_FENCED = re.compile(r"\A(\s*)```[\w-]*[ \t]*$(.*)^```\s*\Z", re.DOTALL | re.MULTILINE)
_ODD_SPACES = "\u00a0\u2002\u2003\u2007\u2009\u202f\u3000"
_INVISIBLE = "\u200b\u2060\ufeff"
# Where a space is syntax: the indentation, list dashes and what follows the line's first key.
_LINE_START = re.compile(
    rf"^[- {_ODD_SPACES}{_INVISIBLE}]*(?:[\w.-]+:[ {_ODD_SPACES}]+)?", re.MULTILINE
)
_PLAIN_SPACES = str.maketrans(_ODD_SPACES, " " * len(_ODD_SPACES), _INVISIBLE)
_QUOTE_IT = "put the value in single quotes"
_HINTS = (
    (r"^ *\t", "", "indent with spaces, not tabs"),
    (r"^(<{7}|={7}|>{7})", "", "a merge conflict is not resolved"),
    ("", "escape|hexdecimal|hexadecimal", f"a backslash is special in double quotes: {_QUOTE_IT}"),
    ("", "alias|alphabetic", f"`*` refers to an anchor, and there is no such one: {_QUOTE_IT}"),
    (f"[{_ODD_SPACES}]", "", "this line has a no-break or wide space: retype its spaces"),
    (r": .*:( |$)", "mapping values", f"a second `: ` on one line: {_QUOTE_IT}"),
    ("", "mapping values", "wrong indentation, or the key above lacks its `: `"),
    ("", "expected ':'", "a key needs a colon and then a space"),
    (r"[:-] +[@`%]", "cannot start any token", f"it starts with a reserved character: {_QUOTE_IT}"),
)


def tidy(text: str) -> str:
    """Undo what pasting does to YAML. Every line keeps its number."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\x1a")
    if "```" in text and (fenced := _FENCED.match(text)):
        text = fenced[1] + fenced[2]
    if text.isascii():
        return text
    return _LINE_START.sub(lambda found: found[0].translate(_PLAIN_SPACES), text)


def explain(name: str, text: str, error: yaml.YAMLError) -> str:
    """The file and line, the cause, and the line's text."""
    lines = text.split("\n")
    if not isinstance(error, yaml.MarkedYAMLError) or error.problem_mark is None:
        control = yaml.reader.Reader.NON_PRINTABLE.search(text)
        if not control:
            return f"{name}: {str(error).splitlines()[0]}"
        number = text.count("\n", 0, control.start())
        return f"{name}:{number + 1}: the control character {control[0]!a} cannot be in YAML"
    number, cause = error.problem_mark.line, error.problem or ""
    opened = error.context_mark.line if error.context_mark else number
    if "expected ':'" in cause:
        number = opened
    elif opened != number and re.search("flow (seq|map)|quoted", error.context or ""):
        number, cause = opened, "a bracket or quote that opens here is not closed"
    elif re.search("expected (key|<block end>|'-')", cause):
        cause = f"this does not fit the block from line {opened + 1}: check indentation and quotes"
    line = "".join(lines[number : number + 1])[:200]
    hints = (
        hint for seen, said, hint in _HINTS if re.search(seen, line) and re.search(said, cause)
    )
    return f"{name}:{number + 1}: {next(hints, cause)}\n    {line}".rstrip()
