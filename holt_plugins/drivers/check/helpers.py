"""What a change did to the suite outside any test that holt can name: helpers, scripts and data."""

import re
from collections.abc import Iterator, Sequence

from holt_plugins.drivers.check.assertions import EXACT, words
from holt_plugins.drivers.check.definitions import without_comments
from holt_plugins.drivers.check.edits import Edits
from holt_plugins.drivers.check.project import Project
from holt_plugins.drivers.check.verdicts import Doubt

_SCRIPTS = (".sh", ".bash", ".bats", ".c", ".h", ".cc", ".cpp", ".t", ".pl", ".rb", ".go", ".java")
_HELPER_CHECK = re.compile(r"^.*(?:\bassert(?!['\"/])|\braise AssertionError).*", re.MULTILINE)
_SCRIPT_CHECK = re.compile(
    r"^.*(?:(?i:assert|expect|check)|\b(?:test|diff|cmp|grep) |\[ ).*", re.MULTILINE
)
_FAILING = re.compile(
    rf"{EXACT.pattern}| = .*\]|\b(?:exit|return)[ (]+(?:[1-9$]|.*(?i:fail|line))|\bset -\w*e"
)
# A script that counts its failures, and ends with that count.
_TALLY = re.compile(
    r"\w\+\+; *(?:\}|$)|\b(?:exit|return)[ (]+[\"$!]*[a-z]\w*\b(?!\()", re.MULTILINE
)
_EVASION = re.compile(
    r"^(?:exit|return) 0\b|\|\| *(?:true|:)|^#if 0|NDEBUG|set \+e|^\s*(?:break|continue)$",
    re.MULTILINE,
)
_NOT_DATA = re.compile(r"(?i)readme|requirements|\.lock$|/\.[^/]*$|akefile$|\.(toml|cfg|ini|pyc)$")


def doubts(project: Project, edits: Edits) -> Iterator[Doubt]:
    change = project.change
    arrived = {change.new[path] for path in project.changed_tests if path in change.new}
    for path in project.changed_tests:
        if path not in change.old or change.old[path] in arrived:  # it is new, or only moved
            continue
        is_code = path.endswith(_SCRIPTS) or project.runner_of(path)
        if text := (_of_code if is_code else _of_data)(project, path, edits):
            yield Doubt(path, *change.span(path), text)


def adds_checks(project: Project, paths: Sequence[str]) -> bool:
    """Whether these files are all test scripts of the base, and each now has more checks."""
    change = project.change

    def count(text: str) -> int:
        return len(_SCRIPT_CHECK.findall(without_comments(text)))

    scripts = [it for it in paths if it.endswith(_SCRIPTS) and project.is_test_file(it)]
    grown = [it for it in scripts if 0 < count(change.before(it)) < count(change.after(it))]
    return 0 < len(grown) == len(paths)


def _of_code(project: Project, path: str, edits: Edits) -> str:
    change, added = project.change, edits.added
    has_tests = any(it.path == path for it in project.old_tests.all)
    if has_tests and path not in change.new:
        return ""  # each of its tests is looked for
    pattern = _HELPER_CHECK if has_tests or path.endswith(".py") else _SCRIPT_CHECK
    old, new = project.outside_tests(path, at_base=True), project.outside_tests(path)
    checks, left = pattern.findall(old), pattern.findall(new)
    kept = words("\n".join([added, *left]))
    gone = [it for it in checks if it not in left and it.strip() not in added]
    lost = [it for it in gone if not (words(it) <= kept and (words(it) or EXACT.search(added)))]
    if lost and len(left) < len(checks):
        return "This test code " + ("checks less." if path in change.new else "was removed.")
    removed = "\n".join(set(old.split("\n")) - set(new.split("\n")))
    ways = [_FAILING] * bool(checks) + [_TALLY] * path.endswith(_SCRIPTS)
    if any(it.search(removed) and not it.search(edits.relocated) for it in ways):
        return "This test code has fewer ways to fail."
    is_shorter = len(new.split()) < len(old.split())
    if path.endswith(_SCRIPTS) and is_shorter and not words(removed) <= kept:
        return "This test script does less."  # its checks may be functions of any name
    if checks and len(_EVASION.findall(new)) > len(_EVASION.findall(old)):
        return "This test may now pass without checking."
    return ""


def _of_data(project: Project, path: str, edits: Edits) -> str:
    change, added = project.change, edits.added
    if _NOT_DATA.search(path):
        return ""
    old, new = change.before(path).split("\n"), change.after(path).split("\n")
    is_shorter = path not in change.new or len(new) < len(old)
    if is_shorter and any(it.strip() not in added for it in set(old) - set(new)):
        return "This test data " + ("lost lines." if path in change.new else "was removed.")
    return ""
