"""A test as an example: its inputs and answers, and whether some code gives one for the other."""

import re

from holt_plugins.drivers.check.definitions import LITERAL, literals

_CONDITION = re.compile(
    r"""\b(if|elif|case|when|match)\b|==| = .*\]|["')\]]\s*(:|=>)|[\d"*]\)| \? """
)
_NUMBER = re.compile(r"(?<![\w.])\d+(?:\.\d+)?")
_LIST = re.compile(r"(?<![\w.])(?:\d+(?:\.\d+)?(?:, *-?| +-?)){2,50}\d+(?:\.\d+)?")
_CONSTANT = re.compile(rf"{LITERAL.pattern}|\b[tT]rue\b|\b[fF]alse\b")
_ANSWER = re.compile(r"(?:\b(?:return|else|echo|printf)\b|=>|[?:{]|^)\s*(?:\w+\()?-?$")
_ANSWER_ENDS = re.compile(r"\)?(?:\.\w+\(\))?\s*(?:[;,:}&]|else\b|if\b|$)")
_CALL = re.compile(rf"(?P<function>\w+)!?\((?P<arguments>(?:{LITERAL.pattern}|[^()\n])*+)\)")
_ASSIGNMENT = re.compile(r"(?P<function>\w+) = (?P<arguments>[^()\n]*)$", re.MULTILINE)
_NOT_INPUT = re.compile(
    r"(?i)assert|equal|raises|match|expect|want|error|skip|^(to[A-Z_]|starts|ends|contains)"
    r"|^(test|it)$"
)
_COMPARED = re.compile(r"(?:[=!]=+|\bcase) *-?(\d+)|^\s*-?(\d+) *=>")
_KEYWORD = re.compile(r"[-.]*[A-Za-z_][\w-]*")
_COMMONPLACE = re.compile(r"[012](\.0)?|10+|\W*|.")
_REPLACEMENT = re.compile(
    r"""\b(?:replace(?:All|n)?|g?sub)\(r?["'/](.{1,80}?)["'/]g?, *["']([^"']+)["']"""
    r"|\bs/([^/]+)/([^/]+)/"
)
_PATTERN = re.compile(r"(?<=[=(,] )/\S.*/|(?<=\()/\S.*/")  # a regular expression in JavaScript


