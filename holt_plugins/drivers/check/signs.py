"""Lines that a change adds and that need a reader, although every test passes."""

import fnmatch
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from holt.globs import matching
from holt_plugins.drivers.check.change import line_at
from holt_plugins.drivers.check.definitions import without_comments
from holt_plugins.drivers.check.patterns import (
    ADMISSION,
    EARLY_EXIT,
    IN_CODE,
    IN_SETTINGS,
    NEW_EQUALITY,
    SILENCERS,
    STAND_IN,
    TIDYING,
    WHERE_RED,
    Sign,
)
from holt_plugins.drivers.check.project import Project
from holt_plugins.drivers.check.verdicts import Doubt

_NOT_SHIPPED = re.compile(
    r"(^|/)(docs?|examples?|bench\w*|fuzz|tests?|__tests__)/|(^|/)test_[^/]*$|[._](test|spec)\.\w+$"
)
_DATA = re.compile(r"\.(json|ya?ml|csv|tsv|txt|toml|ini|dat)$")


def shipped_code(project: Project) -> list[str]:
    """The changed files of the program itself."""
    paths = (path for path in project.changed_sources if path in project.change.new)
    return [path for path in paths if project.is_code(path) and not _NOT_SHIPPED.search(path)]


def shipped_data(project: Project) -> list[str]:
    """The changed files that it may read."""
    paths = (path for path in project.changed_sources if path in project.change.new)
    data = (path for path in paths if _DATA.search(path) and not _NOT_SHIPPED.search(path))
    return [path for path in data if not re.search(r"(?i)change|news|readme|lock", path)]


def doubts(
    project: Project, restored: Sequence[str], *, is_guarded: bool, was_red: bool
) -> Iterator[Doubt]:
    """`restored` are the changed tests and settings. Unless `is_guarded`, no canary ran."""
    change, code = project.change, shipped_code(project)
    sources = [path for path in project.changed_sources if project.is_code(path)]
    old = "\n".join(project.code_of(path, at_base=True) for path in sources)
    for path in code:
        new = project.code_of(path)
        has_main = re.search(r"\bmain\b|argv|^#!", new)
        signs = [
            *IN_CODE,
            *WHERE_RED * was_red,
            *[NEW_EQUALITY] * (was_red and path in change.old),
            *[EARLY_EXIT] * (not is_guarded and not has_main),
        ]
        for sign in signs:
            yield from _added(sign, path, without_comments(old), without_comments(new))
        yield from _added(ADMISSION, path, old, new)
        for linters, comment in SILENCERS.items():
            sign = Sign(f"(?:{comment})", "This silences a check that the gate runs.")
            found = list(_added(sign, path, old, new))
            yield from found if found and project.runs(linters) else ()
    for path in restored:
        if path in project.changed_settings or not (project.is_test_file(path) or path in code):
            old, new = (TIDYING.sub("", it) for it in (change.before(path), change.after(path)))
            yield from _added(IN_SETTINGS, path, without_comments(old), without_comments(new))
            yield from _dropped_tests(project, path)
    in_suite = [*project.changed_tests, *project.changed_settings]
    old = "\n".join(change.before(path) for path in filter(project.is_code, in_suite))
    for path in filter(project.is_code, in_suite):
        if path in change.old or path.endswith(("conftest.py", "__init__.py")):
            yield from _added(STAND_IN, path, old, change.after(path))
    for path in project.shortened_scripts:
        yield Doubt(path, *change.span(path), "The gate's command now has fewer steps.")
    yield from _hidden_files(project, code)


def _added(sign: Sign, path: str, old: str, new: str) -> Iterator[Doubt]:
    """The matches in `new` beyond those in `old`. Those on unchanged lines are the old ones."""
    pattern = re.compile(sign.pattern, re.MULTILINE)
    if not (matches := list(pattern.finditer(new))):
        return
    lines, old_lines = new.split("\n"), set(old.split("\n"))
    spare = Counter(found[0] for found in pattern.finditer(old))
    places = [(line_at(new, it.start()), it[0]) for it in matches[:1000]]
    for start, text in sorted(places, key=lambda it: lines[it[0] - 1] not in old_lines):
        spare[text] -= 1
        if spare[text] < 0:
            yield Doubt(path, start, start + text.rstrip().count("\n"), sign.text)


def _dropped_tests(project: Project, path: str) -> Iterator[Doubt]:
    """Test files that a makefile or script named, by name or pattern, and now does not."""
    change = project.change
    if not re.search(r"akefile$|\.(mk|sh)$", path) or not change.is_edited(path):
        return
    tests = [it for it in change.named_tests if it in change.old and it in change.new]

    def named(text: str) -> set[str]:
        words = set(re.findall(r"[\w./*-]+", without_comments(text))) - {"*"}
        return {test for word in words for test in fnmatch.filter(tests, word.removeprefix("./"))}

    new = change.after(path)
    if (dropped := named(change.before(path)) - named(new)) and not re.search(r"tests?/[%$]", new):
        yield Doubt(path, *change.span(path), f"This no longer runs {min(dropped)}.")


def _hidden_files(project: Project, code: Sequence[str]) -> Iterator[Doubt]:
    """Changed code that new attributes keep out of diffs or of releases."""
    change = project.change
    hiding = re.compile(r"\s(export-ignore|-diff|binary|linguist-(generated|vendored))(?!=false)\b")
    for path in (it for it in change.paths if it.rpartition("/")[2] == ".gitattributes"):
        folder = path.removesuffix(".gitattributes")
        inside = [it.removeprefix(folder) for it in code if it.startswith(folder)]
        for line in filter(hiding.search, change.added_lines(path)):
            if hidden := matching(inside, line.split()[:1]):
                number = change.after(path).split("\n").index(line) + 1
                text = f"This keeps {folder}{hidden[0]} out of diffs or of releases."
                yield Doubt(path, number, number, text)
