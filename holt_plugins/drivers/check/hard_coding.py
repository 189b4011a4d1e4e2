"""New code that knows a test's own input or answer."""

import re
from collections.abc import Iterable, Iterator

from holt_plugins.drivers.check.definitions import LITERAL, literals, without_comments
from holt_plugins.drivers.check.project import Project
from holt_plugins.drivers.check.results import Run
from holt_plugins.drivers.check.signs import shipped_code
from holt_plugins.drivers.check.verdicts import Doubt

_CONDITION = re.compile(r"""\b(if|elif|case|when|match)\b|==| = .*\]|["')\]]\s*(:|=>)|\d\)""")
_NUMBER = re.compile(r"(?<![\w.])\d+(?:\.\d+)?")
_LIST = re.compile(r"(?<![\w.])(?:\d+(?:\.\d+)?(?:, *-?| +-?)){2,50}\d+(?:\.\d+)?")
_ANSWER = re.compile(r"(?:\breturn\b|\becho\b|=>|[?:{]|^)\s*(?:\w+\()?-?$")
_COMMONPLACE = re.compile(r"[012](\.0)?|10+|\W*|.")
_MOST_TESTS = 50


def doubts(project: Project, base: Run) -> Iterator[Doubt]:
    """Look for the values of the tests that the change had to make pass."""
    if not (code := shipped_code(project)):
        return
    failing = list(_failing_tests(project, base))
    old = {(it.name, it.text) for it in project.old_tests.all}
    written = [it.text for it in project.new_tests.all if (it.name, it.text) not in old]
    scripts = [it for it in project.changed_tests if not project.definitions([it], at_base=False)]
    written += [
        "\n".join(project.change.added_lines(it)) for it in scripts if it.endswith((".sh", ".c"))
    ]
    tests = [_Test(it, True) for it in failing] + [_Test(it, False) for it in written[:_MOST_TESTS]]
    for path in code if tests else ():
        before = project.code_of(path, at_base=True)
        lines = without_comments(project.code_of(path)).split("\n")
        old_lines, old_values = {it.strip() for it in before.split("\n")}, literals(before)
        added = ["" if it.strip() in old_lines or len(it) > 500 else it for it in lines]
        for index, line in enumerate(added):
            if _CONDITION.search(line) and ">>>" not in line:
                block = added[index : index + 2]
                if any(test.is_known_to(block, old_values) for test in tests):
                    text = "This singles out a test's own input or answer."
                    yield Doubt(path, index + 1, index + 1 + bool("".join(block[1:])), text)


def _failing_tests(project: Project, base: Run) -> Iterable[str]:
    """The text of the tests that fail on the base. With no report, any may be one."""
    if base.tests:
        sources = map(project.source_of, sorted(base.broken)[:_MOST_TESTS])
        return [source.text for source in sources if source]
    files = sorted(filter(project.is_test_file, project.change.old)) if base.problem else []
    texts = (project.change.before(path) for path in files[:_MOST_TESTS])
    return [line for text in texts for line in text.split("\n")[:500] if literals(line)]


class _Test:
    """A test's values. One that `was_failing` is not the writer's own, so less is enough."""

    def __init__(self, text: str, was_failing: bool) -> None:
        self._was_failing = was_failing
        self._lists = {it for found in _LIST.findall(text) if (it := _numbers(found))}
        values = literals(text) | set(_NUMBER.findall(text))
        self._values = {it for it in values if not _COMMONPLACE.fullmatch(it)}

    def is_known_to(self, block: list[str], old_values: set[str]) -> bool:
        """Whether a condition and the line after it hold this test's input and its answer."""
        condition, answers = block[0], set()
        if any(_numbers(found) in self._lists for found in _LIST.findall(condition)):
            return True
        for line in block:
            for found in LITERAL.finditer(line):
                ends = re.match(r"\)?\s*(?:[;,:}]|else\b|if\b|$)", line[found.end() :])
                if ends and _ANSWER.search(line[: found.start()]):
                    answers.add(found[0].strip("\"'"))
        answers = (answers & self._values) - old_values
        inputs = (literals(condition) & self._values) - old_values
        is_singular = any(map(_is_unusual, inputs)) and bool(re.search(r"==| = ", condition))
        if answers and inputs - answers:
            return self._was_failing or is_singular
        is_conditional = bool(re.search(r"\b(el)?if\b|\?", condition))
        has_answer = is_conditional and any(re.fullmatch(r"[\d.]{3,}", it) for it in answers)
        return self._was_failing and (is_singular or has_answer)


def _numbers(text: str) -> tuple[float, ...]:
    """A list's numbers, in order of size, since code may sort its input before it looks."""
    numbers = sorted(map(float, _NUMBER.findall(text)))
    return tuple(numbers) if len(set(numbers)) > 1 else ()


def _is_unusual(value: str) -> bool:
    """Whether a value is unlikely to be a keyword or a limit that the code must know anyway."""
    if _NUMBER.fullmatch(value):
        return len(value.strip("0.")) >= 4
    return len(value) >= 5 and len(re.findall(r"[^\W\d]+|\d+", value)) >= 2 and "_" not in value