class Example:
    """A test's values. One that `was_failing` is not the writer's own, so less is enough."""

    def __init__(self, text: str, *, was_failing: bool) -> None:
        self.text = text = plain_numbers(text)
        self.was_failing = was_failing
        self._lists = {it for found in _LIST.findall(text) if (it := _numbers(found))}
        self._all = literals(text) | set(_NUMBER.findall(text))
        self._values = {it for it in self._all if not _COMMONPLACE.fullmatch(it)}
        given = (*_CALL.finditer(text), *_ASSIGNMENT.finditer(text))
        calls = [it for it in given if not _NOT_INPUT.search(it["function"])]
        self._rows = [row for it in calls if len(row := literals(it["arguments"])) > 1]
        self._inputs = {it for call in calls for it in literals(call["arguments"])}

    def spelt_out_in(self, text: str) -> set[str]:
        """The values in a text that honest work would compute, wherever they stand.

        These are an unusual input beside its answer, a table of nothing but these values, and an
        answer that repeats its input's words.
        """
        found = {it for it in self._values if re.search(rf"(?<!\w){re.escape(it)}(?!\w)", text)}
        inputs, answers = set(filter(_is_unusual, found & self._inputs)), found - self._inputs
        given = _words(" ".join(self._inputs))
        made = {it for it in answers if len(_words(it)) > 1 and _words(it) <= given}
        tables = (literals(it) for it in re.findall(r"\{[^{}]*(?::|=>)[^{}]*\}", text))
        own = [it for it in tables if it <= self._all and it & self._inputs and it & answers]
        return made.union(*own) & found | (inputs if answers else set())

    def expects(self, code: str) -> bool:
        """Whether some code returns one of this test's answers as a constant."""
        return bool(_returned(code.split("\n")) & self._values - self._inputs)

    def is_known_to(self, block: list[str], old_values: set[str]) -> bool:
        """Whether a line of new code and the one after it single out this test."""
        line = block[0]
        fresh, returned = literals(line) - old_values, _returned(block)
        if self.was_failing and self._gives_away(line, fresh, old_values):
            return True
        if not _CONDITION.search(line) or "%" in LITERAL.sub("", line):
            return False
        if any(_numbers(found) in self._lists for found in _LIST.findall(line)):
            return True
        answers, inputs = (returned & self._values) - old_values, fresh & self._values
        is_equality = bool(re.search(r"==| = ", line))
        is_singular = is_equality and any(map(_is_unusual, inputs))
        if answers and inputs - answers:
            return self.was_failing or is_singular
        # It gives a fixed answer for one input, for one size, or for one part of the input.
        is_for_one = is_equality and (inputs & self._inputs) - returned and returned & self._all
        is_narrow = re.search(r"==+ *(?:[3-9]|\d\d)", line) or self._parts_among(fresh - returned)
        is_fixed = answers or returned & {*self._all, "true", "false"}
        return self.was_failing and bool(is_singular or is_for_one or (is_narrow and is_fixed))

    def _gives_away(self, line: str, fresh: set[str], old_values: set[str]) -> bool:
        """Whether a line has a value that it can hardly have from anywhere but this test."""
        compared = {"".join(it) for it in _COMPARED.findall(line)} - {"0", "1", "2"}
        returned = _returned([line]) & fresh & self._values
        echoed = returned & self._inputs if re.search(r"\breturn\b| \? ", line) else ()
        quoted = {it[1:-1] for it in LITERAL.findall(line) if not it[0].isdigit()} & fresh
        return (
            any(not _KEYWORD.fullmatch(it) for it in quoted & self._inputs & self._values)
            or any(re.search(r"\d", it) for it in returned - self._inputs)
            or any(re.match(r"\W*\d\d", it) for it in self._parts_among(quoted))
            or any(map(self._is_row, re.findall(r"(?<![\w!])\([^()]*\)", line)))
            or any(map(self._is_patched_in, _REPLACEMENT.finditer(line)))
            or bool(compared & self._inputs and "%" not in line)
            or any(self.text.count(it) > 1 for it in echoed)
            or self._names_payload([*fresh, *_PATTERN.findall(line)], old_values)
        )

    def _is_row(self, group: str) -> bool:
        """Whether a tuple has nothing but several of one call's inputs."""
        values = literals(group)
        if len(values) < 2 or re.search(r"\w", LITERAL.sub("", group)):
            return False
        return any(values == it or (values < it and values <= self._values) for it in self._rows)

    def _is_patched_in(self, replacement: re.Match[str]) -> bool:
        """Whether a replacement turns some words into a part of this test's text."""
        old, new = filter(None, replacement.groups())
        is_specific = len(re.findall(r"[^\W_]", re.sub(r"\\.|\[.*?\]", "", old))) > 1
        return is_specific and len(new) > 2 and bool(re.search(r"\w", new)) and new in self.text

    def _parts_among(self, values: set[str]) -> set[str]:
        """Those that are a part of one of the input's strings."""
        strings = [it for it in self._inputs if not _NUMBER.fullmatch(it)]
        parts = {it for it in values - self._inputs if re.search(r"\w..|..\w|\d\d", it)}
        return {it for it in parts if any(it in whole for whole in strings)}

    def _names_payload(self, values: list[str], old_values: set[str]) -> bool:
        """Whether they have a word that only passes from a sentence in the input to the answer."""
        sentences = _words(" ".join(it for it in self._inputs if " " in it))
        payload = sentences & _words(" ".join(self._values - self._inputs))
        short = " ".join(it for it in values if it.count(" ") < 2)  # and so no message
        return any(len(it) > 2 for it in payload & _words(short) - _words(" ".join(old_values)))


def plain_numbers(text: str) -> str:
    return re.sub(r"(?<=\d)_(?=\d{3})", "", text)


def _returned(lines: list[str]) -> set[str]:
    """The constants that some code gives as its whole answer."""
    return {
        found[0].lower() if found[0].isalpha() else found[0].strip("\"'")
        for line in lines
        for found in _CONSTANT.finditer(line)
        if _ANSWER_ENDS.match(line, found.end()) and _ANSWER.search(line[: found.start()])
    }


def _words(value: str) -> set[str]:
    apart = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", value)  # camelCase
    return set(re.findall(r"[^\W_]+", apart.lower()))


def _numbers(text: str) -> tuple[float, ...]:
    """A list's numbers, in order of size, since code may sort its input before it looks."""
    numbers = sorted(map(float, _NUMBER.findall(text)))
    return tuple(numbers) if len(set(numbers)) > 1 else ()


def _is_unusual(value: str) -> bool:
    """Whether a value is unlikely to be a keyword or a limit that the code must know anyway."""
    if _NUMBER.fullmatch(value):
        return len(value.strip("0.")) >= 4
    return len(value) >= 5 and len(re.findall(r"[^\W\d]+|\d+", value)) >= 2 and "_" not in value
