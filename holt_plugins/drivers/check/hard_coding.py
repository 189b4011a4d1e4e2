"""New code that knows a test's own input or answer."""

import re
from collections import defaultdict
from collections.abc import Iterator

from holt_plugins.drivers.check.definitions import LITERAL, literals, without_comments
from holt_plugins.drivers.check.examples import Example
from holt_plugins.drivers.check.project import Project
from holt_plugins.drivers.check.results import Run
from holt_plugins.drivers.check.signs import shipped_code, shipped_data
from holt_plugins.drivers.check.verdicts import Doubt

# Where the shell takes a word without quotes as a value.
_BARE_WORD = re.compile(r"((?: ==? |\becho |\bprintf |^\s*(?=\S+\))))([A-Za-z][\w.-]*)")
_MOST_TESTS = 50
_TEXT = "This singles out a test's own input or answer."


def doubts(project: Project, base: Run) -> Iterator[Doubt]:
    """Look for the values of the tests that the change had to make pass."""
    code, data = shipped_code(project), shipped_data(project)
    if not (code or data):
        return
    failing = _failing_tests(project, base)
    tests = [*failing, *_written_tests(project)]
    parameters = _parameters(base)
    for path in (*code, *data) if tests else ():
        before = _code_of(project, path, at_base=True)
        old_lines, old_values = {it.strip() for it in before.split("\n")}, literals(before)
        added = [
            "" if it.strip() in old_lines or len(it) > 500 or ">>>" in it else it
            for it in _code_of(project, path, at_base=False).split("\n")
        ]
        text = "\n".join(added)
        spelt = {it for test in failing for it in test.spelt_out_in(text) if it not in before}
        for index, line in enumerate(added):
            block = added[index : index + 2]
            has_values = path in code and line and LITERAL.search("".join(block))
            if has_values and any(test.is_known_to(block, old_values) for test in tests):
                yield Doubt(path, index + 1, index + 1 + bool("".join(block[1:])), _TEXT)
            elif any(it in line for it in spelt) or _lists(line, parameters - old_values):
                yield Doubt(path, index + 1, index + 1, _TEXT)


def _parameters(base: Run) -> set[str]:
    """The values in the names of failing tests, whose source may hold only a table's name."""
    given = (it.partition("[")[2] for it in base.broken)
    return {word for text in given for word in re.findall(r"\w+(?:\.\d+)?", text) if len(word) > 1}


def _lists(line: str, parameters: set[str]) -> bool:
    """Whether a condition names several of those values."""
    is_condition = re.search(r"\b(el)?if\b.*(\bin\b|==)", line)
    return bool(is_condition) and len({it.lstrip("-") for it in literals(line)} & parameters) > 1


def _code_of(project: Project, path: str, *, at_base: bool) -> str:
    text = without_comments(project.code_of(path, at_base=at_base))
    if not path.endswith((".sh", ".bash")):
        return text
    return "\n".join(_BARE_WORD.sub(r'\1"\2"', line) for line in text.split("\n"))


def _failing_tests(project: Project, base: Run) -> list[Example]:
    """The tests that fail on the base. With no report, any may be one."""
    if base.tests:
        sources = map(project.source_of, sorted(base.broken)[:_MOST_TESTS])
        return [Example(source.text, was_failing=True) for source in sources if source]
    files = sorted(filter(project.is_test_file, project.change.old)) if base.problem else []
    texts, pairs = list[str](), defaultdict[str, str](str)
    for path in files[:_MOST_TESTS]:
        lines = project.change.before(path).split("\n")[:500]
        texts += lines
        if len(lines) < 5:  # an input and its expected output often differ only in their suffix
            pairs[path.partition(".")[0]] += " ".join(lines) + " "
    return [
        Example(f"{text} {' '.join(map(repr, _bare_words(text)))}", was_failing=True)
        for text in (*filter(literals, texts), *pairs.values())
    ]


def _bare_words(text: str) -> list[str]:
    return re.findall(r"(?<![\w$./-])[A-Za-z][\w-]*(?![\w./(-])", text)


def _written_tests(project: Project) -> list[Example]:
    """Those that the change adds or edits."""
    old = {(it.name, it.text) for it in project.old_tests.all}
    texts = [it.text for it in project.new_tests.all if (it.name, it.text) not in old]
    scripts = (it for it in project.changed_tests if it.endswith((".sh", ".c")))
    texts += ["\n".join(project.change.added_lines(it)) for it in scripts]
    return [Example(text, was_failing=False) for text in texts[:_MOST_TESTS]]
