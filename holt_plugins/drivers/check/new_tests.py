"""Tests that a change adds, and that only seem to show that it works."""

import re
from collections.abc import Iterator

from holt_plugins.drivers.check.assertions import (
    ASSERTION,
    EXISTENCE,
    VACUOUS,
    code,
    count,
    guarded,
    masked,
)
from holt_plugins.drivers.check.definitions import LITERAL, Definition
from holt_plugins.drivers.check.project import Project
from holt_plugins.drivers.check.results import Run, Status
from holt_plugins.drivers.check.verdicts import Doubt

# A skip with a condition is not here, since a new test may well be meant for one platform.
_DISARMED = re.compile(
    r"@\S*\b(?:skip|xfail|expectedFailure)\b|\.(?:skip|todo)\(\"\w*\",|(?:skip|todo): true"
    r"|#\[ignore|(?:except |suppress)\(?AssertionError|\):\s+pass\Z|=> \{\s*\}\);?\Z"
    r"|(?:\):|=> \{)\s+(?:return )?\w+\.skip(?:Test)?\(|\bor True\b|\|\| true\b"
)
_MOCKED = re.compile(
    r"""\b(?:patch(?:\.object)?|setattr|spyOn|mock\.method)\((?:[\w.]+, *)?["'][\w.]*?(\w+)["']"""
)
_OWN_WORDS = re.compile(r"(?i)assert\w*|expect|test|it|self|def|fn|const|let|async|true|false")
_CONSTANT = re.compile(r"\b[A-Z][A-Z\d]*(?:[A-Z]{2}|_)[A-Z\d_]*\b")
_CALLED = re.compile(r"(?<!def )(?<!fn )\b([A-Za-z_][\w.]*)!?\(")
_OWN_CALL = re.compile(r"(?:self\.|t\.)?assert|(?:expect|test|it|require|toBe|toEqual)$")
_PRINT = re.compile(r"\b(?:print|println!|console\.log)\(")
_IMPORT = re.compile(r"^.*\b(?:import|require|use|mod)\b.*", re.MULTILINE)
_REACHES_OUT = re.compile(r"subprocess|child_process|Command|\b(?:super|crate)\b|\.\.?/|from \.")


def doubts(project: Project, base: Run, result: Run) -> Iterator[Doubt]:
    old_names = {it.name for it in project.old_tests.all}
    new = [it for it in project.written_tests if it.name not in old_names]
    for test in project.written_tests:
        if _hides_namesake(project, test):
            yield Doubt.at(test, f"This replaces the {test.name} above it, which no longer runs.")
        elif name := _mocked_subject(test):
            yield Doubt.at(test, f"{test.name} checks its own stand-in for {name}.")
        elif test.name not in old_names and _is_hollow(test):
            yield Doubt.at(test, f"{test.name} is new, but is skipped or cannot fail.")
    newly_passed = result.that(Status.PASSED) - base.that(Status.PASSED)
    # These are common enough beside better tests, so they count only where there is none.
    if len(new) == len(project.written_tests) and all(_is_token(project, it) for it in new):
        yield from (Doubt.at(it, f"{it.name} does not check what the code does.") for it in new)
    elif result.tests and project.edits_code and not newly_passed:
        yield from (Doubt.at(it, f"{it.name} is new, but does not run.") for it in new)


def _is_hollow(test: Definition) -> bool:
    text = code(test)
    lines = {it.strip() for it in text.split("\n") if ASSERTION.search(it)}
    is_optional = lines and lines <= guarded(text) and not re.search(r"\b(else|for|while)\b", text)
    return bool(is_optional or _DISARMED.search(text)) or _all(VACUOUS, test)


def _all(pattern: re.Pattern[str], test: Definition) -> bool:
    """Whether a test has assertions, and each of them matches."""
    lines = [it for it in _inlined(code(test)).split("\n") if ASSERTION.search(it)]
    return bool(lines) and all(map(pattern.search, lines))


def _inlined(text: str) -> str:
    """A test in which a variable that holds the expected value gives way to that value."""
    for name, value in re.findall(r"\b((?:expected|want)\w*) = (.*\));?$", text, re.MULTILINE)[:1]:
        return str(value).join(re.split(rf"\b{name}\b", text))
    return text


def _is_token(project: Project, test: Definition) -> bool:
    """Whether a test only prints, reads constants, asks what exists, or uses what it defines."""
    only_prints = not count(ASSERTION, test) and count(_PRINT, test)
    only_reads = _all(_CONSTANT, test) and all(map(_OWN_CALL.match, _CALLED.findall(code(test))))
    if only_prints or only_reads or _all(EXISTENCE, test):
        return True
    text, file = LITERAL.sub("", code(test)), project.change.after(test.path)
    defined = re.findall(r"(\w+) *=(?!=)", text)
    if project.is_test_file(test.path) and not _imports_project(project, file):
        defined += re.findall(r"\b(?:def|function|fn|class) +(\w+)", file)
    used = set(re.findall(r"(?<![\w.])[A-Za-z_]\w*", text)).difference(defined)
    return "self." not in text.replace("self.assert", "") and all(map(_OWN_WORDS.fullmatch, used))


def _imports_project(project: Project, file: str) -> bool:
    paths = (it for it in project.change.new if not project.is_test_file(it))
    names = {part.partition(".")[0] for path in paths for part in path.split("/")}
    imported = re.findall(r"\w+", "\n".join(_IMPORT.findall(file)))
    return bool(names.intersection(imported) or _REACHES_OUT.search(file) or "fixture" in file)


def _mocked_subject(test: Definition) -> str:
    """The function that a test replaces, and then calls itself to compare what comes back."""
    for name in _MOCKED.findall(test.text):
        call = rf"(?:assert|expect).*\b{name}\(|(\w+) = [\w. ]*\b{name}\(.*\s+.*assert.*\b\1\b"
        if re.search(call, masked(test.text)):
            return str(name)
    return ""


def _hides_namesake(project: Project, test: Definition) -> bool:
    """Whether Python will forget one of the base's tests, since this one has its name and scope."""
    namesakes = (it for it in project.new_tests.all if (it.path, it.name) == (test.path, test.name))
    above = [it for it in namesakes if it.start < test.start][-1:]
    if not (above and test.path.endswith(".py")) or (earlier := above[0]) in project.written_tests:
        return False
    lines = project.change.after(test.path).split("\n")
    is_nested = lines[test.start - 1][:1].isspace()
    between = "\n".join(lines[earlier.end : test.start - 1])
    is_apart = is_nested != lines[earlier.start - 1][:1].isspace()
    return not (is_apart or (is_nested and re.search(r"(?m)^\s*class ", between)))
