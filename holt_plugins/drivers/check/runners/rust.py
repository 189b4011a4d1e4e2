"""Finds the tests inside a Rust source file: modules, functions and examples in comments."""

import re
from collections import Counter
from collections.abc import Iterator

Span = tuple[int, int]

# What may hold a brace that closes nothing: comments, raw strings, strings and characters.
_TEXT = re.compile(
    r"""//.*|/\*[\s\S]*?(?:\*/|\Z)|\bb?r(\#*)"[\s\S]*?(?:"\1|\Z)"""
    r"""|"(?:[^"\\]|\\[\s\S])*+"?|'(?:[^'\\]|\\.[^'\n]{0,8})'"""
)
_ITEM = re.compile(
    r"(?P<attributes>(?:#\[(?:[^\[\]]|\[[^\[\]]*\])*+\]\s*){1,20}+)"
    r"(?:pub(?:\([\w ]+\))?\s+)?(?:async\s+)?(?P<kind>mod|fn)\s+(?P<name>\w+)[^;{]*+[;{]"
)
_MARKS = {"mod": re.compile(r"cfg\((?!not)[^\]]*\btest\b"), "fn": re.compile(r"[\[:](rs)?test\b")}
_COMMENT = re.compile(r"(?:^[ \t]*//(?P<inner>!).*\n)+|(?:^[ \t]*///.*\n)+", re.MULTILINE)
_DOCUMENTED = re.compile(r"\b(?:fn|struct|enum|trait|mod|const|static|type|macro_rules!)\s+(\w+)")


def items(text: str) -> Iterator[tuple[str, str, Span]]:
    """Each `mod` and `fn` that is compiled only for tests, with its name and place."""
    code = _TEXT.sub(lambda found: " " * len(found[0]), text)
    for found in _ITEM.finditer(code):
        if _MARKS[found["kind"]].search(found["attributes"]):
            end = found.end() if found[0].endswith(";") else _closing(code, found.end())
            yield found["kind"], found["name"], (found.start(), end)


def outermost(text: str) -> dict[str, Span]:
    """The items that lie in no other, each under a key that finds it in another version."""
    spans, seen, reached = {}, Counter[str](), 0
    for kind, name, (start, end) in items(text):
        if start >= reached:
            seen[name] += 1
            spans[f"{kind} {name} {seen[name]}"], reached = (start, end), end
    return spans


def comments(text: str) -> dict[str, Span]:
    """The documentation comments, by what they document. Ambiguous ones are left out."""
    found = []
    for comment in _COMMENT.finditer(text):
        item = _DOCUMENTED.search(text, comment.end(), comment.end() + 500)
        found.append(("" if comment["inner"] or not item else item[1], comment.span()))
    counts = Counter(name for name, _ in found)
    return {name: span for name, span in found if counts[name] == 1}


def _closing(code: str, offset: int) -> int:
    depth = 1
    for brace in re.compile("[{}]").finditer(code, offset):
        if not (depth := depth + (1 if brace[0] == "{" else -1)):
            return brace.end()
    return len(code)
