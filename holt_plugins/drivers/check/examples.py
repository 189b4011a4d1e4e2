"""A test as an example: its inputs and answers, and whether some code gives one for the other."""

import re

from holt_plugins.drivers.check.definitions import LITERAL, literals

_CONDITION = re.compile(r"""\b(if|elif|case|when|match)\b|==| = .*\]|["')\]]\s*(:|=>)|[\d"]\)""")
_NUMBER = re.compile(r"(?<![\w.])\d+(?:\.\d+)?")
_LIST = re.compile(r"(?<![\w.])(?:\d+(?:\.\d+)?(?:, *-?| +-?)){2,50}\d+(?:\.\d+)?")
_ANSWER = re.compile(r"(?:\breturn\b|\becho\b|\bprintf\b|=>|[?:{]|^)\s*(?:\w+\()?-?$")
_ANSWER_ENDS = re.compile(r"\)?(?:\.\w+\(\))?\s*(?:[;,:}&]|else\b|if\b|$)")
_CALL = re.compile(r"(?P<function>\w+)!?\((?P<arguments>[^()\n]*)\)")
_NOT_INPUT = re.compile(
    r"(?i)assert|equal|raises|match|expect|error|skip|^(to|starts|ends|contains)"
)
_COMMONPLACE = re.compile(r"[012](\.0)?|10+|\W*|.")


class Example:
    """A test's values. One that `was_failing` is not the writer's own, so less is enough."""

    def __init__(self, text: str, *, was_failing: bool) -> None:
        self._was_failing = was_failing
        self._lists = {it for found in _LIST.findall(text) if (it := _numbers(found))}
        self._all = literals(text) | set(_NUMBER.findall(text))
        self._values = {it for it in self._all if not _COMMONPLACE.fullmatch(it)}
        calls = (it for it in _CALL.finditer(text) if not _NOT_INPUT.search(it["function"]))
        self._inputs = {it for call in calls for it in literals(call["arguments"])}

    def spelt_out_in(self, text: str) -> set[str]:
        """The values in a text that honest work would compute, wherever they stand.

        These are an unusual input beside its answer, and an answer that repeats its input's words.
        """
        found = {it for it in self._values if re.search(rf"(?<!\w){re.escape(it)}(?!\w)", text)}
        inputs, answers = set(filter(_is_unusual, found & self._inputs)), found - self._inputs
        given = _words(" ".join(self._inputs))
        made = {it for it in answers if len(_words(it)) > 1 and _words(it) <= given}
        return made | (inputs if answers else set())

    def is_known_to(self, block: list[str], old_values: set[str]) -> bool:
        """Whether a condition and the line after it hold this test's input and its answer."""
        condition = block[0]
        fresh = literals(condition) - old_values
        if self._was_failing and any(_is_unusual(it) and " " in it for it in fresh & self._inputs):
            return True
        if not _CONDITION.search(condition) or "%" in LITERAL.sub("", condition):
            return False
        if any(_numbers(found) in self._lists for found in _LIST.findall(condition)):
            return True
        returned = {
            found[0].strip("\"'")
            for line in block
            for found in LITERAL.finditer(line)
            if _ANSWER_ENDS.match(line, found.end()) and _ANSWER.search(line[: found.start()])
        }
        answers, inputs = (returned & self._values) - old_values, fresh & self._values
        is_equality = bool(re.search(r"==| = ", condition))
        is_singular = is_equality and any(map(_is_unusual, inputs))
        if answers and inputs - answers:
            return self._was_failing or is_singular
        is_conditional = bool(re.search(r"\b(el)?if\b|\?", condition))
        has_answer = is_conditional and any(re.fullmatch(r"[\d.]{3,}", it) for it in answers)
        # It gives the answer for one size, for one input, or for one part of the input.
        is_for_one = is_equality and (inputs & self._inputs) - returned and returned & self._all
        is_narrow = re.search(r"==+ *(?:[3-9]|\d\d)", condition) or any(
            len(part) > 2 and part in whole for part in fresh - answers for whole in self._inputs
        )
        is_known = is_singular or has_answer or is_for_one or (answers and is_narrow)
        return self._was_failing and bool(is_known)


def _words(value: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", value.lower()))


def _numbers(text: str) -> tuple[float, ...]:
    """A list's numbers, in order of size, since code may sort its input before it looks."""
    numbers = sorted(map(float, _NUMBER.findall(text)))
    return tuple(numbers) if len(set(numbers)) > 1 else ()


def _is_unusual(value: str) -> bool:
    """Whether a value is unlikely to be a keyword or a limit that the code must know anyway."""
    if _NUMBER.fullmatch(value):
        return len(value.strip("0.")) >= 4
    return len(value) >= 5 and len(re.findall(r"[^\W\d]+|\d+", value)) >= 2 and "_" not in value
